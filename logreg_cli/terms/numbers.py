"""Number columns as they are, and whether they were missing."""

from logreg_cli.matrix import Floats
from logreg_cli.terms.expression import MISSING_LEVEL, Case, Filled, IsMissing, Node
from logreg_cli.terms.inputs import Inputs
from logreg_cli.terms.syntax import Call, written
from logreg_cli.terms.term import Effect, Monomial, Numeric


class _Columnwise(Numeric, frozen=True):
    """Many columns are one term, so that a wide table costs few Python calls."""

    columns: tuple[str, ...]

    @property
    def reads(self) -> tuple[str, ...]:
        return self.columns

    @property
    def effects(self) -> list[Effect]:
        pairs = enumerate(zip(self.names, self.columns, strict=True))
        return [Effect(name, slice(slot, slot + 1), (column,)) for slot, (name, column) in pairs]


class Numbers(_Columnwise, frozen=True, tag="numbers"):
    @property
    def label(self) -> str:
        return ", ".join(self.labels)

    @property
    def labels(self) -> list[str]:
        return list(map(written, self.columns))

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def values(self, inputs: Inputs) -> Floats:
        return inputs.numbers(self.columns)

    def expressions(self) -> list[Node]:
        return [Filled(column) for column in self.columns]

    def monomials(self) -> list[Monomial]:
        return [frozenset({(written(column), 0)}) for column in self.columns]


class Indicators(_Columnwise, frozen=True, tag="indicators"):
    @property
    def label(self) -> str:
        return "--missing-indicator"

    @property
    def labels(self) -> list[str]:
        return []

    @property
    def names(self) -> list[str]:
        return [f"{column}={MISSING_LEVEL}" for column in self.columns]

    def values(self, inputs: Inputs) -> Floats:
        return inputs.gaps(self.columns).astype(float)

    def expressions(self) -> list[Node]:
        return [Case(((IsMissing(column), 1.0),), 0.0) for column in self.columns]


class Missing(Indicators, frozen=True, tag="missing"):
    """One column's indicator, as `--terms` asks for it."""

    @classmethod
    def written(cls, call: Call, argument: str) -> "Missing":
        call.take_no_numbers()
        return cls((argument,))

    @property
    def label(self) -> str:
        return f"missing({written(self.columns[0])})"

    @property
    def labels(self) -> list[str]:
        return [self.label]
