"""Labels reviews, with a probability for each label. Run: python examples/rate_reviews.py"""

import localgen

REVIEWS = ["Wonderful food and friendly staff.", "Cold soup, and we waited an hour. Awful."]

with localgen.load() as model:
    for review in REVIEWS:
        probabilities = model.classify(review, ["positive", "negative"], system="What is the sentiment?")
        label = max(probabilities, key=probabilities.__getitem__)
        print(f"{label} ({probabilities[label]:.0%}): {review}")
