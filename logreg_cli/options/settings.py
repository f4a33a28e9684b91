"""Every setting, declared once. Each is a flag, a YAML key and a keyword of the Python API."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from logreg_cli import limits
from logreg_cli.errors import UsageError, quote, suggestion
from logreg_cli.options import converters

LAYOUT, COLUMNS, PREPARATION, OBJECTIVE = "Layout", "Columns", "Preparation", "Objective"
SOLVER, VALIDATION, REPORT, RESOURCES = "Solver", "Validation", "Report", "Resources"
# As help lists them: what is most often needed comes first.
TOPICS = (COLUMNS, PREPARATION, OBJECTIVE, VALIDATION, REPORT, LAYOUT, SOLVER, RESOURCES)
KEPT, FROZEN, FRESH = "kept", "frozen", "fresh"


@dataclass(frozen=True)
class Declaration:
    topic: str
    convert: converters.Converter
    metavar: str
    help: str
    many: bool
    saved: bool  # in the model. Those that say how and where the rows were read are not
    on_resume: str  # KEPT: carried over unless given; FROZEN: cannot change; FRESH: not carried


def _setting(
    topic: str,
    convert: converters.Converter,
    metavar: str,
    help: str,
    default: Any = None,
    *,
    saved: bool = True,
    on_resume: str = KEPT,
) -> Any:
    saved = saved and topic not in (LAYOUT, REPORT, RESOURCES)
    declaration = Declaration(topic, convert, metavar, help, default == (), saved, on_resume)
    return field(default=default, metadata={"declaration": declaration})


def _switch(topic: str, help: str, default: bool | None = None, **rules: Any) -> Any:
    return _setting(topic, converters.boolean, "", help, default, **rules)


def _choice(topic: str, words: str, help: str, **rules: Any) -> Any:
    return _setting(topic, converters.choice(*words.split("|")), words, help, **rules)


def _list(topic: str, metavar: str, help: str, **rules: Any) -> Any:
    return _setting(topic, str, metavar, help, (), **rules)


_penalty = converters.number(0, limits.MAGNITUDE, "auto")


@dataclass(frozen=True)
class Settings:
    """None stands for a default that depends on the data or on other settings."""

    delimiter: str | None = _setting(
        LAYOUT,
        converters.delimiter,
        "CHAR",
        "tab, comma, semicolon, space, pipe. Default: detected.",
    )
    header: bool | None = _switch(LAYOUT, "A row names the columns. Default: detected.")
    skip_rows: int | None = _setting(
        LAYOUT, converters.integer(0), "N", "Lines above the table. Default: detected."
    )
    encoding: str | None = _setting(
        LAYOUT, converters.encoding, "NAME", "The text encoding. Default: utf-8."
    )
    sheet: str | None = _setting(
        LAYOUT, str, "NAME", "Of a workbook. Default: the one with a table."
    )
    decimal_comma: bool | None = _switch(LAYOUT, "Read 1,5 as 1.5. Default: by each column.")
    day_first: bool | None = _switch(LAYOUT, "Read 1/2/2024 as 1 Feb. Default: by each column.")
    na: tuple[str, ...] = _list(LAYOUT, "[COL=]TOKEN", "More ways that a missing value is written.")
    names: tuple[str, ...] = _list(LAYOUT, "NAMES", "Column names for a file with no header.")

    target: str | None = _setting(
        COLUMNS,
        str,
        "COL",
        "The label. Default: the last column, or a model's own.",
        on_resume=FROZEN,
    )
    positive: str | None = _setting(
        COLUMNS,
        str,
        "CLASS",
        "Of two classes. Default: the later.",
        on_resume=FROZEN,
    )
    label_na: str | None = _choice(
        COLUMNS, "missing|class", "What the label NA means.", on_resume=FROZEN
    )
    features: tuple[str, ...] = _list(COLUMNS, "COLS", "Use only these columns.", on_resume=FROZEN)
    ignore: tuple[str, ...] = _list(COLUMNS, "COLS", "Leave these columns out.", on_resume=FROZEN)
    id: tuple[str, ...] = _list(COLUMNS, "COLS", "Copy these columns into predictions.")
    categorical: tuple[str, ...] = _list(
        COLUMNS, "COLS", "Take these as categories, as typed.", on_resume=FROZEN
    )
    weight: str | None = _setting(COLUMNS, str, "COL", "How much each row counts.", on_resume=FRESH)
    weight_kind: str | None = _choice(
        COLUMNS,
        "counts|sampling",
        "Default: counts, unless a weight has a fraction.",
        on_resume=FRESH,
    )
    trials: str | None = _setting(
        COLUMNS, str, "COL", "The label counts successes out of this many.", on_resume=FROZEN
    )

    terms: tuple[str, ...] = _list(
        PREPARATION,
        "TERMS",
        "auto, or such as 'race*smoke, spline(age, 3), month(day), words(note)'.",
        on_resume=FROZEN,
    )
    reference: tuple[str, ...] = _list(
        PREPARATION, "COL=LEVEL", "The level that the others are compared with.", on_resume=FROZEN
    )
    min_count: int | None = _setting(
        PREPARATION,
        converters.integer(1),
        "N",
        "Pool levels with fewer rows as (rare).",
        on_resume=FROZEN,
    )
    scale: bool = _switch(PREPARATION, "Standardise number columns. Default: on.", True)
    intercept: bool = _switch(PREPARATION, "Fit an intercept. Default: on.", True, on_resume=FROZEN)
    impute: str | None = _choice(
        PREPARATION,
        "mean|constant|drop|similar|model",
        "How to fill numbers. Default: mean.",
        on_resume=FROZEN,
    )
    fill: float | None = _setting(
        PREPARATION,
        converters.number(),
        "X",
        "The constant to fill with. Default: 0.",
        on_resume=FROZEN,
    )
    missing_indicator: bool = _switch(
        PREPARATION, "Add a term for 'was missing'.", False, on_resume=FROZEN
    )

    l2: float | str | None = _setting(
        OBJECTIVE,
        _penalty,
        "X|auto",
        "Ridge penalty; 0 gives p-values. Default: 1, auto with words, 0 with --l1 or --firth.",
    )
    l1: float | str = _setting(OBJECTIVE, _penalty, "X|auto", "Lasso penalty. Default: 0.", 0.0)
    firth: bool = _switch(
        OBJECTIVE, "Firth's correction, for separated two-class data.", False, on_resume=FRESH
    )
    se: str | None = _setting(
        OBJECTIVE,
        converters.standard_errors,
        "model|robust",
        "Standard errors. Default: robust with sampling weights, clustered with --group.",
        on_resume=FRESH,
    )
    class_weight: str | dict[str, float] | None = _setting(
        OBJECTIVE, converters.class_weight, "balanced|a=1,b=4", "How much each class counts."
    )
    threshold: float | str | None = _setting(
        OBJECTIVE,
        converters.threshold,
        "T|f1|balanced|GOAL",
        "Positive above this probability. Default: 0.5, or a model's own. Goals, in training only: "
        "recall=0.8, precision=0.5, specificity=0.9, cost=4.",
    )

    solver: str = _setting(SOLVER, str.lower, "NAME", "Default: auto.", "auto")
    iters: int | None = _setting(SOLVER, converters.integer(1), "N", "Most passes or iterations.")
    step: float | None = _setting(
        SOLVER, converters.positive, "X", "Step size. Default: a safe one."
    )
    tol: float | None = _setting(SOLVER, converters.number(0), "X", "Convergence tolerance.")
    init: str | None = _choice(SOLVER, "zeros|ones|random", "Starting weights. Default: zeros.")
    shuffle: bool | None = _switch(SOLVER, "Visit rows in random order. Default: on.")
    average: bool | None = _switch(SOLVER, "Average the later SGD iterates. Default: on.")
    seed: int = _setting(
        SOLVER, converters.integer(0, 2**53), "N", "Seeds all chance. Default: 0.", 0
    )

    test: str | None = _setting(
        VALIDATION, str, "FILE", "Score the model on this table.", saved=False
    )
    holdout: float | None = _setting(
        VALIDATION,
        converters.share,
        "SHARE",
        "Keep this share aside, and score on it.",
        on_resume=FRESH,
    )
    folds: int | None = _setting(
        VALIDATION,
        converters.integer(2, 10_000),
        "K",
        "Stratified folds in each run. Default: 5.",
        saved=False,
    )
    runs: int = _setting(
        VALIDATION,
        converters.integer(1, 10_000),
        "N",
        "Runs, each with its own seed. Default: 10.",
        10,
        saved=False,
    )
    group: str | None = _setting(
        VALIDATION,
        str,
        "COL",
        "Split and cluster errors by this column.",
        on_resume=FRESH,
    )
    order_by: str | None = _setting(
        VALIDATION,
        str,
        "COL",
        "Train on the past, and score what follows.",
        on_resume=FRESH,
    )

    by: str | None = _setting(
        REPORT, str, "COL", "Also measure and gate the rows of each value of this column."
    )
    gains: bool = _switch(REPORT, "Add gains and lift by decile of the score.", False)

    threads: int | None = _setting(
        RESOURCES, converters.integer(1, 1024), "N", "Default: every available core."
    )
    memory: int | None = _setting(
        RESOURCES, converters.memory, "SIZE", "Bound on the process. Default: what is available."
    )
    cluster: str | None = _setting(
        RESOURCES, converters.cluster, "ADDRESS", "A Dask scheduler (tcp://host:port), or local."
    )

    def __post_init__(self) -> None:
        conflicts = [
            (self.test is not None and self.holdout, "--test and --holdout"),
            (self.test is not None and self.folds, "--test and --folds"),
            (self.holdout and self.folds, "--holdout and --folds"),
            (self.firth and (self.l1 or self.l2), "--firth and a penalty (--l1, --l2)"),
            (self.l1 == self.l2 == "auto", "--l1 auto and --l2 auto"),
            (self.fill is not None and self.imputation != "constant", "--fill and this --impute"),
        ]
        for found, pair in conflicts:
            if found:
                raise UsageError(f"{pair} cannot be used together. Choose one.")

    @property
    def ridge(self) -> float | str:
        """`l2`, with its default worked out."""
        if self.l2 is not None:
            return self.l2
        return 0.0 if self.l1 or self.firth else 1.0

    @property
    def penalised(self) -> bool:
        return bool(self.ridge or self.l1)

    @property
    def tunes(self) -> bool:
        return any(isinstance(value, str) for value in (self.l1, self.l2, self.threshold))

    @property
    def cut(self) -> float:
        """`threshold`, once any tuning has made it a number."""
        return 0.5 if self.threshold is None else float(self.threshold)

    @property
    def for_test(self) -> "Settings":
        """For the test table, which takes its missing tokens and its weights from the schema."""
        return replace(self, na=(), weight=None, weight_kind=None)

    @property
    def imputation(self) -> str:
        return self.impute or ("mean" if self.fill is None else "constant")


PAIRED = ("class_weight", "na", "reference", "threshold")  # these take a mapping for a=b too
DECLARATIONS: dict[str, Declaration] = {
    setting.name: setting.metadata["declaration"] for setting in fields(Settings)
}


def in_topics(*topics: str) -> list[str]:
    return [name for name, declared in DECLARATIONS.items() if declared.topic in topics]


_READING = {*in_topics(LAYOUT, RESOURCES), "threshold"}
_TRAINING = DECLARATIONS.keys() - in_topics(REPORT)
COMMAND_SETTINGS = {
    "train": _TRAINING - {"folds", "runs"},
    "multitest": _TRAINING,
    "predict": (_READING | {"id"}) - {"cluster"},
    "evaluate": _READING | {"target", "weight", "weight_kind", "positive", *in_topics(REPORT)},
    "plot-boundary": _READING - {"cluster", "threshold"},
    "inspect": _READING - {"cluster", "threshold"},
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def convert(name: str, value: Any, where: str | None = None) -> Any:
    """A setting's value from text, a list, a mapping or a Python value."""
    if name not in DECLARATIONS:
        hint = suggestion(name, list(DECLARATIONS))
        raise UsageError(f"{where + ': ' if where else ''}{quote(name)} is not a setting.{hint}")
    declared = DECLARATIONS[name]
    if declared.many:
        if name in PAIRED and isinstance(value, Mapping):
            lists = {k: v if isinstance(v, list | tuple) else [v] for k, v in value.items()}
            value = [f"{column}={text}" for column, texts in lists.items() for text in texts]
        return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)
    if name == "test" and not isinstance(value, str | os.PathLike) and not where:
        return value  # from Python, a table in memory
    try:
        if name == "class_weight" and isinstance(value, Mapping):
            return converters.class_weights(value)
        if name == "threshold" and isinstance(value, Mapping):
            value = ",".join(f"{goal}={bound}" for goal, bound in value.items())
        if isinstance(value, list | tuple | Mapping):
            raise ValueError("a single value")
        return declared.convert(str(value))
    except ValueError as expected:
        subject = f"{where}: {name}" if where else flag(name)
        raise UsageError(f"{subject} is {quote(value)}, but must be {expected}.") from None
