"""A model as SQL or Python."""
