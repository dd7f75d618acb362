"""How a column is written. A model's new data is read in the light of its training data's."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["number", "date", "category"]
# A clock is a time of day or a duration. Codes are categories that are all numbers, or all yes and
# no, beside which NA is a gap. A column with no values has no form.
Form: TypeAlias = Literal["", "number", "boolean", "clock", "date", "words", "codes"]
KINDS: dict[Form, Kind] = {
    "number": "number",
    "boolean": "number",
    "clock": "number",
    "date": "date",
    "words": "category",
    "codes": "category",
}
_FACTS = ("form", "unit", "currency", "decimal", "date_order", "first_year", "clock")


@dataclass(frozen=True, kw_only=True)
class Style:
    """What did not show in the cells is empty or None."""

    form: Form = ""
    unit: str = ""
    currency: str = ""
    decimal: str | None = None
    date_order: str | None = None
    # The earliest year that two digits stand for.
    first_year: int | None = None
    # What a time of two fields holds: h:m or m:s.
    clock: str | None = None
    # Such as flag or quarter, where some cell has it. docs/model-file.md lists them.
    traits: frozenset[str] = frozenset()
    # Categories spelled like gaps, such as NA.
    gap_like: frozenset[str] = frozenset()
    # For exports: categories as they stand in the cells, where that is not their key in some case.
    # For other columns, the cells' patterns, such as $0,0.0 or 00/00/0000.
    spellings: frozenset[str] = frozenset()
    # As it stands in the file, where tidying changes it.
    heading: str | None = None
    # Whether these rows left a fact open, and something else decided it.
    is_guess: bool = field(default=False, compare=False)
    # For a model's column: its training range, and whether it is from a version 1 file.
    span: tuple[float, float] | None = None
    is_legacy: bool = False

    @property
    def kind(self) -> Kind | None:
        return KINDS.get(self.form)

    @property
    def facts(self) -> tuple[object, ...]:
        """All that decides the cells' values."""
        return (*(getattr(self, name) for name in _FACTS), "seconds" in self.traits)

    def with_traits(self, *traits: str) -> "Style":
        return replace(self, traits=self.traits.union(traits)) if traits else self

    def merge(self, later: "Style") -> "Style":
        """What the earlier rows showed stands."""
        return replace(
            self,
            **{name: getattr(self, name) or getattr(later, name) for name in _FACTS},
            traits=self.traits | later.traits,
            gap_like=self.gap_like | later.gap_like,
            spellings=self.spellings | later.spellings,
        )


NO_STYLE = Style()
