"""Every kind of part, alone and in a block, against the same columns written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import interpn
from scipy.sparse import csr_array

from logreg_cli.frozen import replace
from logreg_cli.matrix import pairs
from logreg_cli.matrix.block import Block
from logreg_cli.matrix.codes import Codes
from logreg_cli.matrix.dense import Dense
from logreg_cli.matrix.interpolated import Axis, Grid, Interpolated
from logreg_cli.matrix.quadratic import Quadratic, Substitution
from logreg_cli.matrix.sparse import Sparse


def dense(random, rows):
    x = random.normal(size=(rows, random.integers(4)))
    return Dense(x.T.copy()), x


def interpolated(random, rows):
    """A plain column between a line through 4 nodes and a surface through 4 by 3."""
    u, v, plain = random.uniform(0, 3, rows), random.uniform(0, 2, rows), random.normal(size=rows)
    line, surface = random.normal(size=(2, 4)), random.normal(size=(3, 4, 3))
    axes = [Axis(own.astype(np.uint8), own[None] % 1, nodes) for own, nodes in ((u, 4), (v, 3))]
    grids = Grid((axes[0],), line), Grid(tuple(axes), surface.reshape(3, -1))
    x = [np.interp(u, range(4), own) for own in line] + [plain]
    x += [interpn((range(4), range(3)), own, np.c_[u, v]) for own in surface]
    assert grids[1].squares(u) == same(np.square(x[3:]) @ u)
    part = Interpolated(Dense(plain[None]), np.array([2]), grids, (slice(0, 2), slice(3, 6)))
    return part, np.transpose(x)


def levels(random, rows):
    codes = random.integers(size := int(random.integers(1, 6)), size=rows)
    return Codes(codes, size), np.eye(size)[codes]


def scaled_levels(random, rows):
    (part, x), values = levels(random, rows), random.normal(size=rows)
    return Codes(part.codes, part.size, values), x * values[:, None]


def scattered(random, rows):
    x = random.normal(size=(rows, random.integers(1, 9)))
    x *= random.random(x.shape) < random.choice([0, 0.2, 0.9])
    return Sparse(csr_array(x)), x


OTHERS = [levels, scaled_levels, scattered]


def drawn(seed, kinds):
    random = np.random.default_rng(seed)
    rows = int(random.integers(1, 30))
    first = interpolated if seed % 2 else dense
    parts, columns = zip(*(kind(random, rows) for kind in [first, *kinds]), strict=True)
    offset = random.normal(size=rows)
    block = Block(parts[0], parts[1:], np.zeros(rows, np.intp), random.uniform(size=rows), offset)
    return random, block, np.hstack(columns)


blocks = given(
    st.integers(0, 10**6),
    st.lists(st.sampled_from(OTHERS), min_size=1, max_size=4).map(
        lambda k: sorted(k, key=OTHERS.index)
    ),
)


def same(expected):
    return pytest.approx(expected, abs=1e-10)


@blocks
def test_products(seed, kinds):
    random, block, x = drawn(seed, kinds)
    weights, values = random.normal(size=(3, x.shape[1])), random.normal(size=(3, len(x)))
    assert block.times(weights) == same(weights @ x.T)
    assert block.scores(weights) == same(weights @ x.T + block.offset)
    assert block.sums(values) == same(values @ x)
    assert block.dense.squares(values) == same((values @ x**2)[:, : block.dense.size])
    assert block.other_squares(values) == same((values @ x**2)[:, block.dense.size :])
    gram = x.T * block.weight @ x
    assert block.gram(block.weight) == same(gram)
    assert block.quadratic_forms(gram) == same(np.diag(x @ gram @ x.T))


@blocks
def test_entries(seed, kinds):
    _, block, x = drawn(seed, kinds)
    rebuilt = np.zeros_like(x)
    rows, slots, values = block.other_entries()
    rebuilt[rows, slots] = values
    rebuilt[block.dense.entries()[:2]] = block.dense.entries().values
    assert rebuilt == same(x)
    assert (np.diff(rows) >= 0).all()
    assert len(rows) == sum(part.stored for part in block.others)


@blocks
def test_rows_and_slots_can_be_chosen(seed, kinds):
    random, block, x = drawn(seed, kinds)
    weights, rows = random.normal(size=(2, x.shape[1])), random.integers(len(x), size=7)
    joined = block.take(slice(1, None), copy=False) + block.take(rows)
    assert joined.scores(weights) == same(block.scores(weights)[:, [*range(1, len(x)), *rows]])
    slots = np.flatnonzero(random.random(x.shape[1]) < 0.6)
    restricted, places = block.restrict(slots)
    gram = restricted.gram(block.weight)[np.ix_(places, places)]
    assert gram == same(x[:, slots].T * block.weight @ x[:, slots])
    assert block.columns(slots) == same(x[:, slots].T)


@blocks
def test_many_matrices_at_once(seed, kinds):
    random, block, x = drawn(seed, kinds)
    for own, columns in ((block, x), (replace(block, others=()), x[:, : block.dense.size])):
        curvatures = random.uniform(size=(random.integers(1, 8), len(x)))
        grams = np.einsum("pr,ri,rj->pij", curvatures, columns, columns)
        assert own.grams(curvatures) == same(grams)
        forms = np.einsum("ri,pij,rj->pr", columns, grams, columns)
        assert own.quadratic_forms_of_each(grams) == pytest.approx(forms)


def test_crossed_sums_are_those_of_kronecker_products_across_bands():
    random = np.random.default_rng(0)
    x, u = random.normal(size=(4, 1500)), random.normal(size=(40, 1500))
    outputs, slots = np.nonzero(random.random((40, 4)) < 0.9)
    whole = pairs.Crossing.of(outputs, slots).whole(pairs.crossed_grams(x, u))
    rows = u[outputs] * x[slots]
    np.testing.assert_allclose(whole, rows @ rows.T, atol=1e-10)
    matrices = np.array([np.eye(40), np.ones((40, 40))])
    forms = [np.square(u).sum(axis=0), u.sum(axis=0) ** 2]
    np.testing.assert_allclose(pairs.quadratic_forms(u, matrices), forms, atol=1e-10)
    np.testing.assert_allclose(pairs.grams(u, x)[:, pairs.places(40)], u * x[:, None] @ u.T)


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_substitution_keeps_a_quadratic_the_same_function(outputs):
    random = np.random.default_rng(outputs)
    origins, factors = np.array([0, 2, 0, 1, 3]), np.array([1, 2, 0, 0.5, 3])
    shifts = np.array([0, 0.3, 1.5, -1, 0])
    jacobian = np.eye(4)[origins] * factors[:, None] + np.eye(4)[0] * shifts[:, None]
    centre, other = random.normal(size=(2, outputs, 5))
    root, diagonal = random.normal(size=(3 * outputs, 20)), np.tile([0, 0, 0, 2.0], (outputs, 1))
    gradient = random.normal(size=(outputs, 4))
    old = Quadratic(centre @ jacobian, gradient, diagonal, np.arange(3), root @ root.T)
    new = old.substituted(Substitution(origins, factors, shifts), centre)
    assert new.at(other)[0] == pytest.approx(old.at(other @ jacobian)[0])
    hessian = new.hessian(*np.nonzero(np.ones((outputs, 5))))
    assert np.linalg.eigvalsh(np.diag(new.bound().ravel()) - hessian).min() > -1e-9
