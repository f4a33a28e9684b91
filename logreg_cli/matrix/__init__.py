"""The design matrix, a block of rows at a time."""
