"""From `--terms`, `--reference` and a table's columns to the terms that are to be learned."""

from collections.abc import Iterator, Mapping
from itertools import combinations, filterfalse

from msgspec import field

from logreg_cli.errors import UsageError, quote, quoted, suggestion
from logreg_cli.frozen import Frozen
from logreg_cli.options.settings import Settings
from logreg_cli.readers.cells import BOOLEAN, DATE, NUMBER, fold
from logreg_cli.readers.piece import BagOf, Floor
from logreg_cli.table.kinds import CATEGORY, FREE_TEXT
from logreg_cli.table.loader import Needs, Table
from logreg_cli.table.roles import Roles
from logreg_cli.terms import FUNCTIONS, kind_named
from logreg_cli.terms.categorical import Categorical
from logreg_cli.terms.category import Category
from logreg_cli.terms.numbers import Missing, Numbers
from logreg_cli.terms.syntax import Call, Factors, Name, is_auto, parse, written
from logreg_cli.terms.term import Numeric, Term, Transform, is_one_number, unquoted


class Formula(Frozen, frozen=True):
    """The terms as they were asked for, before they have learned from any rows."""

    plain: tuple[str, ...]  # the number columns that enter as they are
    terms: tuple[Term, ...]  # all others
    references: dict[str, str]  # the level that was asked for, by a term's label
    auto: bool = False
    optional: tuple[Term, ...] = ()  # parts of dates, and words, for `auto` to choose among
    spare: dict[str, str] = field(default_factory=dict)  # their columns, and why those are unused
    penalties: dict[str, float] = field(default_factory=dict)  # see `Schema`


def is_curve(term: Term) -> bool:
    return isinstance(term, Transform) and isinstance(term, kind_named("curve"))


def parse_terms(settings: Settings) -> list[Factors]:
    return parse(", ".join(settings.terms))  # a YAML list cuts spline(age, 3) at its comma


def needs_of(parsed: list[Factors], roles: Roles) -> Needs:
    """Finds every mistake that does not depend on the table's rows."""
    builder = _Builder(roles, {}, None)
    parsed = list(filterfalse(is_auto, parsed))
    floors: dict[str, Floor] = {}
    bags: dict[BagOf, None] = {}
    for factors in parsed:
        for factor in builder.factors(factors):
            bags |= dict.fromkeys(factor.bags)
            for name, floor in factor.floors.items():
                floors[name] = max(floor, floors.get(name, floor))
    return Needs(builder.needs, floors, tuple(bags))


def make_formula(parsed: list[Factors], table: Table, settings: Settings) -> Formula:
    if table.roles.pairs:
        from logreg_cli.terms.indexed import Indexed

        matrix = getattr(table.roles.sources[0], "matrix", None)
        width = None if matrix is None else matrix.shape[1]
        return Formula((), (Indexed(width=width, column=table.roles.pairs),), {})
    builder = _Builder(table.roles, table.kind_of, settings.min_count)
    features = [n for n in table.roles.features if table.kind_of[n] in (NUMBER, BOOLEAN, CATEGORY)]
    asked = [builder.factors(factors) for factors in filterfalse(is_auto, parsed)]
    alone = [own[0] for own in asked if len(own) == 1]
    functions = [term for term in alone if not isinstance(term, Numbers | Missing)]
    replaced = {name for term in functions for name in term.reads}
    replaced -= {term.column for term in alone if isinstance(term, Category)}
    kept = [name for name in features if name not in replaced]
    numbers = [name for name in kept if table.kind_of[name] != CATEGORY]
    numbers += [term.columns[0] for term in alone if isinstance(term, Numbers)]
    spanned = {term.arguments[0].label for term in alone if term.spans_argument}
    plain = [n for n in dict.fromkeys(numbers) if not spanned or written(n) not in spanned]
    mains = [builder.plain(name) for name in kept if table.kind_of[name] == CATEGORY]
    mains += [term for term in alone if not isinstance(term, Numbers) and term.label not in spanned]
    mains = list({term.label: term for term in mains}.values())
    products = {frozenset(f.label for f in own): own for own in reversed(asked) if len(own) > 1}

    factors = [factor for own in products.values() for factor in own]
    references = dict(_references(settings, [*mains, *factors], table.roles))
    terms = list(_with_references(mains, references, settings))
    if products:
        included = {term.arguments[0].label for term in alone if term.includes_argument}
        labels = {*map(written, plain), *(term.label for term in mains), *included}
        present = {frozenset([label]) for label in labels} | products.keys()
        spans = present | {frozenset([label]) for label in spanned}
        ordered = sorted(reversed(products.values()), key=len)
        terms += [_product(own, present, spans, references, settings) for own in ordered]
    if not settings.intercept:
        terms = [term.uncentred() for term in terms]
    return Formula(tuple(plain), tuple(terms), references, any(map(is_auto, parsed)))


