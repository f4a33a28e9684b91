"""Every solver against scikit-learn's optimum, and the promises that each one makes."""

import importlib.util
import math
from pathlib import Path

import numpy as np
import pytest
from drawn import BUDGET, EXACT, design, peer, saved, table

from logreg_cli import FitError, UsageError, train
from logreg_cli.solvers import kernels

CLASS_FACTORS = {0: 1, 1: 4}


def slack(solver):
    return 1e-9 if solver in EXACT else 3e-3


@pytest.mark.parametrize("solver", EXACT + BUDGET)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("case", ["ridge", "no penalty", "no intercept", "weights"])
def test_reaches_the_peers_optimum(solver, classes, case):
    frame = table(levels=(4,), classes=classes)
    if case == "no intercept":
        frame = frame.drop(columns=["x1", "x2"])
    settings = {"l2": 0 if case == "no penalty" else 3, "intercept": case != "no intercept"}
    x, weight, extra = design(frame, drop_first=not settings["l2"]), None, {}
    if case == "no intercept":
        x["x0"] = frame.x0 / frame.x0.std(ddof=0)
    if case == "weights":
        own = np.random.default_rng(0).lognormal(0, 1.5, len(frame))
        own /= own.mean()  # as sampling weights are
        weight = own * frame.y.map(CLASS_FACTORS).fillna(1)
        x, weight = design(frame, own), weight * own.sum() / weight.sum()
        frame.insert(0, "w", 1000 * own)
        extra = {"weight": "w", "class_weight": CLASS_FACTORS}
    best, probabilities, _ = peer(x, frame.y, weight, **settings)
    model = train(frame, solver=solver, **settings, **extra)
    assert model.fit.objective == pytest.approx(best, rel=slack(solver))
    if solver in EXACT:
        assert model.predict_proba(frame) == pytest.approx(probabilities, abs=1e-6)


@pytest.mark.parametrize("solver", EXACT + BUDGET)
def test_a_rare_class_gets_its_full_balanced_weight(solver):
    frame = table(4000)
    frame = frame[(frame.y == 0) | (frame.index % 100 == 0)]
    weight = len(frame) / 2 / frame.groupby("y").y.transform("size")
    fit = train(frame, solver=solver, class_weight="balanced").fit
    assert fit.objective == pytest.approx(peer(design(frame), frame.y, weight)[0], slack(solver))


@pytest.mark.parametrize("solver", ["sgd0", "sgd1"])
def test_stochastic_steps_bear_a_strong_penalty_on_rare_levels(solver):
    frame = table(levels=(60,))
    best = peer(design(frame), frame.y, l2=1e4)[0]
    assert train(frame, solver=solver, l2=1e4).fit.objective == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("solver", EXACT)
def test_no_scale_penalises_the_weights_in_the_files_units(solver):
    frame = table()
    weights = peer(design(frame, scale=False), frame.y, l2=5)[2][0]
    model = train(frame, solver=solver, scale=False, l2=5)
    assert list(model.coefficients.values())[1:] == pytest.approx(weights, rel=1e-6)


