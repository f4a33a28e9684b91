"""Each folder of tests/cases holds one kind of trap, and the right answers in expected.json."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forms import levels_of
from pytest import approx
from tables import notes

import logreg_cli
from logreg_cli import DataError, FitError, LogregWarning

CASES = Path(__file__).with_name("cases")
CHECKS = {}


class Case:
    """Hands out each expected value, and remembers which are still unchecked."""

    def __init__(self, name, logreg):
        self.folder, self.logreg = CASES / name, logreg
        self.expected = json.loads((self.folder / "expected.json").read_text())
        self.unchecked = set(self.expected) - {"kind", "right", "checked_with"}
        self.new = self.folder / "new.tsv"

    def __getitem__(self, key):
        self.unchecked.discard(key)
        return self.expected[key]

    def __contains__(self, key):
        return key in self.expected

    def table(self, name="train.tsv"):
        return [line.split("\t") for line in (self.folder / name).read_text().splitlines()]

    def train(self, name="train.tsv", **settings):
        return logreg_cli.train(self.folder / name, **settings)

    def fit(self, name="train.tsv", **settings):
        """The unpenalised model, held to every expected value that cases have in common."""
        model = self.train(name, **({} if "config" in settings else {"l2": 0}), **settings)
        assert model.training.train["log_loss"] == approx(self["unpenalized_mean_log_loss"])
        if "unpenalized_coefficients" in self:
            assert model.coefficients == close(self["unpenalized_coefficients"])
        if "rows" in self:
            assert model.fit.rows == self["rows"]
        if "positive_class" in self:
            assert model.positive_class == self["positive_class"]
        if "probability_by_level" in self:
            ((column, level),) = logreg_cli.inspect(model)["reference_levels"].items()
            assert level == self["reference_level"]
            shares = self["probability_by_level"]
            assert model.predict_proba({column: list(shares)})[:, 1] == approx([*shares.values()])
        if "new_probabilities" in self:
            pairs = zip(model.predict_proba(self.new)[:, 1], self["new_probabilities"], strict=True)
            assert all(wanted is None or found == approx(wanted) for found, wanted in pairs)
        return model


def close(weights):
    return {term: approx(w, rel=1e-6, abs=0 if w else 1e-9) for term, w in weights.items()}


def std_errors(model):
    return {term["term"]: term["std_error"] for term in logreg_cli.inspect(model)["terms"]}


def check(function):
    CHECKS[function.__name__.replace("_", "-")] = function
    return function


@pytest.mark.parametrize("name", sorted(path.name for path in CASES.iterdir()))
def test_case(name, logreg):
    case = Case(name, logreg)
    CHECKS[name](case)
    assert not case.unchecked


@check
def oversampled_duplicates(case):
    (note,) = logreg_cli.multitest(case.folder / "train.csv", runs=1)["warnings"]
    copies = case["rows"] - case["distinct_rows"] + 16  # and the 16 rows that were copied
    assert note.startswith(f"{copies} of {case['rows']} test rows are exact copies")
    apart = float(note.split("the AUC is ")[1][:6])
    assert apart == approx(case["grouped_folds_auc"], abs=0.05)  # the folds are other ones
    clean = logreg_cli.multitest(case.folder / "clean.tsv", runs=1)
    assert "copies" not in str(clean["warnings"])


@check
def adult_test_dots(case):
    model = case.fit("adult.data", test=case.folder / "adult.test")
    assert model.training.test["rows"] == case["test_rows"]
    assert model.training.test["log_loss"] == approx(case["test_log_loss"])
    assert "120 labels without the dot" in notes(model)


@check
def auc_ties(case):
    model, (wins, pairs) = case.fit(), map(int, case["auc_fraction"].split("/"))
    for metrics in (model.training.train, model.evaluate(case.new)):
        assert [metrics["auc"]] * 2 == approx([case["auc"], wins / pairs])
        assert metrics["average_precision"] == approx(case["average_precision"])


@check
def case_matters(case):
    for column, levels in case["levels"].items():
        model = case.train(f"{column}.csv")
        assert levels_of(model, column) == levels
        assert model.training.train["auc"] == approx(case["auc"][column], abs=0.005)


@check
def category_named_na(case):
    case.fit()
    assert "region=(missing)" in case.train(na="NA").coefficients


@check
def class_missing_from_fold(case):
    model = case.fit()
    sizes = map(sum, model.training.train["confusion"])
    assert dict(zip(model.classes, sizes, strict=True)) == case["class_counts"]
    bus = model.coefficients["bus"]
    for name, weights in case["coefficients_relative_to_bus"].items():
        relative = {term: w - bus[term] for term, w in model.coefficients[name].items()}
        assert relative == approx(weights, abs=1e-4)
    metrics = model.evaluate(case.new)
    assert metrics["log_loss"] == approx(case["new_mean_log_loss"])
    assert (metrics["accuracy"], metrics["auc"]) == (case["new_accuracy"], case["new_auc"])
    try:
        said = " ".join(logreg_cli.multitest(case.folder / "train.tsv", runs=1)["warnings"])
    except DataError as error:
        said = str(error)
    assert "'tram'" in said


@check
def class_weight_penalty(case):
    data, rate = case.folder / "train.tsv", case["positive_rate"]
    assert case.fit().predict_proba(data)[:, 1].mean() == approx(rate)
    model = case.train(class_weight="0=1,1=4")
    assert case.train(class_weight="0=100,1=400").coefficients == approx(model.coefficients)
    weights = [4 if row[-1] == "1" else 1 for row in case.table()[1:]]
    mean = np.average(model.predict_proba(data)[:, 1], weights=weights)
    assert mean == approx(4 * rate / (1 + 3 * rate))


@check
def collinear_columns(case):
    model = case.fit()
    assert all(f"'{name}'" in notes(model) for name in case["dependent_columns"])
    assert model.coefficients == close(case["coefficients_if_total_dropped"] | {"total": 0})
    assert std_errors(model) == approx(case["standard_errors_if_total_dropped"] | {"total": None})
    assert len(model.coefficients) - len(model.fit.aliased) == case["rank_with_intercept"]


@check
def column_order(case):
    with pytest.raises(DataError, match="no column 'flow'"):
        case.fit().predict(case.folder / "new-missing-column.tsv")


@check
def common_ids(case):
    model = case.train("train.csv", holdout=0.2)
    common = pd.read_csv(case.folder / "train.csv").device.value_counts()[: case["common_levels"]]
    assert levels_of(model, "device") == ["(rare)", *sorted(common.index)]
    assert model.training.test["auc"] == approx(case["test_auc"], abs=0.02)


@check
def complete_separation(case):
    assert (case["separation"], case["finite_unpenalized_fit"]) == ("complete", False)
    with pytest.raises(FitError, match="separat") as caught:
        case.train(l2=0)
    assert all(word in str(caught.value) for word in ("'demand'", "'stock'", "--l2"))
    assert case.train().fit.converged
    loss = case.train(l2=1e-9).training.train["log_loss"]
    assert loss == approx(case["infimum_mean_log_loss"], abs=1e-6)


@check
def constant_column(case):
    assert logreg_cli.inspect(case.fit())["left_out"] == {"rate": "constant", "spare": "constant"}


@check
def extreme_scales(case):
    assert std_errors(case.fit()) == close(case["standard_errors"])


@check
def far_row_overflow(case):
    model = case.fit()
    assert case["separation"] == "none" and "separat" not in notes(model)
    expected = np.exp(-np.logaddexp(0, -np.array(case["new_scores"])))
    assert model.predict_proba(case.new)[:, 1] == approx(expected, rel=1e-5, abs=1e-300)
    assert model.evaluate(case.new)["log_loss"] == approx(case["new_mean_log_loss"])


@check
def firth_wald_interval(case):
    result = logreg_cli.inspect(case.train("train.csv", firth=True))
    exposed, (test,) = result["terms"][1], result["tests"]
    assert (result["intervals"], exposed["odds_ratio"]) == ("profile", approx(case["odds_ratio"]))
    ends = [exposed["odds_ratio_ci_low"], exposed["odds_ratio_ci_high"]]
    assert ends == approx(case["profile_interval"], rel=1e-6)
    assert [exposed["p_value"], test["p_value"]] == approx([case["p_value"]] * 2, rel=1e-6)


@check
def formula_id(case):
    case.train("train.csv", id="id").save("model.json")
    done = case.logreg("predict", "model.json", case.folder / "train.csv")
    assert [line.split("\t")[0] for line in done.stdout.splitlines()[1:]] == case["ids"]
    assert "formulas" in done.stderr


@check
def ignored_column_sets_decimal(case):
    with pytest.raises(DataError, match=f"{case['ambiguous_cell']}.*--no-decimal-comma"):
        case.train(ignore="choices")
    clean = case.train("clean.tsv", ignore="choices").coefficients
    assert case.train(ignore="choices", decimal_comma=False).coefficients == approx(clean)


@check
def label_first_no_header(case):
    said = notes(case.train("heart.train"))
    assert "column 7, was taken as the label" in said and "--target 1" in said
    case.fit("heart.train", target="1")


@check
def label_spellings(case):
    model = case.fit()
    assert model.classes == case["classes"]
    assert sum(model.training.train["confusion"][1]) == case["positive_rows"]
    assert model.evaluate(case.new)["accuracy"] == case["new_accuracy"]
    words = case.train("train-words.tsv", l2=0)
    assert words.coefficients == approx(model.coefficients) and "Merged the labels" in notes(words)


@check
def percent_and_currency(case):
    case.fit("loans.csv")


@check
def positive_class(case):
    for name in ("train.tsv", "train-reordered.tsv"):
        assert set(case.fit(name).predict(case.folder / name)) == {"TRUE", "FALSE"}


@check
def quasi_separation(case):
    assert (case["separation"], case["finite_unpenalized_fit"]) == ("quasi-complete", False)
    ((name, limit),) = case["infinite_coefficients"].items()
    with pytest.raises(FitError, match=f"'{name}'") as caught:
        case.train(l2=0)
    assert "'load'" not in str(caught.value)
    model = case.train(l2=1e-9)
    weights = model.coefficients
    assert weights.pop(name) * np.sign(float(limit)) > 15
    assert weights == approx(case["limit_coefficients"], abs=1e-6)
    assert model.training.train["log_loss"] == approx(case["infimum_mean_log_loss"])


@check
def repeated_person(case):
    done = case.logreg("train", case.folder / "people.csv", "-o", "model.json")
    assert "example.org" not in done.stdout + done.stderr + Path("model.json").read_text()
    assert "--group" in done.stderr
    metrics = case.train("noise.csv", holdout=0.2).training.test
    assert metrics["auc_ci"][0] < case["noise_test_auc"] < metrics["auc_ci"][1]


@check
def stata_dot_missing(case):
    case.fit("mostly.csv")


@check
def stray_quotes(case):
    for name in ("train.tsv", "train-quoted.tsv"):
        model = case.fit(name, ignore=case["ignore_columns"])
        assert len(model.predict(case.new)) == case["new_rows"]


@check
def thousands_at_predict(case):
    model = case.train("train.csv")
    for name in ("new.csv", "new-clean.csv"):
        found = model.predict_proba(case.folder / name)[0, 1]
        assert found == approx(case["new_probability"], abs=0.001)
    shards = [case.folder / "train.csv", case.folder / "shard.csv"]
    whole = pd.concat(pd.read_csv(path, sep=";", decimal=",", thousands=".") for path in shards)
    assert logreg_cli.train(shards).coefficients == approx(logreg_cli.train(whole).coefficients)


@check
def threshold_half(case):
    case.fit()
    model, data = case.train("train-no-signal.tsv", l2=0), case.folder / "train-no-signal.tsv"
    assert set(model.predict_proba(data).flat) == {case["no_signal_probability"]}
    assert set(model.predict(data)) == {"0"}
    metrics = model.evaluate(data)
    assert (metrics["recall"], metrics["confusion"]) == (case["no_signal_recall"], [[4, 0], [4, 0]])


@check
def titre(case):
    model = case.train("train.csv")
    assert levels_of(model, "titre") == case["levels"]
    assert model.training.train["auc"] == approx(case["auc"], abs=0.005)


@check
def trailing_tabs(case):
    with pytest.raises(DataError, match=f"line {case['short_line_in_new']}: "):
        case.fit().predict(case.new)


@check
def unseen_category(case):
    model, shares = case.fit(), case["probability_by_level"]
    average = np.mean([np.log(shares[row[0]] / (1 - shares[row[0]])) for row in case.table()[1:]])
    with pytest.warns(LogregWarning, match="1 row with an unseen level .'sea'"):
        assert model.predict_proba(case.new)[1, 1] == approx(1 / (1 + np.exp(-average)))
    with pytest.raises(DataError, match=r"line 3, column 'route'.*'sea'"):
        model.predict(case.new, strict=True)


@check
def week_number(case):
    model = case.train("train.csv")
    assert model.coefficients == approx(case.train("shuffled.csv").coefficients)
    assert model.training.train["auc"] == approx(case["auc"], abs=0.005)


@check
def yaml_scalars(case):
    case.fit(config=case.folder / "config.yaml").save("from-config.json")
    case.train(**case["config_as_meant"]).save("from-flags.json")
    assert Path("from-config.json").read_text() == Path("from-flags.json").read_text()


@check
def zeros_mean_missing(case):
    case.fit("clinic.csv", na="sugar=0,mass=0")
