"""The report of `evaluate`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from logreg_cli.errors import count
from logreg_cli.frozen import replace
from logreg_cli.metrics.evaluation import Evaluation
from logreg_cli.metrics.gains import Decile
from logreg_cli.metrics.measures import METRICS
from logreg_cli.model.model import FittedModel
from logreg_cli.reports.page import (
    Facts,
    Grid,
    Heading,
    Page,
    amount,
    figure,
    shortened,
    significant,
)
from logreg_cli.reports.wording import describe_target, weight_facts

_SCREEN_LINES = 24
_WORST = 8

Result = Mapping[str, Any]


def evaluation_page(model: FittedModel, result: Evaluation) -> Page:
    # The heading names the label as it was read here, and leaves the threshold to the facts.
    shown = replace(model, threshold=0.5, schema=replace(model.schema, labels=result.labels))
    goal = model.settings.get("threshold") if result["threshold"] == model.threshold else None
    facts = [
        *weight_facts(None, result["weight_kind"]),
        *threshold_facts(result, goal),
        *_comparison_facts(result),
        *_drift_facts(result),
    ]
    page: Page = [
        Heading(f"{describe_target(shown)}, on {count(result['rows'], 'row')}"),
        *([Facts(facts)] if facts else []),
        _metric_grid(result),
    ]
    if "per_class" in result:
        page += _class_grids(result, _SCREEN_LINES - _height(page))
    else:
        page.append(confusion_grid(result))
    if "gains" in result:
        page.append(_gains_grid(result["gains"]))
    if "segments" in result:
        page.append(_segment_grid(result))
    return page + gate_grid(result)


def drift_page(result: Result) -> Page:
    ranked = _by_drift(result)
    caption = f"The {_WORST} highest. --format json has all." if len(ranked) > _WORST else ""
    rows = [[name, figure(index)] for name, index in ranked[:_WORST]]
    heading = Heading(f"Drift from training, in {count(result['rows'], 'row')} with no label")
    return [
        heading,
        *([Grid(["column", "PSI"], rows, caption)] if rows else []),
        *gate_grid(result),
    ]


def _by_drift(result: Result) -> list[tuple[str, float]]:
    return sorted((result["drift_by_column"] or {}).items(), key=lambda entry: -entry[1])


def _drift_facts(result: Result) -> list[tuple[str, str]]:
    if not result["drift"]:
        return []
    (name, index), *_ = _by_drift(result)
    return [("Drift", f"PSI {figure(index, 3)}, highest in {shortened(name, 40)}")]


def threshold_facts(result: Result, goal: object = None, rows: str = "") -> list[tuple[str, str]]:
    """`goal` is the setting that the threshold came from, and `rows` says which were scored."""
    if result["threshold"] is None:
        return []
    chosen = f", for {goal}" if isinstance(goal, str) else ""
    scores = f"precision {figure(result['precision'], 3)}, recall {figure(result['recall'], 3)}"
    return [("Threshold", f"{result['threshold']:.4g}{chosen}: {f'{rows} {scores}'.strip()}")]


def _comparison_facts(result: Result) -> list[tuple[str, str]]:
    if (difference := result.get("auc_difference")) is None:
        return []
    text = f"{difference:+.3g} from the old model"
    if (p := result["auc_p_value"]) is not None:
        text += f", p {f'= {p:.3g}' if p >= 1e-16 else '< 1e-16'} by DeLong's paired test"
    return [("AUC", text)]


def _metric_grid(result: Result) -> Grid:
    """In two halves side by side, so that they leave room on the screen."""
    baseline, cells = result.get("baseline"), []
    for name, metric in METRICS.items():
        rough = "~" if name in result["approximate"] and result[name] is not None else ""
        old = [_metric(baseline[name])] if baseline else []
        cells.append([metric.title, rough + _metric(result[name]), *old])
    header, half = ["metric", "value", *(["old"] if baseline else [])], (len(cells) + 1) // 2
    left, right = [header, *cells[:half]], [header, *cells[half:]]
    intervals = {
        METRICS[name].title: " to ".join(figure(end, 3) for end in ends)
        for name in METRICS
        if (ends := result.get(f"{name}_ci"))
    }
    caption = ""
    if baseline:  # whose figures take the intervals' room
        caption = "95% intervals: " + ", ".join(map(" ".join, intervals.items())) + "."
    else:
        left = [[*row, ({"metric": "95% interval"} | intervals).get(row[0], "")] for row in left]
    header, *rows = ([*a, *b] for a, b in zip_longest(left, right, fillvalue=[""] * len(header)))
    return Grid(header, rows, caption)


def _metric(value: float | None) -> str:
    """Never -0.0000, as the calibration intercept of the training rows would often be."""
    return figure(value and round(value, 4) + 0.0)


def _height(page: Page) -> int:
    grids = sum(2 + len(own.rows) + bool(own.caption) for own in page if isinstance(own, Grid))
    return 1 + grids + sum(len(own.rows) for own in page if isinstance(own, Facts))


def _class_grids(result: Result, lines: int) -> list[Grid]:
    per_class, keys = result["per_class"], ("precision", "recall", "f1", "auc")
    names, caption = list(per_class), ""
    if len(names) > _WORST:
        present = [name for name in names if per_class[name]["rows"]]
        names = sorted(present, key=lambda name: per_class[name]["f1"])[:_WORST]
        caption = "The classes with the lowest F1. --format json has all, and their confusion."
    elif 2 * (2 + len(names)) > lines:
        caption = "--plot and --format json have the classes' confusion."
    rows = [
        [name, amount(per_class[name]["rows"]), *(figure(per_class[name][key]) for key in keys)]
        for name in names
    ]
    grid = Grid(["class", "rows", *(METRICS[key].title for key in keys)], rows, caption)
    return [grid] if caption else [confusion_grid(result), grid]


def _gains_grid(deciles: Sequence[Decile]) -> Grid:
    rows = [
        [
            str(own["decile"]),
            significant(own["lowest_probability"], 3),
            amount(round(own["rows"], 2)),
            amount(round(own["events"], 2)),
            figure(own["predicted"]),
            figure(own["observed"]),
            figure(own["lift"], 2),
            "-" if own["cumulative_gain"] is None else f"{own['cumulative_gain']:.1%}",
        ]
        for own in deciles
    ]
    header = ["decile", "down to", "rows", "events", "predicted", "observed", "lift", "gain"]
    return Grid(header, rows, "Gain is the share of all events in this decile and those above it.")


def _segment_grid(result: Result) -> Grid:
    keys = ["error_rate", "log_loss", "precision", "recall", "auc"]
    header = [result["by"], "rows", *(METRICS[key].title for key in keys)]
    if "baseline" in result:
        keys, header = [*keys, "auc_difference"], [*header, "less old"]
    rows = [
        [name, f"{own['rows']:,}", *(figure(own[key]) for key in keys)]
        for name, own in result["segments"].items()
    ]
    return Grid(header, rows)


def confusion_grid(result: Result, rows_name: str = "") -> Grid:
    classes = result["classes"]
    rows = [
        [f"is {name}", *map(amount, row)]
        for name, row in zip(classes, result["confusion"], strict=True)
    ]
    return Grid([f"{rows_name} rows, predicted as".strip(), *classes], rows)


def gate_grid(result: Result) -> list[Grid]:
    """The segments that pass a gate share one line."""
    rows, passes = [], Counter[str]()
    for gate in result["gates"]:
        if gate["passed"] and "segment" in gate:
            passes[gate["gate"]] += 1
            continue
        subject = f"{result['by']}={gate['segment']}" if "segment" in gate else gate.get("solver")
        rows.append(
            [
                gate["gate"] if subject is None else f"{subject}: {gate['gate']}",
                "undefined" if gate["value"] is None else significant(round(gate["value"], 12), 6),
                "passed" if gate["passed"] else "FAILED",
            ]
        )
    rows += [[f"{count(n, 'segment')}: {gate}", "", "passed"] for gate, n in passes.items()]
    return [Grid(["gate", "value", "result"], rows)] if rows else []
