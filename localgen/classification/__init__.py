"""The probability of each label for a text. docs/classification.md describes the method."""
