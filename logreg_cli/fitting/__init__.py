"""From a loaded table to a model that can be trusted."""
