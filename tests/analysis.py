"""Ways to pick the figures of an analysis."""

import numpy as np


def by_term(entries, key):
    return {entry["term"]: entry[key] for entry in entries}


def figures(entries, key):
    return np.array([entry[key] for entry in entries])
