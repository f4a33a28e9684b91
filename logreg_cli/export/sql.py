"""A model as one SQL SELECT."""

from collections.abc import Iterable
from functools import partial

from logreg_cli.errors import UsageError, quote
from logreg_cli.export.sql_cells import CONSTANTS, NumberReader
from logreg_cli.export.sql_dates import DateReader
from logreg_cli.export.sql_levels import LevelReader
from logreg_cli.export.sql_query import Query, case, literal, name, real
from logreg_cli.export.tree import infix, score_trees
from logreg_cli.model.model import FittedModel, output_names
from logreg_cli.terms import expression as tree
from logreg_cli.terms.expression import Expression
from logreg_cli.terms.schema import Schema

MOST_COLUMNS, MOST_CLASSES = 1000, 100  # SQLite allows 2,000 columns in a result
_OVERFLOW = 700  # EXP of anything much larger overflows


def export_sql(model: FittedModel, table: str) -> str:
    schema = model.schema
    _check_exportable(schema)
    query = Query(table, CONSTANTS)
    printer = _Printer(query, schema)
    ids = [
        (name(column), query.define(("id", column), column, partial(query.given, column)))
        for column in schema.columns.ids
    ]
    scores = [
        tree.Named("score" if schema.labels.positive else f"score of {output}", total)
        for output, total in zip(output_names(schema), score_trees(model), strict=True)
    ]
    outputs = _two_classes if schema.labels.positive else _many_classes
    return _header(schema, table) + query.select(ids + outputs(model, scores, printer, query))


def _header(schema: Schema, table: str) -> str:
    lines = [
        f"Scores the rows of {quote(table)} with a logistic regression for "
        f"{quote(schema.labels.column)}, exported by logreg.",
        "It runs on SQLite, DuckDB and PostgreSQL. The steps go from the cells as text to their",
        "values and levels, the terms, and the score. A row with a bad cell gets NULL.",
    ]
    return "".join(f"-- {line}\n" for line in lines)


def _check_exportable(schema: Schema) -> None:
    if texts := [term.label for term in schema.terms if term.bags and term.labels]:
        raise UsageError(f"SQL cannot score the term {quote(texts[0])}. Use --to python.")
    if schema.imputer:
        raise UsageError(
            f"A model with --impute {schema.imputer.method} cannot be exported to SQL. "
            "Use --to python, or train with --impute mean."
        )
    names = list(dict.fromkeys([*schema.plan.numbers, *schema.plan.texts, *schema.columns.ids]))
    width = max(len(names), schema.dense - schema.intercept)
    if width > MOST_COLUMNS or len(schema.labels.classes) > MOST_CLASSES:
        raise UsageError(
            f"SQL export is limited to {MOST_COLUMNS:,} columns and {MOST_CLASSES} classes. "
            "Use --to python."
        )
    lowered = [column.encode(errors="replace").lower() for column in names]  # SQL folds only ASCII
    for column, key in zip(names, lowered, strict=True):
        if "\0" in column or lowered.count(key) > 1:
            problem = "holds a NUL" if "\0" in column else "has a twin in another case"
            raise UsageError(
                f"SQL cannot name the column {quote(column)}, as it {problem}. Use --to python."
            )


