"""Asks the model for each field, lets it only quote the text, and weighs its quotes."""
