"""Figures in a model file that no fit gives, and that later arithmetic would overflow on."""

import json
from pathlib import Path

import pytest

from logreg_cli import DataError, load, train


@pytest.mark.parametrize(
    ("field", "value"), [("std_errors", 1e308), ("importance", 1e308), ("importance", -1.0)]
)
def test_an_impossible_figure_is_damage(field, value):
    train("testSet", l2=0, terms="x1*x2").save("m.json")
    document = json.loads(Path("m.json").read_text())
    fit = document["fit"]
    figures = fit[field]["1"] if field == "std_errors" else fit.setdefault(field, {})
    figures["x1"] = value
    Path("m.json").write_text(json.dumps(document))
    with pytest.raises(DataError, match=r"damaged .* the (standard errors|importance)"):
        load("m.json")
