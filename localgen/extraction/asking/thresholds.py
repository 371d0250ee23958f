"""The numbers that decide which quotes of a window are believed. docs/benchmarks.md says how each was fitted."""

LEAST = 1 / 3
"""The score from which a quote is believed."""
LEAST_IF_REQUIRED = 0.1
"""For a field that the schema says is there, and for the fields of an item, whose existence vouches for them."""
SURE = 0.95
"""From this score on, a quote may have words that another has too."""
UNCHECKED = 0.9
"""From this score on, a single field of a whole text needs no second opinion."""
NAME_RATIO = 20.0
"""A quote that makes no field's name this many times likelier is rather something else."""
NAME_WEIGHT, LEAST_DOUBT = 0.75, 0.01
"""The exponent with which that second opinion changes a quote's odds, and the doubt that even the surest leaves it."""
UNSAID = 0.25
"""A judgement is null if the model is this ready to say that the text does not mention it."""
HOPELESS = 0.01
"""A quote that has fallen to this score is closed at once."""
MOST_MISSES = 3
"""So many items in a row that repeat others, or are hopeless, end a list."""
