"""The probability of each label for a text."""
