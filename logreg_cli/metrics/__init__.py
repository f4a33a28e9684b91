"""How well predictions match labels, as sums over blocks."""
