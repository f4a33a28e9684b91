"""The search's arithmetic against the same quantities worked out directly, in double precision."""

import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, logsumexp

from logreg_cli.selection.evidence import Group, Outcome, Posterior, standardised

ROWS = 800
RANDOM = np.random.default_rng(0)
X = np.r_[np.ones((1, ROWS)), RANDOM.normal(size=(8, ROWS))].astype(np.float32)
WEIGHT, OFFSET = RANDOM.integers(1, 3, ROWS).astype(float), RANDOM.normal(0, 0.3, ROWS)
SCORE = 0.6 * X[1] - 0.4 * X[2] + 0.3 * X[4] + 0.2 * X[6] + OFFSET
Y = (SCORE + RANDOM.logistic(size=ROWS) > 0).astype(np.intp)
OUTCOME = Outcome(Y, WEIGHT, OFFSET, 1)


def groups(first, second):
    return [
        Group("one", None, X[:1], 100.0),
        Group("first", "own kind", X[1:4], first),
        Group("second", None, X[4:6], second),
    ]


def laplace(x, variances):
    """The log evidence, the weights, and the effective number of each."""
    x, variances = x.astype(float), np.array(variances)

    def value(w):
        score = w @ x + OFFSET
        loss = WEIGHT @ (np.logaddexp(0, score) - Y * score) + w @ (w / variances) / 2
        return loss, x @ (WEIGHT * (expit(score) - Y)) + w / variances

    best = minimize(value, np.zeros(len(x)), jac=True)
    p = expit(best.x @ x + OFFSET)
    data = (x * WEIGHT * p * (1 - p)) @ x.T
    hessian = data + np.diag(1 / variances)
    evidence = -best.fun - (np.linalg.slogdet(hessian)[1] + np.log(variances).sum()) / 2
    return evidence, best.x, np.diag(np.linalg.solve(hessian, data))


def test_evidence_weights_and_freedom():
    posterior = Posterior(groups(0.2, 0.004), OUTCOME).fit(4, tune=False)
    evidence, weights, freedoms = laplace(X[:6], [100, 0.2, 0.2, 0.2, 0.004, 0.004])
    assert posterior.evidence == pytest.approx(evidence, abs=1e-3)
    assert np.hstack([g.weights for g in posterior.groups])[0] == pytest.approx(weights, abs=1e-4)
    assert posterior.groups[2].freedom == pytest.approx(freedoms[4:].sum(), abs=1e-3)


def test_a_tuned_variance_maximises_the_evidence():
    best = minimize_scalar(
        lambda v: -laplace(X[:6], [100, v, v, v, 0.1, 0.1])[0], bounds=(0.01, 2), method="bounded"
    )
    posterior = Posterior(groups(0.01, 0.1), OUTCOME).fit(6)
    assert posterior.groups[1].variance == pytest.approx(best.x, rel=0.03)
    assert posterior.groups[2].variance == 0.1


def test_gains_are_near_those_of_fitting_again():
    posterior = Posterior(groups(0.2, 0.1), OUTCOME).fit(4, tune=False)
    candidates, variances = [X[6:8] + X[1], X[8:]], np.array([0.003, 0.1, 3])
    prior = [100, 0.2, 0.2, 0.2, 0.1, 0.1]
    before = laplace(X[:6], prior)[0]
    expected = [
        [laplace(np.r_[X[:6], z], prior + [v] * len(z))[0] - before for v in variances]
        for z in candidates
    ]
    assert posterior.gains(candidates, variances) == pytest.approx(np.array(expected), abs=0.1)


def test_many_classes_reach_the_softmax_optimum():
    y, x = np.digitize(SCORE + 2 * X[8], [-1, 1]), X[:4].astype(float)

    def value(w):
        scores = w.reshape(3, 4) @ x
        return (logsumexp(scores, axis=0) - scores[y, np.arange(ROWS)]).sum() + w @ w

    outcome = Outcome(y, np.ones(ROWS), np.zeros(ROWS), 3)
    (group,) = Posterior([Group("all", None, X[:4], 0.5)], outcome).fit(8, tune=False).groups
    assert value(group.weights.ravel()) == pytest.approx(
        minimize(value, np.zeros(12)).fun, abs=0.05
    )


def test_standardised_columns_share_a_variance_of_one():
    columns = standardised(X[1:5] * 7 + 3, WEIGHT)
    assert np.average(columns, axis=1, weights=WEIGHT) == pytest.approx(0, abs=1e-5)
    assert np.average(columns**2, axis=1, weights=WEIGHT) == pytest.approx(0.25, abs=1e-5)