class _Builder:
    """Makes terms of what was parsed. A column of unknown kind is taken for a number."""

    def __init__(self, roles: Roles, kind_of: Mapping[str, str], min_count: int | None) -> None:
        self._roles, self._kind_of, self._min_count = roles, kind_of, min_count
        self.needs: dict[str, str | None] = {}

    def factors(self, factors: Factors) -> tuple[Term, ...]:
        terms = tuple(map(self._term, factors))
        for position, (factor, term) in enumerate(zip(factors, terms, strict=True)):
            if len(terms) > 1 and not isinstance(term, Numeric | Categorical):
                factor.place.refuse(f"{term.label} cannot be part of a product.")
            if any(term.label == earlier.label for earlier in terms[:position]):
                factor.place.refuse(
                    f"{term.label} is in this product twice. For a square, use poly."
                )
        return terms

    def plain(self, column: str) -> Term:
        if self._kind_of.get(column) == CATEGORY:
            return Category(column, column in self._roles.as_typed, self._min_count)
        return Numbers((column,))

    def _term(self, factor: Name | Call) -> Term:
        if isinstance(factor, Name):
            return self.plain(self._column(factor, None))
        kind, argument = kind_named(FUNCTIONS[factor.function]), factor.argument
        if isinstance(argument, Name):
            column = self._column(argument, kind.takes)
            term = kind.written(factor, Numbers((column,)) if kind.nests else column)
            return term.changed(min_count=self._min_count) if term.bags else term
        inner = self._term(argument)
        if not (kind.nests and not inner.arguments and is_one_number([inner])):
            argument.place.refuse(f"{factor.function} cannot take {inner.label}. Give it a column.")
        return kind.written(factor, inner)

    def _column(self, name: Name, needed: str | None) -> str:
        names, place = self._roles.names, name.place
        position = names.position(name.text)
        if position is None and name.text.isdecimal() and len(name.text) < 10:
            position = int(name.text) - 1 if 0 < int(name.text) <= len(names.names) else None
        if position is None:
            longer = [written(n) for n in names.names if fold(n).startswith(fold(name.text) + " ")]
            hint = suggestion(name.text, names.names) or suggestion(name.text, list(FUNCTIONS))
            hint = f" Did you mean {longer[0]}, in backticks?" if longer else hint
            place.refuse(f"{names.table} has no column {quote(name.text)}.{hint}")
        column = names.names[position]
        if column == self._roles.target:
            place.refuse(f"{quote(column)} is the label, so it cannot be in a term.")
        if needed and (
            column in self._roles.as_typed or self.needs.get(column) not in (None, needed)
        ):
            place.refuse(f"{quote(column)} cannot be a {needed} here and something else elsewhere.")
        if {needed, self.needs.get(column, needed)} == {None, FREE_TEXT}:
            place.refuse(f"{quote(column)} cannot be both a text and a plain column. Keep one.")
        self.needs[column] = self.needs.get(column) or needed
        found = self._kind_of.get(column, needed or NUMBER)
        if needed is None and found not in (NUMBER, BOOLEAN, CATEGORY):
            function = {DATE: "month", FREE_TEXT: "words"}.get(found)
            remedy = (
                f" Use a part of it, such as {function}({written(column)})." if function else ""
            )
            place.refuse(f"{quote(column)} holds {found} values.{remedy}")
        if needed == NUMBER and found not in (NUMBER, BOOLEAN):
            remedy = f" Use days({written(column)}) in its place." if found == DATE else ""
            place.refuse(f"{quote(column)} is a {found} column, but this needs numbers.{remedy}")
        return column


