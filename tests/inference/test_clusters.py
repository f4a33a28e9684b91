"""What else must follow from clustered errors."""

import numpy as np
import pytest
from planted import columns, labelled
from scipy.special import logit

from logreg_cli import inspect, train
from logreg_cli.inference.bands import uncertainty_of
from logreg_cli.metrics.evaluation import Z_95


def families():
    """Ten copies of each row."""
    frame = labelled(columns(200), 0).assign(family=range(200))
    return frame.loc[frame.index.repeat(10)]


def test_the_bands_of_a_plot_are_clustered_too():
    frame = families()
    model = train(frame, target="y", features="a", l2=0, group="family")
    ends = logit(model.predict_interval({"a": [2.0]})[0, 1])
    values = np.array([[1], [2 - frame.a.mean()]])
    (error,) = uncertainty_of(model.saved).errors(np.arange(2), values)
    assert Z_95 * error == pytest.approx(np.diff(ends) / 2)


def test_a_level_within_one_group_is_named():
    frame = families().assign(site="north")
    frame.loc[0, "site"], frame.loc[0, "y"] = "south", np.arange(10) % 2
    frame.loc[[1, 2, 3, 4, 5, 6, 7], "site"] = "west"
    (note,) = inspect(train(frame, target="y", l2=0, group="family"))["warnings"]
    assert note.startswith("The rows of 'site=south' lie in one group")
