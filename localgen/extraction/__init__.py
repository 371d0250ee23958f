"""Facts from a text, each a quote with its place: the questions, the quoting, and the merging of windows."""
