"""Choosing terms and their penalties by the marginal likelihood of a sample that is in memory."""
