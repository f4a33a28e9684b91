"""Metrics against scikit-learn, with ties and weights, and the intervals around them."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit, softmax
from scipy.stats import binomtest, ks_2samp, norm
from sklearn import metrics

from logreg_cli.errors import FitError
from logreg_cli.matrix.block import Block
from logreg_cli.matrix.dense import Dense
from logreg_cli.metrics.cuts import best_cut
from logreg_cli.metrics.evaluation import Evaluation
from logreg_cli.metrics.gains import gains_table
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
    shares = np.bincount(y, weight) / np.bincount(y, weight).sum()
    rest = [(y != code, predicted != code) for code in range(binary, classes)]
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
        "specificity": np.mean([metrics.recall_score(*pair, **options) for pair in rest]),
        "baseline_log_loss": metrics.log_loss(y, np.tile(shares, (len(y), 1)), **options),
        "majority_error_rate": 1 - shares.max(),
    }
    if all(rejected.any() for _, rejected in rest):
        expected["npv"] = np.mean([metrics.precision_score(*pair, **options) for pair in rest])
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
    cut = best_cut(evaluated(scores, y, weight).outcomes.rankings[0], goal)
    best = max(merit(y, scores >= score, sample_weight=weight) for score in set(scores))
    assert merit(y, scores > cut, sample_weight=weight) == pytest.approx(best)


def tied(seed, rows=60, gap=1.0):
    """Scores with ties, their classes, and how many rows each counts."""
    random, y = np.random.default_rng(seed), np.arange(rows) % 3 == 0
    return (2 * random.normal(gap * y)).round() / 2, y, random.integers(1, 5, rows)


@given(st.integers(0, 10**6), st.sampled_from([-1, 0, 1]))
def test_ks_is_scipys_under_ties_and_counts(seed, gap):
    scores, y, counts = tied(seed, gap=gap)
    expected = ks_2samp(*(scores[side].repeat(counts[side]) for side in (y, ~y)), method="asymp")
    assert evaluated(scores, y, counts * 1.0)["ks"] == pytest.approx(expected.statistic)


def cox(scores, y, weight=None):
    """The slope by statsmodels, and the intercept as the root of its equation."""
    x = sm.add_constant(scores / scores.std())
    slope = sm.GLM(y * 1.0, x, sm.families.Binomial(), freq_weights=weight).fit().params[1]
    intercept = brentq(lambda a: np.average(y - expit(scores + a), weights=weight), -1e5, 1e5)
    return slope / scores.std(), intercept


@given(st.integers(0, 10**6), st.sampled_from([1e-4, 1, -3, 30]), st.sampled_from([0, -8, 800]))
def test_the_calibration_fit_is_found_however_wrong_the_model_is(seed, scale, shift):
    scores, y, counts = tied(seed)
    ours = evaluated(scale * scores + shift, y, counts * 1.0)
    slope, intercept = cox(scale * scores, y, counts)
    found = ours["calibration_slope"], ours["calibration_intercept"]
    assert found == pytest.approx((slope, intercept - shift), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("wild", [1e3, 1e6, 1e12])
def test_one_wild_score_does_not_upset_the_calibration_fit(wild):
    scores, y, _ = tied(0)
    right, wrong = (evaluated(np.r_[scores, wild], np.r_[y, label]) for label in (1, 0))
    found = right["calibration_slope"], right["calibration_intercept"]
    assert found == pytest.approx(cox(scores, y))
    assert expit(scores + wrong["calibration_intercept"]).sum() + 1 == pytest.approx(y.sum())
    assert -0.01 < wrong["calibration_slope"] < 0


@pytest.mark.parametrize(("spread", "weighted"), [(2, False), (1e-3, True)])
def test_the_calibration_fit_of_many_rows_keeps_five_digits(spread, weighted):
    random = np.random.default_rng(0)
    x, weight = random.normal(size=60_000), random.lognormal(size=60_000) if weighted else None
    y, scores = random.logistic(size=len(x)) < x - 1, spread * x - 3
    ours = evaluated(scores, y, weight)
    found = ours["calibration_slope"], ours["calibration_intercept"]
    assert found == pytest.approx(cox(scores, y, weight), rel=1e-5)


@pytest.mark.parametrize("scores", [[-2, -1, 1, 2], [-1, 0, 0, 1], [0, 0, 0, 0]])
def test_scores_that_separate_the_classes_or_never_vary_have_no_slope(scores):
    ours = evaluated(scores, [0, 0, 1, 1])
    assert (ours["calibration_slope"], ours["calibration_intercept"]) == (None, pytest.approx(0))


def test_many_classes_are_each_set_against_the_rest():
    random, y = np.random.default_rng(0), np.arange(300) % 3
    scores = random.normal(np.eye(3)[y].T) + np.array([[0], [1], [-0.2]])
    p, ours = softmax(scores, axis=0), evaluated(scores, y)
    slopes, intercepts = zip(
        *(cox(np.log(p[k] / (1 - p[k])), y == k) for k in range(3)), strict=True
    )
    distances = [ks_2samp(p[k][y == k], p[k][y != k]).statistic for k in range(3)]
    assert [own["calibration_slope"] for own in ours["per_class"].values()] == pytest.approx(slopes)
    assert ours["calibration_slope"] == pytest.approx(np.mean(slopes))
    assert ours["calibration_intercept"] == pytest.approx(intercepts[1])
    assert ours["ks"] == pytest.approx(np.mean(distances))


@pytest.mark.parametrize(("rows", "side"), [(5000, 1), (40_000, 1), (5000, -1)])
def test_the_bins_of_a_rare_event_spread_its_rows_and_leave_the_error_as_it_is(rows, side):
    random = np.random.default_rng(0)
    scores, weight = side * random.normal(-5.5, 1.3, rows).round(2), random.integers(1, 4, rows)
    y, p = random.logistic(size=rows) < scores, expit(scores)
    ours = evaluated(scores, y, weight * 1.0)
    assert max(own["rows"] for own in ours["calibration"]) < 0.11 * weight.sum()
    assert sum(own["rows"] for own in ours["calibration"]) == weight.sum()
    for own in ours["calibration"]:
        inside = (own["low"] <= p) & (p < own["high"])
        means = np.average([p[inside], y[inside]], axis=1, weights=weight[inside])
        assert [own["predicted"], own["observed"]] == pytest.approx(means)
    gaps = np.bincount((10 * p).astype(int), weight * (p - y))
    assert ours["calibration_error"] == pytest.approx(np.abs(gaps).sum() / weight.sum())


@given(st.integers(0, 10**6))
def test_gains_are_the_mean_over_every_order_of_tied_rows(seed):
    scores, y, counts = tied(seed)
    table = gains_table(evaluated(scores, y, counts * 1.0).outcomes.rankings[0], 1)
    # Each row in ten pieces, which hold the mean outcome of the rows that tie with it.
    order = np.argsort(-scores)
    shared = np.array([np.average(y[scores == s], weights=counts[scores == s]) for s in scores])
    events, p = (
        v[order].repeat(10 * counts[order]).reshape(10, -1) for v in (shared, expit(scores))
    )
    expected = {
        "events": events.sum(axis=1) / 10,
        "predicted": p.mean(axis=1),
        "lowest_probability": p.min(axis=1),
        "lift": events.mean(axis=1) / events.mean(),
        "cumulative_gain": events.sum(axis=1).cumsum() / events.sum(),
        "cumulative_lift": events.mean(axis=1).cumsum() / np.arange(1, 11) / events.mean(),
    }
    for key, values in expected.items():
        assert [own[key] for own in table] == pytest.approx(values, abs=1e-10), key


@given(st.integers(0, 10**6))
def test_a_cut_meets_its_goal_and_no_other_that_does_is_better(seed):
    scores, y, counts = tied(seed, gap=2.5)
    ranking = evaluated(scores, y, counts * 1.0).outcomes.rankings[0]

    def at(cut):
        hits, alarms = (counts[side & (scores > cut)].sum() for side in (y, ~y))
        return {
            "recall": hits / counts[y].sum(),
            "precision": hits / max(1, hits + alarms),
            "specificity": 1 - alarms / counts[~y].sum(),
            "cost": 4 * (counts[y].sum() - hits) + alarms,
        }

    every = [at(cut) for cut in [-np.inf, *np.unique(scores)]]
    for name in ("recall", "precision", "specificity"):
        other = "specificity" if name == "recall" else "recall"
        ours = at(best_cut(ranking, f"{name}=0.8"))
        assert ours[name] >= 0.8 - 1e-12
        assert ours[other] == max(own[other] for own in every if own[name] >= 0.8 - 1e-12)
    assert at(best_cut(ranking, "cost=4"))["cost"] == min(own["cost"] for own in every)


def test_goals_that_no_useful_cut_reaches():
    scores = np.arange(40)
    lucky, unlucky = (evaluated(scores, scores % 4 == n).outcomes.rankings[0] for n in (3, 0))
    # The top row alone has a precision of 1. The top five positive rows are among 17.
    with pytest.raises(FitError, match=r"precision=0.5 cannot be reached.* is 0\.294\."):
        best_cut(lucky, "precision=0.5")
    with pytest.raises(FitError, match=r"specificity=0.95 cannot be reached.* is 0\.9\."):
        best_cut(unlucky, "specificity=0.95")
    assert best_cut(unlucky, "cost=2") > scores.max()
    with pytest.raises(FitError, match="all of one class"):
        best_cut(evaluated(scores, 0 * scores).outcomes.rankings[0], "recall=0.8")
