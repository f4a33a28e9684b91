"""Far more number columns than rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from logreg_cli import train
from logreg_cli.solvers.preconditioners import pass_cost

random = np.random.default_rng(0)
X = random.normal(size=(60, 3)) @ random.normal(size=(3, 900)) + random.normal(size=(60, 900))
X[1] = X[0]
SCORES = X[:, 0] + random.logistic(size=60)


@pytest.mark.parametrize("edges", [[0], [-1, 1]])
def test_one_step_reaches_the_optimum_of_scikit_learn(edges):
    y = np.digitize(SCORES, edges)
    model = train(X, y, scale=False, l2=4)
    peer = LogisticRegression(C=0.25, solver="newton-cg", tol=1e-12, max_iter=1000).fit(X, y)
    assert_allclose(model.predict_proba(X / 2), peer.predict_proba(X / 2), atol=1e-6)
    assert model.fit.iterations == 1


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "scale": st.just(False),
            "intercept": st.just(False),
            "l2": st.sampled_from([0.01, 100]),
            "weight": st.just(1 + np.arange(60) % 3),
            "class_weight": st.just("balanced"),
            "terms": st.sampled_from(["offset(c5)", "spline(c1, 3)", "colour*c2"]),
        },
    )
)
def test_any_model_in_any_blocks_has_the_optimum_of_newton(chosen):
    table = pd.DataFrame(X[:, :700] * np.geomspace(0.1, 10, 700)).add_prefix("c")
    table["colour"] = ["red", "green", "blue"] * 20
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("logreg_cli.readers.piece.PIECE_CELLS", 1)
        patch.setattr("logreg_cli.readers.piece._LEAST_ROWS", 25)
        model = train(table, SCORES > 0, **chosen)
    expected = train(table, SCORES > 0, solver="newton", **chosen)
    assert model.fit.objective == pytest.approx(expected.fit.objective, rel=1e-9)
    assert_allclose(model.predict_proba(table), expected.predict_proba(table), atol=1e-6)
    assert model.fit.iterations <= 3


def test_a_dear_step_waits_for_lbfgs(monkeypatch):
    expected = train(X, SCORES > 0)
    monkeypatch.setattr("logreg_cli.solvers.auto.row_space_cost", lambda own: 35.5 * pass_cost(own))
    model = train(X, SCORES > 0)
    assert model.fit.objective == pytest.approx(expected.fit.objective, rel=1e-12)
    assert model.fit.iterations == 36
