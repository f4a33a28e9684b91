"""What `evaluate` can say of rows with no label: how far they have drifted."""

from operator import attrgetter

from logreg_cli.frozen import replace
from logreg_cli.jobs.drift import LEAST_ROWS, NO_PROFILE, DriftReport, drift_metrics
from logreg_cli.jobs.new_data import NewData, open_new
from logreg_cli.model.model import FittedModel
from logreg_cli.options.config import Job
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.workspace import Workspace, open_workspace


def run_monitoring(model: FittedModel, job: Job, strict: bool = False) -> DriftReport:
    with open_workspace(job.settings) as workspace:
        data = _open(model, job, workspace)
        blocks, notes = data.read(strict)
        oddities = replace(blocks.sum(attrgetter("oddities")), unlabelled=0)
    notes += data.remarks(oddities, model.fit.rows, strict)
    notes += unmeasured(model, oddities.rows, job.settings)
    return {"rows": oddities.rows, **drift_metrics(data.drift(oddities)), "warnings": notes}


def unmeasured(model: FittedModel, rows: int, settings: Settings) -> list[str]:
    """What a gate on drift does not cover."""
    if (profile := model.schema.profile) is None:
        return [NO_PROFILE]
    if rows < LEAST_ROWS and not profile.frequencies:
        return [
            f"Fewer than {LEAST_ROWS} rows are too few to show drift, so it counts as 0. "
            "--strict refuses single values that lie far out."
        ]
    if settings.by:
        return ["Drift is of all rows together, as a segment differs from training by nature."]
    return []


def has_labels(model: FittedModel, job: Job) -> bool:
    """The job's tables must come from `open_files`, as they will be read again."""
    with open_workspace(replace(job.settings, cluster=None)) as workspace:
        data = _open(model, job, workspace)
        if data.names.position(model.schema.labels.column) is None:
            return False
        return any(map(len, data.read()[0].map(attrgetter("rows"))))


def _open(model: FittedModel, job: Job, workspace: Workspace) -> NewData:
    schema, settings = model.schema, job.settings
    if settings.weight == schema.columns.weight:  # from training's config: new rows may lack it
        settings = replace(settings, weight=None, weight_kind=None)
    return open_new(job.data, schema, settings, workspace, labelled=True, needs_label=False)
