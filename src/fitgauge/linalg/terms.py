"""The terms of a polynomial, ordered by degree so that each lower degree is a leading block."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple, TypeAlias

MAX_TERMS = 5000
MAX_DEGREE = 100

# The columns multiplied together, in rising order: (0, 0, 2) is x0² · x2, and () is the constant.
Term: TypeAlias = tuple[int, ...]


class Step(NamedTuple):
    """A run of terms, each an earlier term times one more power of `column`."""

    made: slice
    parents: slice
    column: int
    parent_power: int


@dataclass(frozen=True, eq=False)
class Terms:
    """All products up to `degree`, column `j` to at most the power `caps[j]`, and the shifts."""

    caps: tuple[int, ...]
    shifts: int
    degree: int

    @cached_property
    def ends(self) -> tuple[int, ...]:
        """How many terms each degree has, from 0. Cheap even where they number billions."""
        exactly = [1] + [0] * self.degree
        for cap in self.caps:
            exactly = [sum(exactly[max(d - cap, 0) : d + 1]) for d in range(self.degree + 1)]
        if self.degree:
            exactly[1] += self.shifts
        return tuple(accumulate(exactly))

    def __len__(self) -> int:
        return self.ends[-1]

    @cached_property
    def products(self) -> tuple[Term, ...]:
        found: list[Term] = [()]
        previous: list[Term] = [()]
        for degree in range(1, self.degree + 1):
            previous = [
                (*term, column)
                for term in previous
                for column in range(term[-1] if term else 0, len(self.caps))
                if term.count(column) < self.caps[column]
            ]
            found += previous
            if degree == 1:
                found += [(len(self.caps) + shift,) for shift in range(self.shifts)]
        return tuple(found)

    @cached_property
    def linear_columns(self) -> list[int] | slice:
        """The columns behind the terms of degree 1; a slice, which copies nothing, if all are."""
        if self.degree and all(self.caps):
            return slice(None)
        return [term[0] for term in self.products if len(term) == 1]

    @property
    def complete(self) -> bool:
        return not self.shifts and min(self.caps, default=0) >= self.degree

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """How to build the terms of degree 2 and up."""
        return tuple(self._steps(split_powers=True))

    @cached_property
    def long_steps(self) -> tuple[Step, ...]:
        """Fewer, longer steps, for a basis whose factor is the same for every power."""
        return tuple(self._steps(split_powers=False))

    def _steps(self, split_powers: bool) -> Iterator[Step]:
        position = {term: index for index, term in enumerate(self.products)}
        runs: dict[tuple[int, int, int, int], list[int]] = {}
        for index, term in enumerate(self.products):
            if len(term) > 1:
                power = term.count(term[0]) - 1 if split_powers else 0
                key = (len(term), term[0], power, index - position[term[1:]])
                runs.setdefault(key, []).append(index)
        for (_, column, power, distance), made in runs.items():
            first, last = made[0], made[-1] + 1
            yield Step(slice(first, last), slice(first - distance, last - distance), column, power)

    def up_to(self, degree: int) -> "Terms":
        return terms_for(self.caps, self.shifts, degree)


terms_for = lru_cache(maxsize=64)(Terms)
