"""The tokens that a user declares missing, in every column or in one."""

import re
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct, field

from logreg_cli.errors import quoted
from logreg_cli.readers import cells
from logreg_cli.table.names import Names


class Tokens(Struct, frozen=True):
    """As `value_key`s."""

    everywhere: tuple[str, ...] = ()
    by_column: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def parse(cls, given: Sequence[str], names: Names) -> "Tokens":
        """Commas separate tokens. After COL=, the rest of one argument is for that column."""
        found: dict[str | None, set[str]] = {None: set()}
        for text in given:
            column = None
            whole = text.rpartition("=")[0]
            for token in [text] if whole and names.position(whole) is not None else text.split(","):
                name, _, rest = token.partition("=")
                if "=" in token and (re.search(r"\w", name) or names.position(name) is not None):
                    column, token = names.choose_one("na", name), rest
                found.setdefault(column, set()).update(map(cells.value_key, token.split(",")))
            if column is None and cells.read_number(text, decimal_comma=True) is None:
                found[None].add(cells.value_key(text))  # a phrase may hold a comma of its own
        by_column = {name: tuple(sorted(own)) for name, own in found.items() if name is not None}
        return cls(tuple(sorted(found[None])), by_column)

    def __or__(self, other: "Tokens") -> "Tokens":
        by_column = {
            name: tuple(sorted({*self.by_column.get(name, ()), *other.by_column.get(name, ())}))
            for name in self.by_column | other.by_column
        }
        return Tokens(tuple(sorted({*self.everywhere, *other.everywhere})), by_column)

    def planned(self, features: Iterable[str]) -> dict[str, frozenset[str]]:
        """By column. One that is no feature, such as the label, has only its own tokens."""
        shared = frozenset(self.everywhere)
        plan = dict.fromkeys(features, shared) if shared else {}
        return plan | {n: plan.get(n, frozenset()).union(own) for n, own in self.by_column.items()}

    def unmatched(self, matched: Collection[tuple[str, str]], known: "Tokens") -> list[str]:
        """A notice of the tokens, other than `known` ones, that met no cell."""
        met = {token for _, token in matched} | set(known.everywhere)
        idle = [token for token in self.everywhere if token not in met and "," not in token]
        phrases = [token.split(",") for token in met if "," in token]
        idle = [token for token in idle if not any(token in map(str.strip, p) for p in phrases)]
        for name, own in self.by_column.items():
            fresh = (token for token in own if token not in known.by_column.get(name, ()))
            idle += [f"{name}={token}" for token in fresh if (name, token) not in matched]
        idle = [token for token in idle if not cells.is_null(token)]  # those are missing anyway
        return [f"--na {quoted(idle)} matched no cell."] if idle else []
