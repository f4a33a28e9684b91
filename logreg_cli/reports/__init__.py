"""Everything that is shown or written for people and other programs."""
