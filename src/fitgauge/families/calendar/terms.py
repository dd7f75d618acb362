"""The terms that a date offers, in blocks that validation keeps or drops whole."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.encoding import Input
from fitgauge.validation.cycles import DAY, WEEK, YEAR, Cycle, spacing
from fitgauge.validation.thresholds import FEWEST_TURNS

NO_INPUT = -1
# A cycle's outline comes first, and then its detail: the last harmonic of each.
_HARMONICS = {DAY: (4, 12), WEEK: (3,), YEAR: (2, 6, 20)}
# Of a cycle whose shape changes with something else.
_CHANGING_HARMONICS = {DAY: 4, WEEK: 3, YEAR: 2}
_MOST_TERMS, _MOST_INTERACTING = 300, 6
# An input is held within this many half-widths of the middle of its training range.
INPUT_REACH = 1.5


class Term(NamedTuple):
    """`input ** power * sin(2 pi * frequency * days + phase)`, the input running from -1 to 1."""

    input: int = NO_INPUT
    power: int = 1
    # In turns a day. At 0 there is no wave.
    frequency: float = 0.0
    phase: float = 0.0


class Block(NamedTuple):
    # Empty for those that are no calendar terms.
    name: str
    terms: tuple[Term, ...]
    # A cycle that the rows show has only to do no harm. Any other block must earn its place.
    is_cycle: bool = False


def scalings_of(inputs: Sequence[Input]) -> Floats:
    """The origin and the scale that take each input to -1..1. An indicator stays 0 or 1."""
    ranges = ((-1.0, 1.0) if item.is_indicator else (item.low, item.high) for item in inputs)
    return np.array([(low / 2 + high / 2, 2 / (high - low or 2)) for low, high in ranges])


def design(terms: Sequence[Term], scalings: Floats, x: Floats, days: Floats) -> Floats:
    """Terms by rows. `scalings` has a row for each input."""
    values = np.ones((len(terms), len(days)))
    for row, term in zip(values, terms, strict=True):
        if term.frequency:
            np.sin(math.tau * term.frequency * days + term.phase, out=row)
        if term.input != NO_INPUT:
            origin, scale = scalings[term.input]
            row *= ((x[term.input] - origin) * scale).clip(-INPUT_REACH, INPUT_REACH) ** term.power
    return values


def offered_blocks(
    inputs: Sequence[Input], days: Floats, cycles: Sequence[Cycle], telling: list[int]
) -> list[Block]:
    """The first always stays. `telling` are the inputs to use, the likeliest to matter first."""
    numbers = [j for j in telling if not inputs[j].is_indicator]
    blocks = [Block("", tuple(Term(j) for j in telling))]
    blocks += _cycle_blocks(days, cycles)
    blocks.append(Block("", tuple(Term(j, power=2) for j in numbers)))
    columns = list(dict.fromkeys(inputs[j].column for j in telling))[:_MOST_INTERACTING]
    for column, cycle in product(columns, cycles):
        frequencies = _harmonics(cycle, days, 1, _CHANGING_HARMONICS[cycle])
        own = [j for j in telling if inputs[j].column == column and inputs[j].kind != "gap"]
        terms = tuple(term for j in own for term in _waves(frequencies, j))
        blocks.append(Block(f"{cycle.name} by {column}", terms))
    kept, room = blocks[:1], min(_MOST_TERMS, len(days)) - len(telling)
    for block in blocks[1:]:
        if 0 < len(block.terms) <= room:
            kept.append(block)
            room -= len(block.terms)
    return kept


def _cycle_blocks(days: Floats, cycles: Sequence[Cycle]) -> Iterator[Block]:
    for cycle in cycles:
        first = 1
        for last in _HARMONICS[cycle]:
            yield Block(cycle.name, _waves(_harmonics(cycle, days, first, last)), is_cycle=True)
            first = last + 1
    if DAY in cycles:
        # The product of two waves is a pair of waves, at the sum and the difference of their rates.
        daily = _harmonics(DAY, days, 1, _CHANGING_HARMONICS[DAY])
        for cycle in (WEEK, YEAR):
            if np.ptp(days) >= FEWEST_TURNS * cycle.days:
                slower = _harmonics(cycle, days, 1, _CHANGING_HARMONICS[cycle])
                rates = [a + sign * b for a, b, sign in product(daily, slower, (-1, 1))]
                yield Block(f"{DAY.name} by {cycle.name}", _waves(rates))


def _harmonics(cycle: Cycle, days: Floats, first: int, last: int) -> list[float]:
    """Those that these dates can tell from slower ones."""
    places = len(np.unique(cycle.step_numbers(days) % cycle.steps))
    if cycle is YEAR and spacing(days) < 27:  # Finer than months.
        places = int(cycle.days / spacing(days))
    return [k / cycle.days for k in range(first, min(last, places // 2) + 1)]


def _waves(frequencies: Iterable[float], input: int = NO_INPUT) -> tuple[Term, ...]:
    """A sine and a cosine of each."""
    return tuple(Term(input, 1, f, phase) for f in frequencies for phase in (0.0, math.pi / 2))


def joined(terms: Sequence[Term], weights: Floats) -> tuple[tuple[Term, ...], Floats]:
    """With each sine and its cosine as one shifted wave."""
    sums: dict[Term, complex] = {}
    for term, weight in zip(terms, weights, strict=True):
        key = term._replace(phase=0.0)
        sums[key] = sums.get(key, 0) + weight * np.exp(1j * term.phase)
    shifted = (t._replace(phase=float(np.angle(z))) if t.frequency else t for t, z in sums.items())
    return tuple(shifted), np.array([abs(z) if t.frequency else z.real for t, z in sums.items()])
