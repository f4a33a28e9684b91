"""Configs: what wins, where paths lead, and how a mistake is reported."""

from pathlib import Path

import pytest
from tables import assert_fits, text, write

import logreg_cli
from logreg_cli.options.config import bundled_names, read_config, resolve


def job(config, command="train", data="table.txt", **flags):
    return resolve(command, data, write(config, "c.yaml"), flags)


def test_flags_beat_the_config_which_beats_the_data_sets_own():
    assert resolve("multitest", "horseColic", None, {}).settings.iters == 500
    settings = job("iters: 7\nl2: 3", "multitest", "horseColic", l2=5).settings
    assert (settings.solver, settings.iters, settings.l2, settings.runs) == ("sgd1", 7, 5, 10)


def test_a_section_applies_to_its_command_alone():
    config = "multitest:\n  l2: 2\nl2: 1\nplot-boundary:\n  na: x\n"
    assert (job(config).given, job(config, "multitest").given) == ({"l2": 1}, {"l2": 2})


def test_one_way_of_holding_out_rows_replaces_another():
    assert job("test: other.tsv", holdout=0.2).given == {"holdout": 0.2}


def test_paths_are_relative_to_the_config():
    Path("project/configs").mkdir(parents=True)
    write(text(), "project/table.tsv")
    write("data: ../table.tsv\ntest: ../table.tsv\n", "project/configs/c.yaml")
    model = logreg_cli.train(config="project/configs/c.yaml")
    assert_fits(model)
    assert model.training.test["rows"] == 60


def test_data_comes_from_the_command_then_the_config_then_the_default():
    assert job("data: [a, b]").data == ["table.txt"]
    assert job("data: [a, b]", data=None).data == ["a", "b"]
    assert job("", data=None).name == "horseColic"


def test_a_bundled_name_means_its_test_file_when_scoring():
    assert Path(resolve("evaluate", "horseColic", None, {}).data[0]).name == "horseColicTest.txt"


@pytest.mark.parametrize("name", bundled_names())
def test_bundled_configs_name_files_that_exist(name):
    config = read_config(name, "train")
    paths = [*config.get("data", []), *filter(None, [config.get("test")])]
    assert config and all(Path(path).is_file() for path in paths)


@pytest.mark.parametrize(
    ("line", "given"),
    [
        ("tol: 1e-8", {"tol": 1e-8}),
        ("iters: 010", {"iters": 10}),
        ("iters: 1e3", {"iters": 1000}),
        ("positive: no", {"positive": "no"}),
        ("positive: 1.10", {"positive": "1.10"}),
        ("target: 2024-01-01", {"target": "2024-01-01"}),
        ("na: [null, ~, '', 12:30]", {"na": ("null", "~", "", "12:30")}),
        ("scale: Off", {"scale": False}),
        ("class-weight: {no: 1, yes: 4}", {"class_weight": {"no": 1, "yes": 4}}),
        ("class_weight: no=1,yes=4", {"class_weight": {"no": 1, "yes": 4}}),
        ("threshold: Recall = .80", {"threshold": "recall=0.8"}),
        ("threshold: {cost: 4}", {"threshold": "cost=4"}),
        ("delimiter: \\t", {"delimiter": "\t"}),
        ("memory: 2 GiB", {"memory": 2 << 30}),
        ("\ufeffl2: AUTO  # tuned\r\n", {"l2": "auto"}),
    ],
)
def test_a_value_is_read_as_its_setting_needs(line, given):
    assert job(line).given == given


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sovler: gd", "'sovler' is not a setting. Did you mean 'solver'?"),
        ("trian:\n  l2: 1", "'trian' is not a setting"),
        ("multitest: {run: 3}", "'run' is not a setting"),
        ("seed: 2", "'seed' is set twice"),
        ("l2: -1", "l2 is '-1', but must be a number of at least 0"),
        ("l2: nan", "l2 is 'nan'"),
        ("l2: [1, 2]", "a single value"),
        ("iters: 2.5", "a whole number"),
        ("scale: maybe", "true or false"),
        ("holdout: 20%", "such as 0.2"),
        ("threshold: recall=80", "a share such as recall=0.8"),
        ("threshold: cost=0", "a cost above 0"),
        ("threshold: {recall: 0.8, precision: 0.5}", "a share such as"),
        ("encoding: rot13", "a text encoding"),
        ("target:", "'target' has no value"),
        ("data: {a: b}", "data takes no entries"),
        ("ignore: {a: b}", "ignore takes no entries"),
        ("na: &loop [*loop]", "a single value"),
        ("na: ?", "not valid YAML"),
        ("\tl2: 1", "not valid YAML"),
        ("train: fast", "'setting: value'"),
    ],
)
def test_a_mistake_is_named_with_its_line(line, message):
    with pytest.raises(logreg_cli.UsageError, match=r"^c\.yaml, line 2: ") as caught:
        job("seed: 1\n" + line)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-c", "absent.yaml"], "Cannot read the config absent.yaml"),
        (["-c", "c.yaml"], "Save it as UTF-8"),
        (["book-gd"], "Pass it as -c book-gd"),
    ],
)
def test_an_unusable_config_exits_2(logreg, arguments, message):
    write("target: é".encode("cp1252"), "c.yaml")
    assert message in logreg("train", *arguments, code=2).stderr
