"""A model as one Python file that needs only the standard library."""

import ast
from dataclasses import asdict
from pathlib import Path
from textwrap import indent
from types import ModuleType
from typing import Any

from msgspec import structs

from logreg_cli import limits
from logreg_cli.export import standalone
from logreg_cli.export.tree import infix, score_trees
from logreg_cli.model.model import FittedModel
from logreg_cli.readers import cells, words
from logreg_cli.terms import expression as tree
from logreg_cli.terms.expression import Expression

_SHORT = 60  # characters of a value that stays on its line


def export_python(model: FittedModel) -> str:
    """`standalone.py`, with the files that it imports, and the model for its stubs."""
    printer = _Printer()
    scores = [printer(total) for total in score_trees(model)]
    description = _description(model) | {
        "categories": printer.categories,
        "tables": printer.tables,
        "vocabularies": printer.vocabularies,
    }
    literal = _literal(description)
    body = indent(f"{''.join(printer.lines)}return [{_listed(scores)}]\n", "    ")
    replacements = {
        "MODEL: dict[str, Any] = {}": f"MODEL: dict[str, Any] = {literal}\n",
        "    raise NotImplementedError": body,
    }
    carried = {cells.__name__: _carried(cells)}
    carried |= {words.__name__: _carried(words)} if printer.vocabularies else {}
    return "".join(
        next((new for old, new in replacements.items() if line.startswith(old)), line)
        for line in _with_imports_replaced(standalone, carried)
    )


def _literal(value: object, margin: str = "") -> str:
    """A line for each entry of a long container. `pprint` is several times slower."""
    text, inner = repr(value), margin + "    "
    if len(text) <= _SHORT or not isinstance(value, dict | list | tuple):
        return text
    if isinstance(value, dict):
        entries = [f"{key!r}: {_literal(own, inner)}" for key, own in value.items()]
    else:
        entries = [_literal(own, inner) for own in value]
    lines = "".join(f"{inner}{entry},\n" for entry in entries)
    return f"{text[0]}\n{lines}{margin}{text[-1]}"


def _description(model: FittedModel) -> dict[str, Any]:
    schema = model.schema
    return {
        "classes": list(schema.labels.classes),
        "codes": schema.labels.codes,
        "threshold": model.threshold,
        "ids": list(schema.columns.ids),
        "na": {name: sorted(tokens) for name, tokens in schema.plan.na.items()},
        "largest": limits.MAGNITUDE,
        "floors": {name: floor.bound for name, floor in schema.plan.floors.items()},
        "fills": {number.name: number.fill for number in schema.numbers},
        "notations": {name: asdict(notation) for name, notation in schema.plan.notations.items()},
        "imputer": schema.imputer and structs.asdict(schema.imputer),
    }


class _Printer:
    """Named values become local variables, and levels and tables become entries of MODEL."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.categories: list[dict[str, Any]] = []
        self.tables: list[dict[tuple[Expression, ...], Expression]] = []
        self.vocabularies: list[dict[str, tuple[float, float]]] = []
        self._variables: dict[tree.Node, str] = {}

    def __call__(self, node: Expression) -> str:
        match node:
            case tree.Filled(column):
                return f"row.filled[{column!r}]"
            case tree.IsMissing(column):
                return f"row.given[{column!r}] is None"
            case tree.DatePart(column, part):
                return f"row.date_part({column!r}, {part!r})"
            case tree.TextScore(column, unit, longest, entries):
                self.vocabularies.append({word: (idf, weight) for word, idf, weight in entries})
                return (
                    f"row.text_score({column!r}, {unit!r}, {longest}, {len(self.vocabularies) - 1})"
                )
            case tree.Level() | tree.Named():
                return self._variables.get(node) or self._variable(node)
            case tree.Operation(symbol):
                return infix(node, {"^": "**", "=": "=="}.get(symbol, symbol), self)
            case tree.Logarithm(value):
                return f"math.log({self(value)})"
            case tree.Sum(addends):
                return f"math.fsum([{_listed(list(map(self, addends)))}])"
            case tree.Case(cases, otherwise):
                pairs = [f"({self(condition)}, {self(value)})" for condition, value in cases]
                pairs += [] if otherwise is None else [f"(True, {self(otherwise)})"]
                return f"_first([{_listed(pairs)}])"
            case tree.Lookup(keys, table, otherwise):
                self.tables.append(dict(table))
                found = f'MODEL["tables"][{len(self.tables) - 1}]'
                key = f"({', '.join(map(self, keys))},)"
                return (
                    f"{found}[{key}]" if otherwise is None else f"{found}.get({key}, {otherwise!r})"
                )
        return repr(node)

    def _variable(self, node: tree.Level | tree.Named) -> str:
        if isinstance(node, tree.Level):
            self.categories.append(structs.asdict(node))
            name, value = node.column, f"row.level({len(self.categories) - 1})"
        else:
            name, value = node.name, self(node.value)
        variable = self._variables[node] = f"value_{len(self._variables) + 1}"
        self.lines.append(f"{variable} = {value}  # {name!r}\n")
        return variable


def _listed(items: list[str]) -> str:
    return "\n" + indent("".join(f"{item},\n" for item in items), "    ")


def _with_imports_replaced(module: ModuleType, sources: dict[str, str]) -> list[str]:
    """Its lines, with these sources or with nothing where it imports from this package."""
    source = Path(str(module.__file__)).read_text(encoding="utf-8")
    lines = source.splitlines(keepends=True)
    for node in reversed(ast.parse(source).body):
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("logreg_cli"):
            lines[node.lineno - 1 : node.end_lineno] = [sources.get(str(node.module), "")]
    return lines


def _carried(module: ModuleType) -> str:
    return "".join(_with_imports_replaced(module, {})).split('"""', 2)[2]  # without its docstring
