"""Keeps the mask from making an answer wrong, and says so where it cannot. docs/recovery.md has the method."""
