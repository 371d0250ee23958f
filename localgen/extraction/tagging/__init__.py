"""Learns from examples which words of a text are which field's, and then needs one reading of each text."""
