"""A model as one SQL SELECT that SQLite and DuckDB both run."""

import unicodedata
from collections.abc import Iterable

from logreg_cli import limits
from logreg_cli.errors import UsageError, quote
from logreg_cli.model.model import Model
from logreg_cli.readers import cells
from logreg_cli.terms.schema import Category, Number, Schema

MOST_COLUMNS, MOST_CLASSES = 1000, 100  # SQLite allows 2,000 columns in a result
_TEXT, _REAL = "VARCHAR", "DOUBLE PRECISION"
_SPACES = " \t\n\r\xa0"


def export_sql(model: Model, table: str) -> str:
    """In steps: clean the cells, add up the scores, take the softmax, pick the class."""
    _check_exportable(model)
    schema, na = model.schema, model.schema.plan.na
    ids = {f"id{i}": _name(name) for i, name in enumerate(schema.columns.ids)}
    passed = {alias: alias for alias in ids}
    given, cleaned = {alias: f"t.{name}" for alias, name in ids.items()}, dict(passed)
    flags = {flag.name: f"m{i}" for i, flag in enumerate(schema.indicators)}
    for i, number in enumerate(schema.numbers):
        given |= {f"v{i}": f"t.{_name(number.name)}", f"w{i}": f"LOWER({_trimmed(number.name)})"}
        missing = _lacks_number(f"v{i}", f"w{i}", number, na)
        cleaned[f"n{i}"] = _case(
            [(missing, _real(number.fill)), *_values(f"v{i}", f"w{i}", number)]
        )
        if number.name in flags:
            cleaned[flags[number.name]] = _case([(missing, "1")], "0")
    for i, category in enumerate(schema.categories):
        given[f"c{i}"], cleaned[f"c{i}"] = _level(category), f"c{i}"

    sums = [_sum(_score_terms(schema, weights)) for weights in model.weights.tolist()]
    scores = {f"s{k}": score for k, score in enumerate([_real(0)] * (len(sums) == 1) + sums)}
    odds = {
        f"e{k}": f"CASE WHEN highest - {s} > 700 THEN 0 ELSE EXP({s} - highest) END"
        for k, s in enumerate(scores)
    }
    steps = {
        "cleaned": cleaned,
        "scored": passed | scores,
        "ranked": passed | {s: s for s in scores} | {"highest": _highest(list(scores))},
        "weighed": passed | odds,
    }
    source = _name(f"{table}_given")
    parts = [f"{source} AS (\n{_select(given, f'{_name(table)} AS t')}\n)"]
    for step, columns in steps.items():
        query, source = _select(columns, source), _name(f"{table}_{step}")
        # Or SQLite would paste each step into the next, which grows as the classes' fourth power.
        parts.append(f"{source} AS MATERIALIZED (\n{query}\n)")
    result = {name: alias for alias, name in ids.items()} | _outputs(model, list(odds))
    return f"WITH {', '.join(parts)}\n{_select(result, source)};\n"


def _check_exportable(model: Model) -> None:
    schema = model.schema
    if schema.imputer:
        raise UsageError(
            f"A model with --impute {schema.imputer.method} cannot be exported to SQL. "
            "Use --to python, or train with --impute mean."
        )
    names = list(dict.fromkeys([*schema.plan.numbers, *schema.plan.texts, *schema.columns.ids]))
    width = len(schema.numbers) + len(schema.categories) + len(schema.columns.ids)
    if width > MOST_COLUMNS or len(model.classes) > MOST_CLASSES:
        raise UsageError(
            f"SQL export is limited to {MOST_COLUMNS:,} columns and {MOST_CLASSES} classes. "
            "Use --to python."
        )
    lowered = [name.encode(errors="replace").lower() for name in names]  # SQL folds only ASCII
    for name, key in zip(names, lowered, strict=True):
        if "\0" in name or lowered.count(key) > 1:
            problem = "holds a NUL" if "\0" in name else "has a twin in another case"
            raise UsageError(
                f"SQL cannot name the column {quote(name)}, as it {problem}. Use --to python."
            )


def _outputs(model: Model, odds: list[str]) -> dict[str, str]:
    """A row with a bad cell meets no condition, so its prediction is NULL like its odds."""
    labels, total, cut = model.schema.labels, _sum(odds), _real(model.saved.threshold)
    conditions = [f"{e} = 1" for e in odds]
    if labels.positive is not None:
        conditions = [f"e1 / {total} <= {cut}", f"e1 / {total} > {cut}"]
    cases = zip(conditions, map(_text, labels.modelled), strict=True)
    shares = zip(labels.classes, labels.codes, strict=True)
    return {"prediction": _case(cases)} | {_name(f"p_{c}"): f"e{k} / {total}" for c, k in shares}


def _select(columns: dict[str, str], source: str) -> str:
    lines = ",\n".join(
        f"  {value}" + f" AS {name}" * (name != value) for name, value in columns.items()
    )
    return f"SELECT\n{lines}\nFROM {source}"


def _case(cases: Iterable[tuple[str, str]], otherwise: str = "NULL") -> str:
    lines = [f"WHEN {condition} THEN {value}" for condition, value in cases]
    return "\n      ".join(["CASE", *lines, f"ELSE {otherwise} END"])


def _highest(names: list[str]) -> str:
    """SQLite has no GREATEST, and DuckDB no MAX of several values."""
    cases = [
        (" AND ".join(f"{name} >= {other}" for other in names[i + 1 :]), name)
        for i, name in enumerate(names[:-1])
    ]
    return _case(cases, names[-1])


