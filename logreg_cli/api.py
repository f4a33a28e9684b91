"""The Python interface. Settings are the command's flags as keywords: `l2=0`, `scale=False`."""

from typing import Any

from logreg_cli.inference.summary import inspect
from logreg_cli.jobs.multitest import run_multitest
from logreg_cli.jobs.train import run_training
from logreg_cli.model.file import read_model
from logreg_cli.model.model import Model
from logreg_cli.options.keywords import python_job, warn, with_labels
from logreg_cli.runtime.output import FilePath

__all__ = ["Model", "inspect", "load", "multitest", "train"]


def train(
    data: Any = None,
    labels: Any = None,
    *,
    config: FilePath | None = None,
    resume: Model | FilePath | None = None,
    **settings: Any,
) -> Model:
    """Fit a model to a path, a list of paths, a bundled name, a data frame or an array.

    The label is the last column, unless `target` names another or `labels` holds it.
    """
    earlier = resume if resume is None or isinstance(resume, Model) else load(resume)
    table = with_labels(data, labels, earlier.schema if earlier else None, settings)
    model = run_training(python_job("train", table, config, settings), earlier)
    warn(model.training.warnings if model.training else [])
    return model


def load(path: FilePath) -> Model:
    return Model(read_model(path))


def multitest(
    data: Any = None, labels: Any = None, *, config: FilePath | None = None, **settings: Any
) -> dict[str, Any]:
    """Repeated validation, keyed as in `logreg multitest --format json`."""
    table = with_labels(data, labels, None, settings)
    result = run_multitest(python_job("multitest", table, config, settings))
    warn(result["warnings"])
    return result
