"""From cells to labelled rows: the kinds of column, the classes, and splits."""
