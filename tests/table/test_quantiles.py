"""What blocks send in place of their rows."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from logreg_cli.matrix.draws import uniform_draws
from logreg_cli.table.deciles import Quantiles, deciles


@given(st.integers(0, 99), st.integers(1, 40), st.booleans())
def test_the_quantiles_of_blocks_give_the_deciles_of_the_whole(seed, blocks, weighted):
    random = np.random.default_rng(seed)
    values = random.lognormal(size=(2, 4000))
    values[0].sort()  # so that the blocks differ
    weight = np.where(weighted & (values[1] > 1), 3.5, 1)
    parts = [
        Quantiles.of(values[:, rows], weight[rows], weight.sum() / 1000, block)
        for block, rows in enumerate(np.array_split(np.arange(4000), blocks))
    ]
    assert all((np.diff(part.values) >= 0).all() for part in parts)
    joined = Quantiles.joined(parts)
    assert abs(len(joined.weight) - 1000) <= blocks
    shares = (values[:, None] < deciles(*joined).edges[:, :, None]) @ weight / weight.sum()
    np.testing.assert_allclose(shares, [np.arange(1, 10) / 10] * 2, atol=0.015)


def test_draws_are_splitmix64s_and_differ_by_seed():
    assert uniform_draws(0, 1)[0] == (0xE220A8397B1DCDAF >> 11) / 2**53  # its first output
    first, second = uniform_draws(1, 5000), uniform_draws(2, 5000)
    assert stats.kstest(first, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05
