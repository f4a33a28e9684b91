"""From rows to the design matrix."""
