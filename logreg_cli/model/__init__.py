"""A fitted model, how it scores rows, and its file."""
