"""Every reader and writer of rows, and the one parser of cells: for inputs, examples, labels and results."""
