"""A model as one SQL SELECT that SQLite and DuckDB both run."""

import unicodedata
from collections.abc import Iterable

from logreg_cli.data import cells
from logreg_cli.data.schema import Category, Number
from logreg_cli.errors import UsageError, quote
from logreg_cli.model import Model

MOST_COLUMNS = 1000  # SQLite allows 2,000 in a result
_TEXT, _REAL = "VARCHAR", "DOUBLE PRECISION"


def export_sql(model: Model, table: str) -> str:
    """Four layers: clean the cells, add up the scores, take the softmax, pick the class."""
    schema = model.schema
    _check_exportable(model)
    ids = {f"id{i}": _name(name) for i, name in enumerate(schema.columns.ids)}
    cleaned = {alias: f"t.{name}" for alias, name in ids.items()}
    cleaned |= {f"n{i}": _number(number, schema.plan.na) for i, number in enumerate(schema.numbers)}
    cleaned |= {f"c{i}": _level(category) for i, category in enumerate(schema.categories)}
    query = _select(cleaned, f"{_name(table)} AS t")

    passed = {alias: alias for alias in ids}
    scores = [_sum(_score_terms(model, weights)) for weights in model.weights.tolist()]
    scores = [_real(0.0), *scores] if len(scores) == 1 else scores
    names = [f"s{k}" for k in range(len(scores))]
    query = _select(passed | dict(zip(names, scores, strict=True)), _nested(query, "cleaned"))
    top = {"highest": _highest(names)}
    query = _select(passed | {s: s for s in names} | top, _nested(query, "scored"))
    odds = {
        f"e{k}": f"CASE WHEN highest - {s} > 700 THEN 0 ELSE EXP({s} - highest) END"
        for k, s in enumerate(names)
    }
    query = _select(passed | odds, _nested(query, "ranked"))

    labels, total = schema.labels, _sum(list(odds))
    classes, cut = [_text(name) for name in labels.modelled], _real(model.saved.threshold)
    if labels.positive is None:
        cases = " ".join(f"WHEN {e} = 1 THEN {name}" for e, name in zip(odds, classes, strict=True))
    else:
        cases = f"WHEN e1 / {total} > {cut} THEN {classes[1]} ELSE {classes[0]}"
    result = {name: alias for alias, name in ids.items()} | {"prediction": f"CASE {cases} END"}
    result |= {
        _name(f"p_{name}"): f"e{k} / {total}"
        for name, k in zip(labels.classes, labels.codes, strict=True)
    }
    return _select(result, _nested(query, "weighed")) + ";\n"


def _check_exportable(model: Model) -> None:
    schema = model.schema
    if schema.imputer:
        raise UsageError(
            f"A model with --impute {schema.imputer.method} cannot be exported to SQL. "
            "Use --to python, or train with --impute mean."
        )
    if max(len(schema.numbers) + len(schema.categories), 10 * len(model.classes)) > MOST_COLUMNS:
        raise UsageError(
            f"SQL export is limited to {MOST_COLUMNS:,} columns and {MOST_COLUMNS // 10} classes. "
            "Use --to python."
        )
    names = [*schema.plan.numbers, *schema.plan.texts]
    if len({name.lower() for name in names}) < len(names):
        twin = next(n for n in names if sum(n.lower() == other.lower() for other in names) > 1)
        raise UsageError(
            f"SQL cannot tell {quote(twin)} from its twin in another case. Use --to python."
        )


def _select(columns: dict[str, str], source: str) -> str:
    lines = ",\n".join(
        f"  {value}" + f" AS {name}" * (name != value) for name, value in columns.items()
    )
    return f"SELECT\n{lines}\nFROM {source}"


def _nested(query: str, alias: str) -> str:
    return f"(\n{query}\n) AS {alias}"  # not indented: that would alter a name with a line break


def _highest(names: list[str]) -> str:
    """SQLite has no GREATEST, and DuckDB no MAX of several values."""
    cases = [
        f"WHEN {' AND '.join(f'{name} >= {other}' for other in names[i + 1 :])} THEN {name}"
        for i, name in enumerate(names[:-1])
    ]
    return f"CASE {' '.join(cases)} ELSE {names[-1]} END"


def _sum(terms: list[str]) -> str:
    """In nested groups, as databases limit the depth of an expression."""
    while len(terms) > 30:
        terms = [_sum(terms[start : start + 30]) for start in range(0, len(terms), 30)]
    return "(" + ("\n    + " if max(map(len, terms)) > 5 else " + ").join(terms) + ")"


