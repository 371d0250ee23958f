"""The panes of the workbench and their parts. They hold no model and touch no file."""
