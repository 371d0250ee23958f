"""The numbers that decide which quotes of a window are believed. docs/benchmarks.md says how each was fitted."""

LEAST = 1 / 3
"""The score from which a quote is believed."""
LEAST_IF_REQUIRED = 0.1
"""For a field that the schema says is there, and for the fields of an item, whose existence vouches for them."""
SURE = 0.95
"""From this score on, a quote may have words that another has too."""
NAME_RATIO, NAME_CHANCE = 30.0, 0.3
"""A quote is confirmed if it makes its field's name this many times likelier, or this likely."""
NAME_WEIGHT = 0.15
"""The exponent with which falling short of that lowers its score."""
UNSAID = 0.25
"""A judgement is null if the model is this ready to say that the text does not mention it."""
HOPELESS = 0.01
"""A quote that has fallen to this score is closed at once."""
MOST_MISSES = 3
"""So many items in a row that repeat others, or are hopeless, end a list."""