def _score_terms(model: Model, weights: list[float]) -> list[str]:
    schema, centres = model.schema, model.schema.units.centre.tolist()
    position = {number.name: i for i, number in enumerate(schema.numbers)}
    values = [f"COALESCE(n{i}, {_real(number.fill)})" for i, number in enumerate(schema.numbers)]
    values += [
        f"CASE WHEN n{position[flag.name]} IS NULL THEN 1 ELSE 0 END" for flag in schema.indicators
    ]
    terms = [_real(weights[0] if schema.intercept else 0.0)]
    for slot, value in enumerate(values, schema.intercept):
        if weights[slot]:
            terms.append(f"{_real(weights[slot])} * ({value} - {_real(centres[slot])})")
    for i, (category, span) in enumerate(schema.category_spans()):
        *effects, average = weights[span]
        cases = [
            f"WHEN {_matches(f'c{i}', level, category, schema.plan.na)} THEN {_real(effect)}"
            for level, effect in zip(category.levels, effects, strict=True)
        ]
        terms.append("\n      ".join(["CASE", *cases, f"ELSE {_real(average)} END"]))
    return terms


def _number(number: Number, na: frozenset[str]) -> str:
    """NULL where missing. The column may hold numbers or text."""
    column = f"t.{_name(number.name)}"
    text = f"LOWER(TRIM(CAST({column} AS {_TEXT})))"
    tokens = [*cells.BLANKS, *cells.NA_WORDS, *sorted(na)]
    cases = [f"WHEN {text} IN ({_texts(tokens)}) THEN NULL"]
    if number.boolean:
        for value in (0, 1):
            words = [
                str(value),
                f"{value}.0",
                *(w for w, v in cells.BOOLEANS.items() if v == value),
            ]
            cases.append(f"WHEN {text} IN ({_texts(words)}) THEN {_real(value)}")
        return f"CASE {' '.join(cases)} END"
    real = f"CAST({column} AS {_REAL})"
    if values := [value for value in map(cells.read_number, sorted(na)) if value is not None]:
        cases.append(f"WHEN {real} IN ({', '.join(map(_real, values))}) THEN NULL")
    return f"CASE {' '.join(cases)} ELSE {real} END"


def _level(category: Category) -> str:
    text = f"COALESCE(CAST(t.{_name(category.name)} AS {_TEXT}), '')"
    if category.as_typed:
        return f"TRIM({text})"
    text = f"REPLACE({text}, {_text(chr(0xA0))}, ' ')"
    for _ in range(3):
        text = f"REPLACE({text}, '  ', ' ')"
    return f"LOWER(TRIM({text}))"


def _matches(column: str, level: str, category: Category, na: frozenset[str]) -> str:
    """SQL cannot fold Unicode as training did, so the usual forms are spelled out."""
    spellings = [level] if level else [*cells.BLANKS, *sorted(na)]
    if category.as_typed or not level:  # a database may have turned the code 3 into 3.0
        spellings += [
            f"{s}.0"
            for s in spellings
            if s.lstrip("-").isdecimal() and f"{s}.0" not in category.levels
        ]
    if category.as_typed:
        return f"{column} IN ({_texts(spellings)})"
    spellings = [" ".join(spelling.split()) for spelling in spellings] + [level]
    if all(spelling.isascii() for spelling in spellings):
        return f"{column} IN ({_texts(spelling.lower() for spelling in spellings)})"
    cased = [
        c
        for s in spellings
        for c in (s, s.lower(), s.upper(), s.title(), s.capitalize(), cells.fold(s))
    ]
    forms = {unicodedata.normalize(form, spelling) for spelling in cased for form in ("NFC", "NFD")}
    return f"{column} IN ({', '.join(f'LOWER({_text(form)})' for form in sorted(forms))})"


def _name(name: str) -> str:
    return '"' + name.replace("\0", "").replace('"', '""') + '"'


def _text(text: str) -> str:
    return "'" + text.replace("\0", "").replace("'", "''") + "'"


def _texts(texts: Iterable[str]) -> str:
    return ", ".join(map(_text, dict.fromkeys(texts)))


def _real(value: float) -> str:
    """With an exponent, or DuckDB would read it as a decimal of fixed precision."""
    text = repr(max(-1e308, min(1e308, float(value))))
    return text if "e" in text else text + "e0"
