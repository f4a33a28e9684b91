"""A row's strongest words or values."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg_cli.matrix.part import Entries
from logreg_cli.model.scoring import _strongest_entries


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 999), number=st.integers(1, 7), longest=st.integers(0, 6))
def test_entries_are_ranked_by_size_and_then_by_slot(seed, number, longest):
    random = np.random.default_rng(seed)
    weights, output = random.integers(-2, 3, (3, 6)) * 1.0, random.integers(3, size=8)
    held = [random.permutation(6)[: random.integers(longest + 1)] for _ in output]
    rows, slots = np.repeat(np.arange(8), list(map(len, held))), np.concatenate(held)
    entries = Entries(rows, slots, np.ones(len(rows)))
    sizes, names = _strongest_entries(entries, weights, output, number)
    for row, own in enumerate(weights[output]):
        ranked = [slot for _, slot in sorted((-abs(own[s]), s) for s in held[row])][:number]
        spare = number - len(ranked)
        assert names[row].tolist() == ranked + [-1] * spare
        assert sizes[row].tolist() == own[ranked].tolist() + [0] * spare
