"""From a regular expression to a tree, and from the tree to the kernel's terms. GBNF builds on both."""
