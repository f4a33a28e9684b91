"""What `evaluate` can say of rows with no label: how far they have drifted."""

from operator import attrgetter

from logreg_cli.frozen import replace
from logreg_cli.jobs.drift import NO_PROFILE, DriftReport, drift_metrics
from logreg_cli.jobs.new_data import NewData, open_new
from logreg_cli.model.model import FittedModel
from logreg_cli.options.config import Job
from logreg_cli.runtime.workspace import Workspace, open_workspace


def run_monitoring(model: FittedModel, job: Job, strict: bool = False) -> DriftReport:
    with open_workspace(job.settings) as workspace:
        data = _open(model, job, workspace)
        blocks, notes = data.read(strict)
        oddities = replace(blocks.sum(attrgetter("oddities")), unlabelled=0)
    notes += data.remarks(oddities, model.fit.rows, strict)
    notes += [] if model.schema.profile else [NO_PROFILE]
    return {"rows": oddities.rows, **drift_metrics(data.drift(oddities)), "warnings": notes}


def has_labels(model: FittedModel, job: Job) -> bool:
    """The job's tables must come from `open_files`, as they will be read again."""
    with open_workspace(replace(job.settings, cluster=None)) as workspace:
        data = _open(model, job, workspace)
        if data.names.position(model.schema.labels.column) is None:
            return False
        return any(map(len, data.read()[0].map(attrgetter("rows"))))


def _open(model: FittedModel, job: Job, workspace: Workspace) -> NewData:
    schema, settings = model.schema, job.settings
    return open_new(job.data, schema, settings, workspace, labelled=True, needs_label=False)
