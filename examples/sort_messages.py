"""Sorts messages into teams, with a probability for each. Run: python examples/sort_messages.py"""

import localgen

TEAMS = ["billing", "delivery", "technical support"]
MESSAGES = ["The bill shows two charges for one order.", "My parcel has still not been delivered."]

with localgen.load() as model:
    for message in MESSAGES:
        probabilities = model.classify(f"Message: {message}\nWhat is the topic of this message?", TEAMS)
        team = max(probabilities, key=probabilities.__getitem__)
        print(f"{team} ({probabilities[team]:.0%}): {message}")
