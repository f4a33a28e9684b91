"""A table's files as pieces to read, each file with its own way of writing numbers."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from logreg_cli.frozen import replace
from logreg_cli.options.settings import Settings
from logreg_cli.readers.cells import NUMBER, Notation
from logreg_cli.readers.piece import Plan
from logreg_cli.readers.sources import Source
from logreg_cli.readers.text import TextPiece
from logreg_cli.runtime.workspace import Workspace
from logreg_cli.table.notation import POINT, Clues, find_clues, first_clues, is_in_doubt, settle
from logreg_cli.table.reading import Numbered

_OPENING_BYTES = 2 << 20


class Shards:
    """`positions` says, for each source, where the columns that may be read are."""

    def __init__(
        self,
        sources: Sequence[Source],
        positions: Sequence[Mapping[str, int]],
        settings: Settings,
        workspace: Workspace,
        split: int = 1,
    ) -> None:
        self.sources, self._positions, self._settings = sources, positions, settings
        cut = [source.pieces(own, split) for source, own in zip(sources, positions, strict=True)]
        placed = [(shard, piece) for shard, own in enumerate(cut) for piece in own]
        self.pieces = [piece for _, piece in placed]
        numbered = [Numbered(number, *own) for number, own in enumerate(placed)]
        self.numbered = workspace.dataset(numbered, sources[0].width)
        self._clues: list[dict[str, Clues]] = [{} for _ in sources]
        self.examined: set[str] = set()  # the columns whose clues come from all their rows

    def sample(self, name: str, shard: int = 0) -> Sequence[str]:
        return self.sources[shard].sample(self._positions[shard][name])

    def has(self, name: str) -> bool:
        return name in self._positions[0]

    def declared_kind(self, name: str) -> str | None:
        return self.sources[0].declared_kind(self._positions[0][name])

    def plans(self, plan: Plan, fresh: bool) -> list[Plan]:
        """The plan for each shard, by the clues found so far. See `settle` for `fresh`."""
        names = self._written(plan)
        known = {name: plan.notation(name) for name in names}
        clues = [
            {name: self.clues(name, notation, shard) for name, notation in known.items()}
            for shard in range(len(self.sources))
        ]
        notations = settle(known, clues, self._settings, fresh)
        return [replace(plan, notations=own) for own in notations]

    def _written(self, plan: Plan) -> Sequence[str]:
        """The numeric columns, or none if all hold typed numbers, which have no notation."""
        source, *others = self.sources
        if others or plan.notations or self.examined or self._settings.decimal_comma is not None:
            return plan.numeric
        positions = map(self._positions[0].__getitem__, plan.numeric)
        return plan.numeric if source.is_text or any(map(source.sample, positions)) else ()

    def clues(self, name: str, notation: Notation, shard: int) -> Clues:
        if name not in self._clues[shard]:
            self._clues[shard][name] = first_clues(self.sample(name, shard), notation.kind)
        return self._clues[shard][name]

    def in_doubt(self, plans: Sequence[Plan]) -> list[str]:
        return [
            name
            for name in plans[0].numeric
            if name in self._clues[0]
            and any(
                is_in_doubt(clues[name], plan.notation(name))
                for clues, plan in zip(self._clues, plans, strict=True)
            )
        ]

    def without_sure_point(self, names: Sequence[str]) -> list[str]:
        """Those of these columns whose first rows do not show their point to be decimal."""
        if names and isinstance(first := self.pieces[0], TextPiece):
            opening = Numbered(0, 0, first.shortened(_OPENING_BYTES))
            for (shard, name), clues in _all_clues(dict.fromkeys(names, NUMBER), opening).items():
                self._clues[shard][name] += clues
        return [name for name in names if POINT not in self._clues[0][name]]

    def examine(self, names: Iterable[str], plan: Plan) -> None:
        """Read these columns as text, for the clues in all of their rows."""
        if kinds := {name: plan.notation(name).kind for name in names if name not in self.examined}:
            for (shard, name), clues in self.numbered.sum(partial(_all_clues, kinds)).items():
                self._clues[shard][name] = clues
            self.examined.update(kinds)


def _all_clues(kinds: dict[str, str], numbered: Numbered) -> dict[tuple[int, str], Clues]:
    texts = numbered.piece.read(Plan(texts=tuple(kinds))).texts
    return {(numbered.shard, name): find_clues(texts[name].totals(), kinds[name]) for name in kinds}
