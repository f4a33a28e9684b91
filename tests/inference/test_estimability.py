"""Separation, collinearity and numbers that strain floating point."""

import numpy as np
import pandas as pd
import pytest
from drawn import BUDGET, EXACT, design, peer, table
from scipy.optimize import linprog

from logreg_cli import FitError, train


def is_separated(frame):
    """Stiemke's lemma: no direction separates if positive row weights make the margins cancel."""
    x, y = np.c_[np.ones(len(frame)), design(frame)], pd.factorize(frame.y)[0]
    unit = np.eye(y.max() + 1)
    margins = np.array(
        [
            np.kron(unit[own] - unit[other], row)
            for row, own in zip(x, y, strict=True)
            for other in range(len(unit))
            if other != own
        ]
    )
    free_of_cost, nothing = np.zeros(len(margins)), np.zeros(margins.shape[1])
    return linprog(free_of_cost, A_eq=margins.T, b_eq=nothing, bounds=(1, None)).status == 2


@pytest.mark.parametrize("solver", EXACT)
def test_the_verdict_on_separation_is_a_linear_programmes(solver):
    random, verdicts = np.random.default_rng(EXACT.index(solver)), []
    for seed in range(30):
        levels = [(), (), (3,), (6,)][seed % 4]
        rows, classes, signal = map(random.choice, ([25, 60, 120], [2, 2, 3, 4], [0.5, 2, 8]))
        frame = table(rows, random.integers(1, 4), levels, classes, seed, signal)
        if seed % 3 == 0:
            frame["x0"] = (10 * frame.x0).round()  # ties on the boundary
        verdicts.append(is_separated(frame))
        if verdicts[-1]:
            with pytest.raises(FitError, match="separated by"):
                train(frame, l2=0, solver=solver)
        else:
            assert train(frame, l2=0, solver=solver).fit.converged
    assert 5 <= sum(verdicts) <= 25


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("cause", ["c0=rare", "x1"])
def test_partial_separation_names_its_cause_and_the_remedy(solver, cause):
    frame = table(2000, levels=(3,), classes=3)
    if cause == "x1":
        frame.loc[frame.y == 2, "x1"] += 100
    else:
        frame.loc[frame.index[frame.y == 1][:2], "c0"] = "rare"
    with pytest.raises(FitError, match=f"partly separated by '{cause}'.*--l2 1"):
        train(frame, l2=0, solver=solver)


@pytest.mark.parametrize("solver", BUDGET)
def test_a_budget_solver_warns_of_separation(solver):
    model = train("iris", l2=0, solver=solver, iters=5)
    assert any("separated by" in note for note in model.training.warnings)


@pytest.mark.parametrize("solver", EXACT)
def test_a_healthy_fit_with_extreme_probabilities_passes(solver):
    frame = table(1000, signal=60)
    model = train(frame, l2=0, solver=solver)
    assert model.predict_proba(frame).min() < 1e-30
    assert model.fit.objective == pytest.approx(peer(design(frame), frame.y, l2=0)[0], rel=1e-9)


def test_more_columns_than_rows_need_a_penalty():
    with pytest.raises(FitError, match="completely separated"):
        train(table(20, 50), l2=0)


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("classes", [2, 3])
def test_collinear_columns_are_named_and_the_fit_is_optimal(solver, classes):
    frame = table(levels=(3,), classes=classes)
    extended = frame.assign(total=frame.x0 - 2 * frame.x2 + 7, copy=frame.c0)
    model = train(extended, target="y", l2=0, solver=solver)
    best = peer(design(frame, drop_first=True), frame.y, l2=0)[0]
    assert model.fit.objective == pytest.approx(best, rel=1e-9)
    assert model.fit.aliased == ("total", "copy=level001", "copy=level002")
    assert all(own["total"] == 0 for own in model.saved.coefficients.values())
    assert "from 'x0', 'x2', 'c0'" in model.training.warnings[0]


def test_nearly_collinear_columns_both_keep_their_weights():
    frame = table()
    close = frame.assign(x2=frame.x1 + 1e-6 * frame.x2)
    assert train(close, l2=0).fit.objective == pytest.approx(train(frame, l2=0).fit.objective)


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("l2", [0, 1])
def test_huge_offsets_and_scales(solver, l2):
    frame = table()
    frame["x2"] = frame.x2.round()
    moved = frame.assign(x0=frame.x0 * 1e-100, x1=frame.x1 * 1e100, x2=frame.x2 + 1.7e12)
    expected = peer(design(frame), frame.y, l2=l2)[1]
    assert train(moved, solver=solver, l2=l2).predict_proba(moved) == pytest.approx(expected, 1e-6)


@pytest.mark.parametrize(
    "settings", [{"l2": 0}, {"scale": False}, {"scale": False, "l1": 1}], ids=str
)
def test_one_wild_value_does_not_hide_its_column(settings):
    """A row that is far out on its own side costs nothing, so the optimum is that of the rest."""
    frame = table()
    rest = train(frame[1:], **settings)
    frame.loc[0, "x0"] = 999_999_999 * np.sign(rest.coefficients["x0"] * (frame.y[0] - 0.5))
    assert train(frame, **settings).coefficients == pytest.approx(rest.coefficients, rel=1e-5)


@pytest.mark.parametrize("solver", EXACT)
def test_a_start_where_a_full_newton_step_overshoots(solver):
    frame = table(200, 30, signal=0.3, shared=5)
    model = train(frame, solver=solver, init="ones", l2=0.01)
    assert model.fit.objective == pytest.approx(peer(design(frame), frame.y, l2=0.01)[0], rel=1e-9)
