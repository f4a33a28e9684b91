"""Reading a model's own training rows again."""

from functools import partial
from operator import attrgetter

from logreg_cli.errors import DataError, UsageError, count
from logreg_cli.frozen import replace
from logreg_cli.jobs.loading import load_task
from logreg_cli.jobs.new_data import open_new
from logreg_cli.jobs.preparation import Learned, complete_rows, take_census
from logreg_cli.model.model import FittedModel
from logreg_cli.options.config import Job
from logreg_cli.options.settings import LAYOUT, RESOURCES, Settings, convert, in_topics
from logreg_cli.runtime.dataset import Dataset
from logreg_cli.runtime.workspace import Workspace
from logreg_cli.table.kinds import CATEGORY
from logreg_cli.table.rows import Rows
from logreg_cli.table.splits import holdout
from logreg_cli.table.weights import SAMPLING, with_mean_one

_ROUNDING = 1e-10


def training_settings(model: FittedModel, job: Job) -> Settings:
    """The model's own, with the job's for how and where the rows are read."""
    reading = {name: job.given[name] for name in in_topics(LAYOUT, RESOURCES) if name in job.given}
    try:
        saved = {name: convert(name, value) for name, value in model.settings.items()}
        settings = Settings(**saved | reading)
    except UsageError as error:
        raise DataError(f"The model's settings are damaged: {error}") from None
    return replace(settings, l2=model.fit.l2, l1=model.fit.l1, solver="auto")


def read_training_rows(
    model: FittedModel, job: Job, settings: Settings, workspace: Workspace
) -> Learned:
    """Those that the fit used, in the same weights. Only their number has been checked."""
    schema = model.schema
    read = _not_held_out if settings.holdout else _all_rows
    rows = read(model, job, settings, workspace)
    if settings.imputation == "drop":
        rows = rows.view(partial(complete_rows, schema))
    if schema.columns.weight_kind == SAMPLING:
        rows = with_mean_one(rows)
    census = take_census(rows, schema)
    found, wanted = float(census.class_totals.sum()), model.fit.total_weight
    if abs(found - wanted) > _ROUNDING * wanted:
        sizes = f"{count(round(found), 'row')} to fit, and the model had {round(wanted):,}"
        raise other_rows(job, f"it has {sizes}")
    return Learned(rows, schema, census)


def check_likelihood(model: FittedModel, job: Job, loss: float) -> None:
    """The likelihood changes with any label or value that matters, and not with their order."""
    wanted = model.fit.log_likelihood
    if not abs(loss + wanted) <= 1e-7 + _ROUNDING * abs(wanted):
        raise other_rows(job, f"its log-likelihood is {-loss:.12g}, and the model's {wanted:.12g}")


def other_rows(job: Job, evidence: str) -> DataError:
    name = job.data[0] if isinstance(job.data[0], str) and job.data[0] != "-" else "The data"
    return DataError(
        f"{name} is not the table that the model was trained on: {evidence}. Give the training "
        "table, whole and unchanged. For other rows, use evaluate."
    )


def _all_rows(
    model: FittedModel, job: Job, settings: Settings, workspace: Workspace
) -> Dataset[Rows]:
    groups = [model.fit.clusters.column] if model.fit.clusters else []
    settings = replace(settings, weight=None)  # the schema names its column
    data = open_new(job.data, model.schema, settings, workspace, labelled=True, optional=groups)
    data.names.positions(groups)
    plan = replace(data.plan, texts=tuple(dict.fromkeys([*data.plan.texts, *groups])))
    return replace(data, plan=plan).read()[0].view(attrgetter("rows")).keep()


def _not_held_out(
    model: FittedModel, job: Job, settings: Settings, workspace: Workspace
) -> Dataset[Rows]:
    """The table is loaded just as in training, which the split depends on."""
    schema, tokens = model.schema, model.schema.columns.na
    na = [*tokens.everywhere, *(f"{c}={t}" for c, own in tokens.by_column.items() for t in own)]
    table = load_task(job.data, replace(settings, na=(*na, *settings.na)), workspace).table
    alike = (
        table.labels.modelled == schema.labels.modelled
        and set(schema.plan.numbers) <= table.notations.keys()
        and set(schema.plan.features) <= table.kind_of.keys() - table.columns.left_out.keys()
        and all(table.kind_of[name] == CATEGORY for name in schema.plan.texts)
    )
    if not alike:
        raise other_rows(job, "it has other columns or classes")
    assert settings.holdout
    return holdout(table, settings.holdout, settings.seed)[0].rows
