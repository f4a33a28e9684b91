from pathlib import Path

import numpy as np
import pytest
from drawn import saved, table

import logreg_cli
from logreg_cli.metrics.gates import OF_EVALUATE, parse_gates
from logreg_cli.metrics.measures import METRICS

NEW = {"auc": 0.79, "log_loss": 0.5, "f1": None}
OLD = {"auc": 0.8, "log_loss": 0.45, "f1": 0.5}


@pytest.mark.parametrize(
    ("text", "passed"),
    [
        ("auc>=0.79", True),
        ("auc>0.79", False),
        (" AUC >= .7 ", True),
        ("log-loss<=0.5", True),
        ("log_loss<0.5", False),
        ("f1>=0", False),
    ],
)
def test_require(text, passed):
    assert parse_gates([text])[0].check(NEW)["passed"] is passed


@pytest.mark.parametrize(
    ("text", "worse", "better"),
    [
        ("auc=0.01", True, True),
        ("auc=0.009", False, True),
        ("log_loss=0.05", True, True),
        ("log_loss=0.04", False, True),
        ("f1=1", False, False),
    ],
)
def test_a_drop_is_a_change_for_the_worse(text, worse, better):
    (gate,) = parse_gates([], [text])
    assert (gate.check(NEW, OLD)["passed"], gate.check(OLD, NEW)["passed"]) == (worse, better)


def test_calibration_drops_on_either_side_of_its_ideal():
    (gate,) = parse_gates([], ["calibration_slope=0.1"])
    drops = [gate.check({gate.metric: new}, {gate.metric: 0.9})["value"] for new in (0.7, 1, 1.3)]
    assert drops == pytest.approx([0.2, -0.1, 0.2])


def test_a_figure_that_is_no_metric_can_only_be_required():
    (gate,) = parse_gates(["auc_p_value<0.05"], others=OF_EVALUATE)
    assert gate.check({"auc_p_value": 0.01})["passed"]
    with pytest.raises(logreg_cli.UsageError, match="is not a metric"):
        parse_gates([], ["auc_p_value=0.05"], OF_EVALUATE)


@pytest.mark.parametrize(
    ("require", "max_drop", "message"),
    [
        (["roc_auc>=0.8"], [], "Did you mean 'auc'"),
        (["auc"], [], "in quotes"),
        (["auc>=nan"], [], "must look like"),
        ([], ["auc>0.1"], "must look like"),
        (["error_rate<=20"], [], "can never fail"),
        ([], ["accuracy=5"], "can never fail"),
    ],
)
def test_a_gate_that_makes_no_sense_is_a_usage_error(require, max_drop, message):
    with pytest.raises(logreg_cli.UsageError, match=message):
        parse_gates(require, max_drop)


def test_a_failed_gate_exits_1_and_still_reports(logreg):
    logreg_cli.train("horseColic").save("model.json")
    gates = ("--require", "auc>=0.5", "--require", "error_rate<0.1")
    for command in (["evaluate", "model.json"], ["multitest", "--runs", "1"]):
        result = logreg.json(*command, "horseColic", *gates, code=1)
        assert [gate["passed"] for gate in result["gates"]] == [True, False]


def test_both_models_are_scored_on_the_same_piped_rows(logreg):
    rows = "x\ty\n" + "".join(f"{x}\t{y}\n" for x, y in enumerate([0, 0, 1, 0, 1, 1]))
    Path("right.tsv").write_text(rows)
    Path("wrong.tsv").write_text("x\ty\n0\t1\n1\t1\n2\t0\n3\t0\n")
    for name in ("right", "wrong"):
        logreg_cli.train(f"{name}.tsv").save(name)
    gate = ("--baseline", "right", "--max-drop", "auc=0.1")
    result = logreg.json("evaluate", "wrong", *gate, stdin=rows, code=1)
    assert (result["auc"], result["baseline"]["auc"]) == pytest.approx((1 / 9, 8 / 9))


def test_models_of_different_classes_are_not_compared(logreg):
    logreg_cli.train("testSet").save("one")
    logreg_cli.train("testSet", positive="0").save("zero")
    done = logreg("evaluate", "one", "testSet", "--baseline", "zero", code=3)
    assert "cannot be compared" in done.stderr


def loans(words):
    frame = table(600)
    frame = frame[(frame.y == 1) | (frame.index % 4 == 0)]
    return saved(frame.assign(y=np.array(words)[frame.y]))


def test_a_gate_on_the_usual_class_needs_positive(logreg):
    path = loans(["bad", "good"])
    logreg_cli.train(path).save("m")
    for command in (["evaluate", "m", path], ["multitest", path, "--runs", 1]):
        done = logreg(*command, "--require", "recall>=0.9", code=2)
        assert "--positive 'bad'" in done.stderr
        logreg(*command, "--require", "recall>=0.9", "--positive", "bad", code=1)
    logreg("evaluate", "m", path, "--require", "recall>=0.9,auc>=0.5", "--positive", "good")
    with pytest.raises(logreg_cli.UsageError, match="--threshold f1 would be about 'good'"):
        logreg_cli.train(path, threshold="f1")


@pytest.mark.parametrize(
    ("words", "given"), [(["no", "yes"], {}), (["bad", "good"], {"positive": "good"})]
)
def test_a_gate_needs_no_positive_where_the_event_is_clear(logreg, words, given):
    logreg_cli.train(path := loans(words), **given).save("m")
    assert logreg.json("evaluate", "m", path, "--require", "recall>=0.9")["gates"][0]["passed"]


def test_evaluating_for_the_other_class_is_as_training_for_it():
    path = loans(["bad", "good"])
    turned = logreg_cli.train(path).evaluate(path, positive="bad", threshold=0.3)
    expected = logreg_cli.train(path, positive="bad").evaluate(path, threshold=0.3)
    assert {name: turned[name] for name in METRICS} == pytest.approx(
        {n: expected[n] for n in METRICS}
    )
    assert (turned["confusion"], turned["positive_class"]) == (expected["confusion"], "bad")
