"""One job over many texts: the cases, their answers and their labels. `casebook.py` holds them together."""
