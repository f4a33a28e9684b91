"""Metrics against scikit-learn, with ties and weights, and the intervals around them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import binomtest, norm
from sklearn import metrics

from logreg_cli.matrix.block import Block
from logreg_cli.matrix.dense import Dense
from logreg_cli.metrics.evaluation import Evaluation
from logreg_cli.metrics.outcomes import Outcomes
from logreg_cli.table.labels import Labels


def evaluated(scores, y, weight=None, threshold=0.5, exact_limit=10**6):
    """The evaluation of scores of shape (outputs, rows), added up over two blocks."""
    scores, y = np.atleast_2d(scores).astype(float), np.asarray(y, np.intp)
    weight = np.ones(len(y)) if weight is None else weight
    block = Block(Dense(scores), (), y, weight)
    total, rest = (
        Outcomes.of(np.eye(len(scores)), threshold, block.take(rows), exact_limit)
        for rows in (slice(3), slice(3, None))
    )
    total += rest
    classes = tuple(map(str, range(max(2, len(scores)))))
    return Evaluation(total, Labels("y", classes, "1" if len(scores) == 1 else None))


@given(st.integers(0, 10**6), st.integers(2, 4), st.booleans(), st.sampled_from([3, 10, 1000]))
def test_metrics_match_scikit_learn(seed, classes, weighted, patterns):
    random, binary = np.random.default_rng(seed), classes == 2
    y = np.r_[np.arange(classes), random.integers(classes, size=40)]
    distinct = random.normal(0, 2, (1 if binary else classes, patterns))
    scores = distinct[:, random.integers(patterns, size=len(y))]
    weight = random.lognormal(size=len(y)) if weighted else None
    p = softmax(np.vstack([0 * scores, scores]) if binary else scores, axis=0).T
    predicted = p[:, 1] > 0.3 if binary else p.argmax(axis=1)
    ranked = (y, p[:, 1]) if binary else (np.eye(classes)[y], p)
    options = {"sample_weight": weight}
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        y, predicted, average="binary" if binary else "macro", zero_division=0, **options
    )
    expected = {
        "error_rate": metrics.zero_one_loss(y, predicted, **options),
        "accuracy": metrics.accuracy_score(y, predicted, **options),
        "log_loss": metrics.log_loss(y, p, **options),
        "auc": metrics.roc_auc_score(*ranked, **options),
        "average_precision": metrics.average_precision_score(*ranked, **options),
        "brier": np.average((ranked[0] - ranked[1]) ** 2, axis=0, weights=weight).sum(),
        "precision": precision if predicted.any() or not binary else None,
        "recall": recall,
        "f1": f1,
        "majority_error_rate": 1 - np.bincount(y, weight).max() / np.bincount(y, weight).sum(),
    }
    ours = evaluated(scores, y, weight, threshold=0.3)
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-10)
    assert ours["confusion"] == pytest.approx(metrics.confusion_matrix(y, predicted, **options))


def test_one_class_leaves_the_ranking_undefined():
    ours = evaluated([-1, -2, -3, -4], [0, 0, 0, 0])
    assert [ours[name] for name in ("auc", "auc_ci", "precision", "recall")] == [None] * 4


def test_rows_are_ranked_where_their_probabilities_round_to_one():
    assert evaluated([50, 60, 70, 80], [0, 0, 1, 1])["auc"] == 1


def test_past_the_memory_limit_the_auc_is_close_and_says_so():
    random = np.random.default_rng(0)
    y = random.integers(2, size=20_000)
    scores = random.normal(y)
    ours = evaluated(scores, y, exact_limit=10_000)
    assert "auc" in ours["approximate"]
    assert ours["auc"] == pytest.approx(metrics.roc_auc_score(y, scores), abs=1e-4)


def test_calibration_bins():
    ours = evaluated(np.log([1 / 3] * 4 + [19] * 2), [0, 0, 1, 1, 1, 1])
    rows = [[own[key] for key in ("rows", "predicted", "observed")] for own in ours["calibration"]]
    assert np.array(rows) == pytest.approx(np.array([[4, 0.25, 0.5], [2, 0.95, 1]]))
    assert ours["calibration_error"] == pytest.approx((4 * 0.25 + 2 * 0.05) / 6)


@pytest.mark.parametrize("misses", [0, 19, 67])
def test_the_error_rates_interval_is_wilsons(misses):
    ours = evaluated(np.ones(67), np.arange(67) >= misses)
    assert ours["error_rate_ci"] == pytest.approx(
        binomtest(misses, 67).proportion_ci(0.95, "wilson")
    )


def test_the_aucs_variance_is_delongs_under_ties():
    y = np.arange(60) % 3 == 0
    scores = np.random.default_rng(0).normal(y).round()
    pairs = (np.sign(scores[y, None] - scores[~y]) + 1) / 2
    expected = pairs.mean(axis=1).var(ddof=1) / 20 + pairs.mean(axis=0).var(ddof=1) / 40
    assert evaluated(scores, y).outcomes.rankings[0].auc_variance(20, 40) == pytest.approx(expected)


@pytest.mark.parametrize("gap", [0.5, 2])
def test_the_aucs_interval_covers_the_truth_on_67_rows(gap):
    random, y, truth = np.random.default_rng(0), np.arange(67) < 20, norm.cdf(gap / 2**0.5)
    low, high = np.transpose([evaluated(random.normal(gap * y), y)["auc_ci"] for _ in range(500)])
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize(
    ("goal", "merit"), [("f1", metrics.f1_score), ("balanced", metrics.balanced_accuracy_score)]
)
def test_the_best_cut_beats_every_other(goal, merit):
    random, y = np.random.default_rng(0), np.arange(80) % 4 == 0
    scores, weight = (2 * random.normal(y)).round(), random.lognormal(size=80)
    cut = evaluated(scores, y, weight).outcomes.rankings[0].best_cut(goal)
    best = max(merit(y, scores >= score, sample_weight=weight) for score in set(scores))
    assert merit(y, scores > cut, sample_weight=weight) == pytest.approx(best)