class _Printer:
    def __init__(self, query: Query, schema: Schema) -> None:
        self._query, self._na = query, schema.plan.na
        self._numbers = {own.name: NumberReader(query, schema, own) for own in schema.numbers}
        self._has_one_score = len(output_names(schema)) == 1

    def __call__(self, node: Expression) -> str:
        match node:
            case tree.Filled(column):
                return self._numbers[column].filled()
            case tree.IsMissing(column):
                return self._numbers[column].is_missing()
            case tree.DatePart(column, part):
                return DateReader(self._query, self._numbers[column]).filled(part)
            case tree.Level():
                return self._query.define(node, node.column, partial(self._level, node, node.names))
            case tree.Named(alias, value):
                return self._query.define(node, alias, lambda: self(value))
            case tree.Operation("^", base, power):
                return f"POWER({self(base)}, {self(power)})"
            case tree.Operation(symbol):
                return infix(node, symbol, self)
            case tree.Logarithm(value):
                return f"LN(CASE WHEN {self(value)} > 0 THEN {self(value)} END)"
            case tree.Sum(addends):
                # PostgreSQL would add up mere constants as slow decimals.
                first, *others = map(self, addends or (0.0,))
                return _sum([real(first), *others])
            case tree.Case(cases, otherwise):
                pairs = [(self(condition), self(value)) for condition, value in cases]
                return case(pairs, None if otherwise is None else self(otherwise))
            case tree.Lookup():
                return self._lookup(node)
        assert not isinstance(node, tree.Node)
        return literal(node)

    def _level(self, node: tree.Level, results: Iterable[Expression]) -> str:
        reader = LevelReader(self._query, node, self._na.get(node.column, ()))
        return reader.choose(list(map(self, results)))

    def _lookup(self, node: tree.Lookup) -> str:
        match node:
            # A single score needs no level's name, which would take a second search.
            case tree.Lookup((tree.Level() as level,), table, None) if self._has_one_score:
                weights = dict(table)
                return self._level(level, (weights[(own,)] for own in level.names))
        keys = list(map(self, node.keys))
        if len(keys) == 1 and node.otherwise is None:
            return case([(self(key), self(value)) for (key,), value in node.table], of=keys[0])
        cases = [
            (
                " AND ".join(f"{key} = {self(own)}" for key, own in zip(keys, cell, strict=True)),
                self(value),
            )
            for cell, value in node.table
        ]
        if node.otherwise is not None:
            cases.append((" AND ".join(f"{key} IS NOT NULL" for key in keys), self(node.otherwise)))
        return case(cases)


def _sum(addends: list[str], gap: str = "\n") -> str:
    """In nested groups, as databases limit the depth of an expression."""

    def joined(first: str, *others: str) -> str:
        signed = (f"- {own[1:]}" if own.startswith("-") else f"+ {own}" for own in others)
        return gap.join([first, *signed])

    while len(addends) > 30:
        groups = (addends[start : start + 30] for start in range(0, len(addends), 30))
        addends = [f"({joined(*group)})" for group in groups]
    return joined(*addends)


def _two_classes(
    model: FittedModel, scores: list[tree.Named], printer: _Printer, query: Query
) -> list[tuple[str, str]]:
    def probability(code: int) -> str:
        score = printer(scores[0])
        ends = [(f"{score} > {_OVERFLOW}", str(code)), (f"{score} < -{_OVERFLOW}", str(1 - code))]
        return case(ends, f"1 / (1 + EXP({'-' if code else ''}{score}))")

    labels, cut = model.schema.labels, literal(model.threshold)
    p = [
        query.define(("p", k), f"p_{c}", partial(probability, k))
        for k, c in enumerate(labels.modelled)
    ]
    return _outputs(model, [f"{p[1]} <= {cut}", f"{p[1]} > {cut}"], p)


def _many_classes(
    model: FittedModel, scores: list[tree.Named], printer: _Printer, query: Query
) -> list[tuple[str, str]]:
    def highest() -> str:
        """SQLite has no GREATEST, and the others no MAX of several values."""
        names = list(map(printer, scores))
        cases = [
            (" AND ".join(f"{own} >= {other}" for other in names[i + 1 :]), own)
            for i, own in enumerate(names[:-1])
        ]
        return case(cases, names[-1])

    def relative(score: tree.Named) -> str:
        gap = f"{printer(score)} - {query.define('highest', 'highest score', highest)}"
        return f"CASE WHEN {gap} < -{_OVERFLOW} THEN 0 ELSE EXP({gap}) END"

    def odds() -> list[str]:
        pairs = zip(model.schema.labels.modelled, scores, strict=True)
        return [query.define(("odds", c), f"odds of {c}", partial(relative, s)) for c, s in pairs]

    total = query.define("total", "sum of the odds", lambda: _sum(odds(), " "))
    return _outputs(model, [f"{own} = 1" for own in odds()], [f"{own} / {total}" for own in odds()])


def _outputs(
    model: FittedModel, conditions: list[str], probabilities: list[str]
) -> list[tuple[str, str]]:
    """A row with a bad cell meets no condition, so its prediction is NULL like its score."""
    labels = model.schema.labels
    prediction = case(zip(conditions, map(literal, labels.modelled), strict=True))
    shares = zip(labels.classes, labels.codes, strict=True)
    return [
        ("prediction", prediction),
        *((name(f"p_{own}"), probabilities[k]) for own, k in shares),
    ]
