"""Two models on the same rows."""

from dataclasses import replace

from logreg_cli.errors import DataError, quote
from logreg_cli.metrics.measures import METRICS, Evaluation
from logreg_cli.model.model import Model
from logreg_cli.options.config import Job
from logreg_cli.readers.sources import open_files


def compare(model: Model, baseline: Model, job: Job, strict: bool) -> Evaluation:
    """The model's evaluation, with the baseline's metrics under the key `baseline`."""
    new, old = model.schema.labels, baseline.schema.labels
    if (new.positive is None) != (old.positive is None) or (
        new.positive and old.code(new.positive) != 1
    ):
        raise DataError(
            f"The baseline predicts {quote(old.positive or old.classes)} and the model "
            f"{quote(new.positive or new.classes)}, so their metrics cannot be compared."
        )
    job = replace(job, data=open_files(job.data, job.settings))
    result = model.run_evaluation(job, strict)
    # The rows must count the same for both, whatever the baseline was trained with.
    columns = replace(baseline.schema.columns, weight=model.schema.columns.weight)
    schema = replace(baseline.schema, columns=columns)
    earlier = Model(replace(baseline.saved, schema=schema)).run_evaluation(job, strict=False)
    if earlier["rows"] != result["rows"]:
        raise DataError(
            "The baseline reads other labels than the model. Compare models of one label."
        )
    result["baseline"] = {name: earlier[name] for name in METRICS}
    result["warnings"] += [
        f"Baseline: {w}" for w in earlier["warnings"] if w not in result["warnings"]
    ]
    return result
