"""From subschemas to shapes, the normal form in which they can be intersected and negated."""
