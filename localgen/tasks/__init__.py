"""A task: what is asked of every text, its folder, the one loop that answers it, and the journal of the answers."""
