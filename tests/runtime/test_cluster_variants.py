"""Terms, weights, containers and each command's variants: on a cluster and on disk as in memory."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import logreg_cli
from logreg_cli import train

pytest.importorskip("distributed")

from dask_processes import running

ROWS = 600
SHARDS = ["first.csv", "second.csv"]
BASE = {"target": "y", "features": "a,b,colour", "l2": 0}
FORMULA = "y ~ a + b + colour"
# For each, what it adds to `FORMULA`. With two weights, a spline's inner knot is the median.
TERMS = {
    "spline(a, 2)": "cr(a, knots=[a.median()], constraints='center') - a",
    "poly(a, 2), a*b": "I(a**2) + a:b",
    "colour*b": "colour:b",
    "colour*size": "colour*size",
    "days(day), weekday(day)": "I((day - day.min()).dt.days) + C(day.dt.day_of_week)",
    "bins(a, 2)": "I(a > a.median()) - a",
    "offset(log(exposure))": "1",
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running(tmp_path_factory.mktemp("dask"), workers=2) as dask:
        yield dask.address


@pytest.fixture(autouse=True)
def table(own_folder, monkeypatch):
    """Sorted by `a`, so that no worker could find the knots from its own rows."""
    monkeypatch.setattr("logreg_cli.readers.text.PIECE_BYTES", 6000)
    random = np.random.default_rng(0)
    a, b = np.sort(random.normal(size=ROWS)).round(6), random.normal(size=ROWS).round(4)
    colour, tried = random.integers(3, size=ROWS), random.integers(1, 9, size=ROWS)
    chance = 1 / (1 + np.exp(1 - a / 2 + b - colour))
    town = np.array(["Oslo", "Rome"], object)[random.integers(2, size=ROWS)]
    town[::60], town[1::150], town[2::200] = "Bern", "Graz", "Lyon"  # 10, 4 and 3 rows
    frame = pl.DataFrame(
        {
            "a": a,
            "b": b,
            "colour": np.array(["red", "green", "blue"])[colour],
            "size": random.choice(["small", "large"], ROWS),
            "town": town.tolist(),
            "day": np.datetime64("2023-01-01") + random.integers(700, size=ROWS),
            "exposure": random.uniform(0.5, 3, ROWS).round(3),
            "tried": tried,
            "won": random.binomial(tried, chance),
            "y": random.binomial(1, chance),
        }
    )
    frame[: ROWS // 2].write_csv(SHARDS[0])
    frame[ROWS // 2 :].write_csv(SHARDS[1])
    return frame


def glm(table, formula=FORMULA, **options):
    return smf.glm(formula, table.to_pandas(), family=sm.families.Binomial(), **options)


def assert_scores(model, table, expected):
    np.testing.assert_allclose(model.predict_proba(table)[:, 1], expected, atol=1e-7)


def assert_same(there, here):
    assert there.terms == here.terms
    assert there.coefficients == pytest.approx(here.coefficients, rel=1e-6, abs=1e-9)
    assert there.fit.objective == pytest.approx(here.fit.objective, rel=1e-8)
    assert there.fit.rows == here.fit.rows
    assert there.training.warnings == here.training.warnings


def on_both(cluster, data=SHARDS, **settings):
    """The cluster's model, once it is seen to be this machine's."""
    there = train(data, cluster=cluster, **settings)
    assert_same(there, train(data, **settings))
    return there


@pytest.mark.parametrize("terms", TERMS)
def test_terms_on_a_cluster_and_on_disk(cluster, table, monkeypatch, terms):
    offset = np.log(table["exposure"].to_numpy()) if "offset" in terms else None
    expected = glm(table, f"{FORMULA} + {TERMS[terms]}", offset=offset).fit().fittedvalues
    model = on_both(cluster, terms=terms, **BASE)
    assert_scores(model, table, expected)
    monkeypatch.setattr("logreg_cli.runtime.local.Machine.admit", lambda *_: False)
    assert_same(train(SHARDS, terms=terms, memory="4GB", **BASE), model)


def test_terms_are_learned_inside_each_fold(cluster):
    settings = BASE | {"terms": "spline(a, 3), colour*size", "l2": 1, "runs": 1, "folds": 2}
    here, there = (
        logreg_cli.multitest(SHARDS, cluster=address, **settings)["results"][0]
        for address in (None, cluster)
    )
    assert there["error_rates"] == here["error_rates"]
    assert there["mean_log_loss"] == pytest.approx(here["mean_log_loss"], rel=1e-8)


def test_trials(cluster, table):
    settings = BASE | {"target": "won", "trials": "tried"}
    expected = glm(table, "won + I(tried - won) ~ a + b + colour").fit()
    model = on_both(cluster, **settings)
    assert_scores(model, table, expected.fittedvalues)
    assert model.fit.std_errors["1"]["a"] == pytest.approx(expected.bse["a"], rel=1e-5)
    on_both(cluster, holdout=0.3, **settings)


def test_sampling_weights(cluster, table):
    weights = table["exposure"].to_numpy()
    expected = glm(table, var_weights=weights).fit()
    model = on_both(cluster, weight="exposure", **BASE)
    assert_scores(model, table, expected.fittedvalues)

    x, p = expected.model.exog, expected.fittedvalues.to_numpy()
    bread = np.linalg.inv(x.T * (weights * p * (1 - p)) @ x)
    scores = x.T * (weights * (table["y"].to_numpy() - p))
    variances = np.diag(bread @ scores @ scores.T @ bread) * ROWS / (ROWS - 1)
    variance = variances[expected.model.exog_names.index("a")]
    assert model.fit.std_errors["1"]["a"] == pytest.approx(np.sqrt(variance), rel=1e-5)


def test_resume(cluster, table):
    table[::2].write_csv("even.csv")
    table[1::2].write_csv("odd.csv")
    first = train("even.csv", terms="a*b", cluster=cluster, **BASE)
    model = on_both(cluster, "odd.csv", resume=first)
    one_fit = glm(table, f"{FORMULA} + a:b").fit().params
    assert model.coefficients["b"] == pytest.approx(one_fit["b"], rel=0.05)


def test_min_count_counts_the_rows_of_all_workers(cluster, table):
    model = on_both(cluster, min_count=8, **BASE | {"features": "a,town"})
    pooled = table.with_columns(pl.col("town").replace({"Graz": "few", "Lyon": "few"}))
    assert_scores(model, table, glm(pooled, "y ~ a + town").fit().fittedvalues)
    assert "town=(rare)" in model.coefficients


@pytest.mark.parametrize("name", ["book.xlsx", "parts"])
def test_a_workbook_and_a_folder(cluster, table, name):
    table.write_excel("book.xlsx")
    table.write_parquet("parts", partition_by="colour")
    model = on_both(cluster, name, terms="weekday(day)", **BASE)
    assert_scores(model, table, glm(table, f"{FORMULA} + C(day.dt.day_of_week)").fit().fittedvalues)


def test_a_model_from_a_cluster_explains_its_predictions(cluster, table, logreg):
    """`predict` itself runs on one machine."""
    train(SHARDS, terms="a*b", cluster=cluster, **BASE).save("model.json")
    logreg("predict", "model.json", *SHARDS, "--explain", 4, "-o", "scored.tsv")
    scored = pl.read_csv("scored.tsv", separator="\t")
    logits = np.log(glm(table, f"{FORMULA} + a:b").fit().fittedvalues.map(lambda p: p / (1 - p)))
    total = scored.select(pl.sum_horizontal("^contribution_.*$")).to_series()
    np.testing.assert_allclose(total, logits - logits.mean(), atol=1e-5)
    logreg("predict", "model.json", *SHARDS, "--cluster", cluster, code=2)


def test_evaluate_against_a_baseline(cluster, table, logreg):
    train(SHARDS, **BASE).save("full.json")
    train(SHARDS, **BASE | {"features": "a"}).save("poor.json")
    full, poor = (
        roc_auc_score(table["y"], glm(table, formula).fit().fittedvalues)
        for formula in (FORMULA, "y ~ a")
    )
    gate = ["evaluate", "poor.json", *SHARDS, "--baseline", "full.json", "--cluster", cluster]
    result = logreg.json(*gate, "--max-drop", f"auc={full - poor + 1e-6}")
    assert result["auc"] == pytest.approx(poor)
    logreg(*gate, "--max-drop", f"auc={full - poor - 1e-6}", code=1)


def test_evaluate_the_other_class(cluster, table):
    result = train(SHARDS, **BASE).evaluate(SHARDS, positive="0", cluster=cluster)
    predicted = (glm(table).fit().fittedvalues > 0.5).astype(int)
    assert result["recall"] == pytest.approx(recall_score(table["y"], predicted, pos_label=0))
    assert result["precision"] == pytest.approx(precision_score(table["y"], predicted, pos_label=0))


def test_multitest_with_a_test_file(cluster, table):
    result = logreg_cli.multitest(SHARDS[0], test=SHARDS[1], runs=2, cluster=cluster, **BASE)
    test = table[ROWS // 2 :].to_pandas()
    wrong = (glm(table[: ROWS // 2]).fit().predict(test) > 0.5) != test["y"]
    assert result["results"][0]["error_rates"] == pytest.approx([wrong.mean()] * 2)


def test_a_model_too_large_for_a_small_message(cluster):
    with open("wide.svm", "w") as file:
        for row in range(300):
            print(row % 2, *(f"{1 + 50 * row + step}:1" for step in range(100)), file=file)
    here, there = (train("wide.svm", cluster=address) for address in (None, cluster))
    assert there.coefficients == pytest.approx(here.coefficients, abs=1e-9)
