"""Regex and GBNF: from source text to a tree, and from the tree to the kernel's terms."""
