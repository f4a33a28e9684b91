"""From the tables that a user names to a task: which columns are read, and as which terms."""

from collections.abc import Sequence
from typing import Any

from logreg_cli.frozen import replace
from logreg_cli.jobs.preparation import Task, refuse_unusable_features
from logreg_cli.options.settings import Settings
from logreg_cli.runtime.workspace import Workspace
from logreg_cli.table import kinds
from logreg_cli.table.levels import MANY, RARE
from logreg_cli.table.loader import Table, load_table
from logreg_cli.table.roles import Roles, open_table
from logreg_cli.terms.formula import Formula, is_curve, make_formula, needs_of, parse_terms
from logreg_cli.terms.learning import NoUsableColumns, learn_schema
from logreg_cli.terms.syntax import Factors, parse, written

# What `auto` may make of the dates and texts that are otherwise left out.
_PARTS = {kinds.DATE: ("days", "month", "weekday", "hour"), kinds.FREE_TEXT: ("words",)}


def load_task(
    tables: Sequence[Any], settings: Settings, workspace: Workspace, cross_validates: bool = False
) -> Task:
    parsed, roles = parse_terms(settings), open_table(tables, settings)

    def loaded(terms: list[Factors]) -> Task:
        table = load_table(roles, needs_of(terms, roles), settings, workspace)
        formula = make_formula(terms, table, settings)
        return Task(table, formula, _chooses(formula, settings))

    if not parsed and _is_all_prose(roles):  # spares a reading that would find just that
        return loaded(_words_of(roles.features))
    task = loaded(parsed)
    asked, unused = task.formula, task.table.columns.left_out
    texts = _texts_to_use(task, settings)
    spare = {n: why for n, why in unused.items() if asked.auto and why in _PARTS and n not in texts}
    splits = cross_validates or settings.holdout or settings.tunes or task.chooses
    people = None
    if splits and not (roles.group or roles.order_by):
        from logreg_cli.table.people import repeated_people

        people = repeated_people(task.table, settings, workspace)
        roles = replace(roles, group=people)
    if texts or spare or people:
        del task
        task = loaded(parsed + _words_of(texts) + _parts_of(spare))
    if spare:
        task = Task(task.table, _with_optional(task.formula, spare), chooses=True)
    refuse_unusable_features(task.table, task.table.columns.left_out)
    return replace(task, people=people)


def _chooses(formula: Formula, settings: Settings) -> bool:
    if formula.auto and (formula.plain or not all(term.bags for term in formula.terms)):
        return True  # words alone have one penalty, which is tuned on all of them
    has_curves = any(is_curve(own) for term in formula.terms for own in term.walk())
    usual = settings.penalised and settings.scale and settings.intercept
    return has_curves and usual and settings.l2 is None


def _words_of(columns: Sequence[str]) -> list[Factors]:
    return parse(", ".join(f"words({written(name)})" for name in columns))


def _parts_of(spare: dict[str, str]) -> list[Factors]:
    return parse(", ".join(f"{f}({written(n)})" for n, why in spare.items() for f in _PARTS[why]))


def _with_optional(formula: Formula, spare: dict[str, str]) -> Formula:
    optional = tuple(term for term in formula.terms if spare.keys() & term.reads)
    terms = tuple(term for term in formula.terms if not spare.keys() & term.reads)
    return replace(formula, terms=terms, optional=optional, spare=spare)


def _is_all_prose(roles: Roles) -> bool:
    first, position = roles.sources[0], roles.names.position
    samples = (set(first.sample(position(name) or 0)) for name in roles.features)
    prose = first.is_text and all(kinds.is_prose(sample, MANY) for sample in samples)
    return prose and bool(roles.features) and not roles.as_typed.intersection(roles.features)


def _texts_to_use(task: Task, settings: Settings) -> list[str]:
    """Free text is used where --features names it, and where there is nothing else."""
    texts = [name for name, why in task.table.columns.left_out.items() if why == kinds.FREE_TEXT]
    if listed := [name for name in texts if name in task.table.roles.listed]:
        return listed
    phrases = _lone_phrases(task.table, settings)
    if not texts and not phrases:
        return []
    try:
        schema, _ = learn_schema(task.table, task.formula, settings)
    except NoUsableColumns:
        return texts + phrases
    shares = dict(zip(schema.slots.names, schema.slots.means, strict=True))
    mostly_rare = all(shares.get(f"{name}={RARE}", 0) > 0.5 for name in phrases)
    return texts + phrases if phrases and mostly_rare else []


def _lone_phrases(table: Table, settings: Settings) -> list[str]:
    """The remaining features, if all may be texts that are short enough to pass for categories."""
    roles, first = table.roles, table.roles.sources[0]
    rest = [name for name in roles.features if name not in table.columns.left_out]
    if settings.terms or settings.min_count or roles.as_typed.intersection(rest):
        return []
    for position in (roles.names.position(name) or 0 for name in rest):
        if first.declared_kind(position) or not kinds.are_phrases(first.sample(position)):
            return []
    return rest
