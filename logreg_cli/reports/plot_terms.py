"""The plot of `inspect` for a model with curves: a panel for each important column or pair."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from logreg_cli.inference.bands import uncertainty_of
from logreg_cli.inference.importance import Importance, Share, against_average, shares_of
from logreg_cli.matrix import Floats, Ints
from logreg_cli.metrics.evaluation import Z_95
from logreg_cli.model.model import FittedModel, output_names
from logreg_cli.readers.cells import DATE
from logreg_cli.reports.figures import colour, figure_file, label
from logreg_cli.reports.importance import readable
from logreg_cli.reports.profiles import MOST_LEVELS, Axis, axis_of, design, views_of

_PANELS, _ACROSS = 12, 3
_CLASSES = 10
_CELLS = 49  # along a side of a heat map


def plot_terms(model: FittedModel, ranked: list[Importance], path: str) -> None:
    shares, labels, painter = shares_of(model.schema), model.schema.labels, _Painter(model)
    views = [(own, view) for own in ranked for view in views_of(shares[own["term"]])][:_PANELS]
    across = min(_ACROSS, len(views)) or 1
    down = -(-len(views) // across)
    title = f"Log-odds of {label(labels.column)}"
    title += f" = {label(labels.positive)}" if labels.positive else ", against the average class"
    kind = "clustered " if model.fit.clusters else "robust " if model.fit.robust else ""
    bands = f"{kind}95% bands" if painter.uncertainty else "too large for bands"
    notes = ["0 is the average row", bands]
    if (drawn := len({own["term"] for own, _ in views})) < len(ranked):
        notes.append(f"{drawn} of {len(ranked):,} terms")
    if len(painter.colours) < model.schema.shape[0]:
        notes.append(f"{len(painter.colours)} of {model.schema.shape[0]:,} classes")
    with figure_file(path, max(6.5, 4.4 * across), 1 + 3 * down) as sheet:
        sheet.suptitle(f"{title}\n{'; '.join(notes)}")
        for place, (own, view) in enumerate(views, 1):
            axes = sheet.add_subplot(down, across, place)
            name = label(readable(view), 40)
            shared = ", in all its parts" if len(views_of(shares[own["term"]])) > 1 else ""
            axes.set_title(f"{name}\nimportance {own['importance']:.3f}{shared}", fontsize="medium")
            axes.tick_params(labelsize="small")
            painter.draw(axes, view, own["importance"])
        if labels.positive is None:
            names = [label(labels.modelled[output]) for output in painter.colours]
            lines = [Line2D([], [], color=own) for own in painter.colours.values()]
            sheet.legend(lines, names, loc="outside lower center", ncols=min(len(names), 5))


class _Painter:
    def __init__(self, model: FittedModel) -> None:
        self.schema, self.weights = model.schema, against_average(model.weights)
        self.uncertainty = uncertainty_of(model)
        self.numbers = {number.name: number for number in self.schema.numbers}
        sizes = np.linalg.norm(self.weights * self.schema.slots.deviations, axis=1)
        shown = sorted(np.argsort(-sizes, kind="stable")[:_CLASSES].tolist())
        self.colours = {output: colour(i, len(shown)) for i, output in enumerate(shown)}

    def draw(self, axes: Any, view: Share, importance: float) -> None:
        if view.pieces[0].term.bags:
            self._words(axes, view)
            return
        first, *others = (axis_of(self.schema, column, view) for column in view.columns)
        if others:  # names of levels need the room beside the panel
            x, y = sorted([first, *others], key=lambda own: bool(own.names))
            self._heat_map(axes, view, x, y, importance)
        elif first.names:
            self._levels(axes, view, first)
        else:
            self._curve(axes, view, first)

    def _estimates(self, slots: Ints, values: Floats) -> tuple[Floats, Floats]:
        """(outputs, points): the share of the score, and half its band's width."""
        scores = self.weights[:, slots] @ values
        errors = self.uncertainty.errors(slots, values) if self.uncertainty else 0 * scores
        return scores, Z_95 * errors

    def _along(self, view: Share, values: Floats) -> tuple[Floats, Floats]:
        return self._estimates(*design(self.schema, view.pieces, {view.columns[0]: values}))

    def _curve(self, axes: Any, view: Share, axis: Axis) -> None:
        x, (scores, reaches) = axis.values, self._along(view, axis.values)
        for output, own in self.colours.items():
            y, reach = scores[output], reaches[output]
            axes.plot(x, y, color=own)
            axes.fill_between(x, y - reach, y + reach, color=own, alpha=0.2, linewidth=0)
        axes.axhline(0, linestyle=":", color="grey", linewidth=0.8)
        is_long = len(self._writer(axis)(x[-1])) > 4
        locator = MaxNLocator(3 if is_long else 6, steps=[1, 2, 5, 10])
        ticks = [tick for tick in locator.tick_values(x[0], x[-1]) if x[0] <= tick <= x[-1]]
        names = list(map(self._writer(axis), ticks))
        if self.numbers[axis.column].missing:
            place = x[-1] + 0.2 * (x[-1] - x[0])
            scores, reaches = self._along(view, np.array([np.nan]))
            for output, own in self.colours.items():
                axes.errorbar(place, scores[output], reaches[output], fmt="o", color=own, ms=4)
            ticks, names = [*ticks, place], [*names, "missing"]
        axes.set_xticks(ticks, names)
        axes.set_ylabel("log-odds", fontsize="small")
        if axis.shares:
            _draw_spread(axes, axis)

    def _levels(self, axes: Any, view: Share, axis: Axis) -> None:
        pairs = zip(axis.names, axis.shares, strict=True)
        names, values = [f"{label(name, 18)} ({share:.0%})" for name, share in pairs], axis.values
        number = self.numbers.get(axis.column)
        if number and number.missing:
            names, values = [*names, "missing"], np.r_[values, np.nan]
        self._points(axes, names, *self._along(view, values))
        axes.set_ylabel(label(axis.title), fontsize="small")
        axes.set_xlabel("log-odds", fontsize="small")

    def _words(self, axes: Any, view: Share) -> None:
        every, slots = view.slots, self.schema.slots
        sizes = np.abs(self.weights[:, every]).max(axis=0) * slots.deviations[every]
        shown = every[np.argsort(-sizes, kind="stable")[:MOST_LEVELS]]
        names = [label(slots.names[s].removeprefix(f"{view.columns[0]}="), 18) for s in shown]
        # The correlations of most words are not kept, so they get no interval.
        scores = self.weights[:, shown] * slots.deviations[shown]
        self._points(axes, names, scores, 0 * scores)
        axes.set_xlabel("log-odds per SD, of the strongest", fontsize="small")

    def _points(self, axes: Any, names: list[str], scores: Floats, reaches: Floats) -> None:
        count = len(self.colours)
        for position, (output, own) in enumerate(self.colours.items()):
            places = np.arange(len(names)) + 0.6 * (position - (count - 1) / 2) / count
            axes.errorbar(scores[output], places, xerr=reaches[output], fmt="o", color=own, ms=4)
        axes.axvline(0, linestyle=":", color="grey", linewidth=0.8)
        axes.set_yticks(range(len(names)), names)
        axes.set_ylim(len(names) - 0.5, -0.5)

    def _heat_map(self, axes: Any, view: Share, x: Axis, y: Axis, importance: float) -> None:
        """Knots are evenly spaced, so that the room goes to where the rows are."""
        x, y = (own._replace(values=own.values[:: -(-len(own.values) // _CELLS)]) for own in (x, y))
        across, up = np.meshgrid(x.values, y.values)
        points = {x.column: across.ravel(), y.column: up.ravel()}
        slots, values = design(self.schema, view.pieces, points)
        scores = self.weights[:, slots] @ values
        output = int(scores.std(axis=1).argmax())
        # Corners that hold no rows can be wild, and must not set the scale.
        most = min(np.abs(scores[output]).max(), 4 * importance) or 1
        image = axes.imshow(
            scores[output].reshape(up.shape), cmap="RdBu_r", vmin=-most, vmax=most,
            origin="lower", aspect="auto", interpolation="nearest",
        )  # fmt: skip
        whose = f" of {label(output_names(self.schema)[output], 16)}" if len(scores) > 1 else ""
        bar = axes.figure.colorbar(image, extend="both", cax=axes.inset_axes((1.03, 0, 0.04, 1)))
        bar.set_label(f"added log-odds{whose}", fontsize="small")
        bar.ax.tick_params(labelsize="small")
        for side, axis in ((axes.xaxis, x), (axes.yaxis, y)):
            side.set_label_text(label(axis.title or axis.column), fontsize="small")
            if axis.names:
                side.set_ticks(range(len(axis.names)), [label(name, 16) for name in axis.names])
            else:
                places = np.linspace(0, len(axis.values) - 1, min(5, len(axis.knots)), dtype=int)
                side.set_ticks(places, list(map(self._writer(axis), axis.values[places])))
        if x.names or self._is_date(x):
            axes.set_xticks(axes.get_xticks(), axes.get_xticklabels(), rotation=30, ha="right")

    def _is_date(self, axis: Axis) -> bool:
        return self.numbers[axis.column].notation.kind == DATE

    def _writer(self, axis: Axis) -> Callable[[float], str]:
        if self._is_date(axis):
            return lambda seconds: str(np.datetime64(int(seconds // 86_400), "D"))
        # Enough digits to tell the ticks apart, also where the range lies far from 0.
        size, width = np.abs(axis.values).max(), np.ptp(axis.values)
        digits = 3 + int(np.log10(max(1, size / width))) if width else 3
        return lambda value: f"{float(f'{value:.{digits}g}'):.12g}"


def _draw_spread(axes: Any, axis: Axis) -> None:
    """A histogram of the training rows, in a strip below the curve."""
    knots = np.array(axis.knots)
    edges = np.r_[knots[0], (knots[:-1] + knots[1:]) / 2, knots[-1]]
    heights = np.sqrt(np.maximum(axis.shares, 0) / np.diff(edges))  # or a spike hides the rest
    low, high = axes.get_ylim()
    floor, room = low - 0.16 * (high - low), 0.15 * (high - low)
    axes.stairs(
        floor + room * heights / heights.max(), edges, baseline=floor, fill=True, color="0.8"
    )
    axes.set_ylim(floor, high)