@pytest.mark.parametrize("method", ["newton", "auto", "orthant-wise lbfgs"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l2", [0, 2])
def test_lasso_and_elastic_net_have_the_peers_zeros(method, classes, l2, monkeypatch):
    if method.endswith("lbfgs"):
        monkeypatch.setattr("logreg_cli.solvers.auto.LARGEST_MATRIX", 1)
    frame = table(200, 10, (5,), classes)
    best, _, weights = peer(design(frame), frame.y, l2=l2, l1=5)
    model = train(frame, solver="newton" if method == "newton" else "auto", l1=5, l2=l2)
    ours = [list(own.values())[1:] for own in model.saved.coefficients.values()]
    assert model.fit.solver == method.replace("auto", "newton")
    assert model.fit.objective == pytest.approx(best, rel=1e-9)
    assert (weights == 0).any()
    assert np.array_equal(np.equal(ours, 0), weights == 0)


@pytest.mark.parametrize(
    "shape",
    [
        {"rows": 101_000, "numbers": 70},  # starts from a sample
        {"rows": 3000, "numbers": 20, "levels": (80, 30), "classes": 5},
        {"rows": 80, "numbers": 900},
    ],
    ids=["long", "levels", "wide"],
)
def test_auto_on_large_shapes(shape):
    frame = table(**shape).sort_values("y")
    fit = train(frame).fit
    assert fit.solver == "preconditioned lbfgs"
    assert fit.objective == pytest.approx(peer(design(frame), frame.y)[0], rel=1e-8)


@pytest.mark.parametrize("solver", BUDGET)
@pytest.mark.parametrize("shape", [(200_000, 2), (100, 1000)], ids=["long", "wide"])
def test_default_steps_do_not_diverge(solver, shape):
    frame = table(*shape, shared=3).sort_values("y")
    at_the_start = len(frame) * math.log(2)
    assert train(frame, solver=solver, iters=3).fit.objective < 0.95 * at_the_start


@pytest.mark.parametrize("solver", ["sgd0", "sgd1"])
def test_shuffling_reaches_across_the_blocks_of_a_sorted_file(solver, small_blocks):
    frame = table(600).sort_values("y")
    fit = train(saved(frame), solver=solver, iters=20).fit
    assert fit.objective == pytest.approx(peer(design(frame), frame.y)[0], rel=0.01)


@pytest.mark.parametrize(
    "settings",
    [{"solver": name, "iters": 5} for name in BUDGET]
    + [{"solver": name} for name in EXACT]
    + [{"l1": 2}, {"l2": 0, "impute": "similar"}, {"holdout": 0.2, "init": "random"}],
    ids=str,
)
def test_the_thread_count_changes_no_byte(settings, small_blocks):
    frame = table(90, levels=(3,), classes=3)
    frame.loc[::7, "x1"] = np.nan
    for threads in (1, 3):
        train(saved(frame), threads=threads, seed=5, **settings).save(f"{threads}.json")
    assert Path("1.json").read_bytes() == Path("3.json").read_bytes()


def test_the_seed_orders_the_rows():
    first, second = (train(table(), solver="sgd1", iters=2, seed=seed) for seed in (1, 2))
    assert first.coefficients != second.coefficients


@pytest.mark.skipif(not kernels.COMPILED, reason="the kernels are not compiled")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("settings", [{"solver": "sgd1", "iters": 4}, {"l1": 1}], ids=str)
def test_compiled_kernels_equal_their_source(classes, settings, monkeypatch):
    frame = table(80, levels=(3,), classes=classes)
    compiled = train(frame, **settings)
    source = Path(kernels.__file__).with_name("kernels.py")
    spec = importlib.util.spec_from_file_location("plain_kernels", source)
    plain = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(plain)
    monkeypatch.setattr("logreg_cli.solvers.stochastic.sgd_rows", plain.sgd_rows)
    monkeypatch.setattr(kernels, "coordinate_sweeps", plain.coordinate_sweeps)
    assert not plain.COMPILED
    assert train(frame, **settings).coefficients == compiled.coefficients


@pytest.mark.parametrize(
    ("solver", "setting", "value"),
    [(name, "l1", 1) for name in [*BUDGET, "dfp", "lbfgs"]]
    + [(name, "step", 0.1) for name in EXACT]
    + [("sgd1", "firth", True), ("sgd0", "tol", 0), ("gd", "shuffle", False)]
    + [("newton", "average", True), ("sgd1", "l1", "auto")],
)
def test_a_setting_that_the_solver_cannot_honour_is_named(solver, setting, value):
    with pytest.raises(UsageError, match=f"{solver} cannot honour --{setting}"):
        train("testSet", solver=solver, **{setting: value})


@pytest.mark.parametrize("solver", EXACT)
def test_an_exact_solver_refuses_an_unfinished_fit(solver):
    with pytest.raises(FitError, match="did not converge in 1 iteration"):
        train("testSet", solver=solver, iters=1)


@pytest.mark.parametrize("solver", BUDGET)
def test_a_budget_solver_reports_an_unfinished_fit(solver):
    model = train("testSet", solver=solver, iters=1)
    assert not model.fit.converged
    assert "has not converged" in model.training.warnings[0]


@pytest.mark.parametrize("solver", BUDGET)
def test_a_wild_step_is_refused_as_divergence(solver):
    with pytest.raises(FitError, match="diverged"):
        train("testSet", solver=solver, step=1e4)


def test_a_solver_that_has_only_rounding_left_stops():
    with pytest.raises(FitError, match=r"did not converge in \d{1,3} iterations"):
        train(table(), solver="lbfgs", tol=0, iters=10**6)
