"""Reads a list of objects from a table, by deciding once what its columns and rows are."""
