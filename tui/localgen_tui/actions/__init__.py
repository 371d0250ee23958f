"""What the keys and the palette do: ask the user what is missing, call the session, and turn to the right pane."""
