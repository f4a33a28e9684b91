"""Settings: their declarations, their converters, and the layers that they come in."""
