"""An analysis with the training rows at hand, and ways to pick its figures."""

import numpy as np

from logreg_cli.jobs.inspect import run_inspection
from logreg_cli.jobs.predict import PredictionRun
from logreg_cli.options.keywords import python_job


def inspect_rows(model, data, margins=False, **settings):
    return run_inspection(model.saved, python_job("plot-boundary", data, None, settings), margins)


def predict_interval(model, data):
    job = python_job("predict", data, None, {})
    run = PredictionRun(model.saved, job, False, 0, lambda part: part.intervals, interval=True)
    return np.concatenate(list(run), axis=2).transpose(2, 0, 1)


def by_term(entries, key):
    return {entry["term"]: entry[key] for entry in entries}


def figures(entries, key):
    return np.array([entry[key] for entry in entries])