def _sum(terms: list[str]) -> str:
    """In nested groups, as databases limit the depth of an expression."""
    while len(terms) > 30:
        terms = [_sum(terms[start : start + 30]) for start in range(0, len(terms), 30)]
    return "(" + ("\n    + " if max(map(len, terms)) > 5 else " + ").join(terms) + ")"


def _score_terms(schema: Schema, weights: list[float]) -> list[str]:
    values = [f"n{i}" for i in range(len(schema.numbers))]
    values += [f"m{i}" for i in range(len(schema.indicators))]
    terms = [_real(weights[0] if schema.intercept else 0.0)]
    for slot, value in enumerate(values, schema.intercept):
        terms.append(f"{_real(weights[slot])} * ({value} - {_real(schema.units.centre[slot])})")
    for i, (category, span) in enumerate(schema.category_spans()):
        *effects, average = map(_real, weights[span])
        conditions = [
            _is_level(f"c{i}", level, category)
            if level
            else _is_token(f"LOWER(c{i})", schema.plan.na)
            for level in category.levels
        ]
        terms.append(_case(zip(conditions, effects, strict=True), average))
    return terms


def _values(cell: str, text: str, number: Number) -> list[tuple[str, str]]:
    """The cases of a cell that is there. It may hold a number or text; a bad one meets none."""
    if number.boolean:
        words = cells.BOOLEANS | {"0": 0, "0.0": 0, "1": 1, "1.0": 1}
        return [(_is_any(text, [w for w in words if words[w] == v]), _real(v)) for v in (0, 1)]
    real = f"CAST({cell} AS {_REAL})"
    # SQLite casts any text to a number, but finds it equal only if it was one and lost no digit.
    sound = f"({real} = {cell} OR ABS({real}) > 9e15)"
    return [(f"{sound} AND ABS({real}) <= {_real(limits.MAGNITUDE)}", real)]


def _lacks_number(cell: str, text: str, number: Number, na: frozenset[str]) -> str:
    condition = _is_token(text, na, cells.NA_WORDS)
    values = [value for value in map(cells.read_number, sorted(na)) if value is not None]
    if number.boolean or not values:
        return condition
    real = f"CAST({cell} AS {_REAL})"
    by_value = f"{real} = {cell} AND {_among(real, map(_real, values))}"
    return _case([(condition, "TRUE")], by_value)  # in this order: DuckDB cannot cast a token


def _is_token(text: str, na: frozenset[str], words: Iterable[str] = ()) -> str:
    """Whether lowered text means missing. The token -9 stands for -9.00 too."""
    condition = _is_any(text, [*cells.BLANKS, *words, *sorted(na)])
    numbers = [token for token in sorted(na) if cells.read_number(token) is not None]
    if stems := [token if "." in token else f"{token}." for token in numbers]:
        condition += " OR " + _among(f"RTRIM({text}, '0')", map(_text, stems))
    return condition


def _trimmed(name: str) -> str:
    return f"TRIM(COALESCE(CAST(t.{_name(name)} AS {_TEXT}), ''), {_text(_SPACES)})"


def _level(category: Category) -> str:
    text = _trimmed(category.name)
    if category.as_typed:
        return text
    # Each space becomes a pair of marks, and the marks that meet inside a run are dropped.
    for old, new in [*((space, "␂␃") for space in _SPACES), ("␃␂", ""), ("␂␃", " ")]:
        text = f"REPLACE({text}, {_text(old)}, {_text(new)})"
    return f"LOWER({text})"


def _is_level(column: str, level: str, category: Category) -> str:
    """A typed column may hold the code 3 as 3.0, and the level yes as true or 1."""
    stored = [f"{level}.0"] * level.lstrip("-").isdecimal()
    if (truth := cells.BOOLEANS.get(cells.fold(level))) is not None:
        stored += ["true", "1"] if truth else ["false", "0"]
    spellings = [level, *(text for text in stored if text not in category.codes)]
    if category.as_typed:
        return _among(column, map(_text, spellings))
    return _is_any(column, [" ".join(spelling.split()) for spelling in spellings])


def _is_any(lowered: str, spellings: list[str]) -> str:
    """SQL cannot fold Unicode as training did, so the usual forms are spelled out."""
    if all(spelling.isascii() for spelling in spellings):
        return _among(lowered, (_text(spelling.lower()) for spelling in spellings))
    cases = (str, str.lower, str.upper, str.title, str.capitalize, cells.fold)
    cased = {case(spelling) for spelling in spellings for case in cases}
    forms = {unicodedata.normalize(form, spelling) for spelling in cased for form in ("NFC", "NFD")}
    return _among(lowered, (f"LOWER({_text(form)})" for form in sorted(forms)))


def _among(value: str, choices: Iterable[str]) -> str:
    """In short lists: DuckDB makes a join of a long one, and plans many joins very slowly."""
    unique = list(dict.fromkeys(choices))
    tests = [f"{value} IN ({', '.join(unique[i : i + 4])})" for i in range(0, len(unique), 4)]
    return f"({' OR '.join(tests)})" if tests[1:] else tests[0]


def _name(name: str) -> str:
    return '"' + name.replace("\0", "").replace('"', '""') + '"'


def _text(text: str) -> str:
    return "'" + text.replace("\0", "").replace("'", "''") + "'"


def _real(value: float) -> str:
    """With an exponent, or DuckDB would read it as a decimal of fixed precision."""
    text = repr(max(-1e308, min(1e308, float(value))))
    return text if "e" in text else text + "e0"
