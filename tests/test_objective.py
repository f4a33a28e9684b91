"""The objective's derivatives and the algebra under them."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.special import expit, log_softmax

from logreg_cli.frozen import replace
from logreg_cli.matrix import links
from logreg_cli.matrix.block import Block
from logreg_cli.matrix.codes import Codes
from logreg_cli.matrix.dense import Dense
from logreg_cli.matrix.quadratic import Quadratic
from logreg_cli.objective import Design, FirthObjective, Objective
from logreg_cli.runtime.local import Machine
from logreg_cli.runtime.memory import Memory
from logreg_cli.solvers.linear import Cholesky

ROWS, DENSE, SIZES = 60, 3, (3, 4)
SLOTS = DENSE + sum(SIZES)


def drawn_block(classes):
    random = np.random.default_rng(classes)
    x = np.vstack([np.ones(ROWS), random.normal(size=(DENSE - 1, ROWS))])
    parts = tuple(Codes(random.integers(size, size=ROWS), size) for size in SIZES)
    return Block(Dense(x), parts, random.integers(classes, size=ROWS), random.uniform(0, 3, ROWS))


def written_out(block):
    return np.hstack([block.dense.x.T, *(np.eye(part.size)[part.codes] for part in block.others)])


def posed(classes, kind=Objective, **penalties):
    """An objective over three blocks with some weights pinned, and a point to try it at."""
    block = drawn_block(classes)
    parts = [block.take(rows) for rows in (slice(1), slice(1, 25), slice(25, None))]
    free = np.ones((1 if classes == 2 else classes, SLOTS), bool)
    free[:, [DENSE, DENSE + SIZES[0]]] = False
    free[0, 0] = classes == 2
    totals, mass = np.bincount(block.y, block.weight), block.weight @ written_out(block) ** 2
    design = Design(ROWS, totals, DENSE, 2, (), 0, True, mass, 1000)
    blocks, units = Machine(1, Memory(10**9)).dataset(parts, SLOTS), np.linspace(0, 2, SLOTS)
    objective = kind(blocks, design, free, np.zeros(free.shape), units, **penalties)
    return objective, np.random.default_rng(0).normal(0, 0.5, objective.size)


def differences(function, w):
    return np.array([function(w + h) - function(w - h) for h in 1e-5 * np.eye(len(w))]) / 2e-5


def prior(outputs):
    random, core = np.random.default_rng(0), np.array([0, 2, 4])
    centre, gradient, diagonal = random.uniform(size=(3, outputs, SLOTS))
    root = random.normal(size=(3 * outputs, 9))
    return {"l2": 0.5, "prior": Quadratic(centre, gradient, diagonal, core, root @ root.T)}


@pytest.mark.parametrize(
    ("classes", "penalties"),
    [(2, {}), (2, {"l2": 2}), (2, prior(1)), (3, prior(3)), (3, {}), (4, {"l2": 2}), (6, {})],
)
def test_gradient_and_hessian_match_finite_differences(classes, penalties):
    objective, w = posed(classes, **penalties)
    slopes = differences(lambda w: objective.at(w).value, w)
    curvature = differences(lambda w: objective.at(w).gradient, w)
    assert objective.at(w).gradient == pytest.approx(slopes, abs=1e-7)
    assert objective.hessian(w) == pytest.approx(curvature, abs=1e-7)
    chosen = np.arange(1, objective.size, 2)
    assert objective.hessian(w, chosen) == pytest.approx(curvature[1::2, 1::2], abs=1e-7)


@pytest.mark.parametrize("dense", [3, 12], ids=["one product", "a product for each pair"])
@pytest.mark.parametrize(("precision", "error"), [(np.float64, 1e-7), (np.float32, 1e-4)])
def test_the_hessian_of_many_classes_with_no_categories(dense, precision, error):
    random, classes = np.random.default_rng(dense), 4
    x, y = random.normal(size=(dense, ROWS)), random.integers(classes, size=ROWS)
    block = Block(Dense(x), (), y, random.uniform(0, 3, ROWS))
    totals, mass = np.bincount(y, block.weight), x**2 @ block.weight
    design, free = (
        Design(ROWS, totals, dense, 0, (), 0, False, mass, 1000),
        np.ones((classes, dense), bool),
    )
    free[1, 1] = False
    blocks = Machine(1, Memory(10**9)).dataset([block], dense)
    objective = Objective(blocks, design, free, np.zeros(free.shape), np.ones(dense))
    w = random.normal(0, 0.5, objective.size)
    curvature = differences(lambda w: objective.at(w).gradient, w)
    assert objective.hessian(w, precision=precision) == pytest.approx(curvature, abs=error)


@pytest.mark.parametrize(("kind", "l1"), [(FirthObjective, 0), (Objective, 1.5)])
def test_firth_and_lasso_slopes_match_finite_differences(kind, l1):
    objective, w = posed(2, kind, l1=l1)
    slopes = differences(lambda w: objective.at(w).value, w)
    assert objective.steepest(objective.at(w)) == pytest.approx(slopes, abs=1e-7)


@pytest.mark.parametrize("points", [1, 9])
def test_firths_objective_at_many_points_and_written_out(points):
    (objective, w), block = posed(2, FirthObjective), drawn_block(2)
    objective = replace(objective, fixed=0.3 * ~objective.free)
    ws, x = np.linspace(1, 2, points)[:, None] * w, written_out(block)
    quick = objective.written_out()
    assert len(quick.blocks) == 1
    for own in (objective, quick):
        for point in own.at_each(list(ws)):
            z, free = x @ objective.matrix(point.w)[0], x[:, objective.slots]
            information = free.T * block.weight * expit(z) * expit(-z) @ free
            loss = (np.logaddexp(0, z) - z * block.y) @ block.weight
            assert point.value == pytest.approx(loss - np.linalg.slogdet(information)[1] / 2)
            assert point.gradient == pytest.approx(objective.at(point.w).gradient)


def test_value_is_the_documented_formula():
    (objective, w), block = posed(3, l2=2, l1=0.7), drawn_block(3)
    weights = objective.matrix(w)
    logs = log_softmax(written_out(block) @ weights.T, axis=1)[np.arange(ROWS), block.y]
    penalised = weights * objective.penalty_units
    expected = -logs @ block.weight + np.square(penalised).sum() + 0.7 * np.abs(penalised).sum()
    assert objective.at(w).value == pytest.approx(expected, rel=1e-13)


def test_codes_act_as_one_hot_columns():
    block = drawn_block(2)
    x = written_out(block)
    gram = x.T * block.weight @ x
    assert block.gram(block.weight) == pytest.approx(gram)
    assert block.quadratic_forms(gram) == pytest.approx(np.diag(x @ gram @ x.T))


@pytest.mark.parametrize(
    ("scores", "loss", "slope"),
    [([-1e4], 1e4, -1), ([50.0], np.exp(-50), -np.exp(-50)), ([1e4, -1e4, 0], 2e4, -1)],
)
def test_extreme_scores_keep_their_digits(scores, loss, slope):
    losses, slopes = links.losses(np.array(scores)[:, None], np.array([1]))
    assert (losses[0], slopes.min()) == pytest.approx((loss, slope), rel=1e-12, abs=0)


def test_cholesky_solves_across_tiles_and_scales():
    random = np.random.default_rng(0)
    root = random.normal(size=(300, 400))
    matrix, x = block_diag(root @ root.T, 1e-30, 1e30), random.normal(size=(302, 2))
    assert Cholesky(matrix).solve(matrix @ x) == pytest.approx(x, abs=1e-9)
    np.testing.assert_allclose(Cholesky(matrix).inverse() @ (matrix @ x), x, atol=1e-9)
