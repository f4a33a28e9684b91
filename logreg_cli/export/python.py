"""A model as one Python file that needs only the standard library."""

import ast
from pathlib import Path
from pprint import pformat

from logreg_cli.export import standalone
from logreg_cli.model.model import Model
from logreg_cli.readers import cells


def export_python(model: Model) -> str:
    """`standalone.py`, with `cells.py` in place of its import and the model in place of MODEL."""
    schema, weights = model.schema, model.weights.T.tolist()
    centres = schema.units.centre.tolist()
    first_flag = schema.intercept + len(schema.numbers)
    description = {
        "classes": list(schema.labels.classes),
        "codes": schema.labels.codes,
        "threshold": model.saved.threshold,
        "ids": list(schema.columns.ids),
        "na": list(schema.columns.na),
        "start": weights[0] if schema.intercept else [0.0] * len(model.weights),
        "numbers": [
            {
                "name": n.name,
                "boolean": n.boolean,
                "fill": n.fill,
                "centre": centres[i],
                "weights": weights[i],
            }
            for i, n in enumerate(schema.numbers, schema.intercept)
        ],
        "indicators": [
            {
                "number": schema.plan.numbers.index(flag.name),
                "centre": centres[i],
                "weights": weights[i],
            }
            for i, flag in enumerate(schema.indicators, first_flag)
        ],
        "categories": [
            {
                "name": category.name,
                "as_typed": category.as_typed,
                "levels": dict(zip(category.codes, weights[span], strict=False)),
                "unseen": weights[span][-1],
            }
            for category, span in schema.category_spans()
        ],
        "imputer": schema.imputer
        and {
            key: getattr(schema.imputer, key) for key in ("method", "means", "deviations", "matrix")
        },
    }
    lines = _source(standalone).splitlines(keepends=True)
    literal = pformat(description, width=100, sort_dicts=False)
    replacements = {
        "from logreg_cli.readers.cells import": _without_docstring(_source(cells)),
        "MODEL: dict[str, Any] = {}": f"MODEL: dict[str, Any] = {literal}\n",
    }
    return "".join(
        next((new for old, new in replacements.items() if line.startswith(old)), line)
        for line in lines
    )


def _source(module: object) -> str:
    return Path(str(getattr(module, "__file__", ""))).read_text(encoding="utf-8")


def _without_docstring(source: str) -> str:
    return "".join(source.splitlines(keepends=True)[ast.parse(source).body[0].end_lineno :])