def _references(settings: Settings, terms: list[Term], roles: Roles) -> Iterator[tuple[str, str]]:
    """Each term's label and its level. A term may go by its label, its stem or its one column."""
    categorical = {term.label: term for term in terms if isinstance(term, Categorical)}
    known: dict[str, set[str]] = {}
    for label, term in categorical.items() if settings.reference else ():
        position = str(roles.names.names.index(term.reads[0]) + 1)
        for name in {label, unquoted(label), term.stem, term.reads[0], position}:
            known.setdefault(fold(name).replace(" ", ""), set()).add(label)

    def split(text: str) -> tuple[str, str] | None:
        for cut in (i for i, character in enumerate(text) if character == "="):
            labels = known.get(fold(text[:cut]).replace(" ", ""), ())
            exact = [label for label in labels if categorical[label].stem == text[:cut].strip()]
            if len(exact or labels) == 1:
                return next(iter(exact or labels)), text[cut + 1 :]
        return None

    for text in settings.reference:
        entries: list[str] = []
        for part in text.split(","):  # a level may hold commas of its own
            joins = entries and ("=" not in part or "=" not in entries[-1])
            entries[-1:] = [f"{entries[-1]},{part}"] if joins else [*entries[-1:], part]
        for entry in entries:
            if not (found := split(entry)):
                stems = [term.stem for term in categorical.values()]
                raise UsageError(
                    f"--reference is {quote(entry)}, but must be COL=LEVEL for one category."
                    f"{suggestion(entry.partition('=')[0], stems)} The categories are "
                    f"{quoted(stems) or 'none'}. To make a column of codes one, use --categorical."
                )
            yield found[0], found[1].strip()


def _with_references(
    terms: list[Term], references: dict[str, str], settings: Settings
) -> Iterator[Term]:
    # With no intercept to stand for a reference level, the first category keeps them all.
    has_constant = settings.intercept
    for term in terms:
        if isinstance(term, Categorical):
            term = term.changed(
                reference=references.get(term.label, has_constant and not settings.penalised)
            )
            has_constant = has_constant or term.reference is False
        yield term


def _product(
    factors: tuple[Term, ...],
    present: set[frozenset[str]],
    spans: set[frozenset[str]],
    references: dict[str, str],
    settings: Settings,
) -> Term:
    """As in R, a category has a reference level only if the model has the rest of the product."""
    labels = frozenset(factor.label for factor in factors)
    coded = tuple(
        factor.changed(reference=references.get(factor.label, not settings.penalised))
        if isinstance(factor, Categorical) and labels - {factor.label} in spans
        else factor
        for factor in factors
    )
    term: Term
    if any(map(is_curve, factors)):
        return kind_named("surface")().changed(arguments=factors)
    if any(isinstance(factor, Categorical) for factor in factors):
        from logreg_cli.terms.cross import Cross

        term = Cross(arguments=coded, min_count=settings.min_count)
    else:
        from logreg_cli.terms.product import Product

        term = Product(arguments=coded)
    lower = (frozenset(own) for size in range(1, len(labels)) for own in combinations(labels, size))
    return term if all(own in present for own in lower) else term.uncentred()
