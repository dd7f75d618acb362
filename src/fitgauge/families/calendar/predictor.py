"""A fitted calendar model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.encoding import Input
from fitgauge.errors import counted
from fitgauge.families.calendar.regression import Solution
from fitgauge.families.calendar.terms import INPUT_REACH, NO_INPUT, Term, design
from fitgauge.predictor.expression import Call, Held, Named, Node, Product, Scaled, Sum
from fitgauge.predictor.fields import Document, Field
from fitgauge.predictor.interface import FileContext, Predictor
from fitgauge.predictor.notation import Statement, indicator, minus, signed_terms, symbol
from fitgauge.validation.dates import Clock


@dataclass(frozen=True, eq=False)
class Calendar(Predictor):
    """A trend through knots plus weighted terms, or `exp` of that, plus any partner's values."""

    family = "calendar"

    clock: Clock
    # What its calendar terms follow, in words.
    cycles: tuple[str, ...]
    basis: tuple[Term, ...]
    scalings: Floats
    solution: Solution
    partner: Predictor | None
    rows: int
    rmse: float

    @classmethod
    def read(cls, field: Field, context: FileContext) -> "Calendar":
        inputs, hours, partner = context.encoding.inputs, field["hours"], None
        last = len(inputs) - 1
        clock = Clock(field["date"].whole(0, last), None if hours.is_null else hours.whole(0, last))
        terms = field["terms"].entries()
        basis = tuple(
            Term(
                term["input"].whole(NO_INPUT, last),
                term["power"].whole(1, 2),
                term["frequency"].number(0),
                term["phase"].number(),
            )
            for term in terms
        )
        knots = field["knots"].numbers()
        field["knots"].require(len(knots) > 1 and (np.diff(knots) > 0).all(), "two or more, rising")
        weights = np.array([term["weight"].number() for term in terms])
        solution = Solution(
            field["log"].flag(), knots, field["levels"].numbers(len(knots)), weights
        )
        if not (part := field["partner"]).is_null:
            part.require(part["family"].text() not in (cls.family, "trees"), "of a shorter family")
            partner = context.read(part, context)
        scalings, cycles = field["scalings"].matrix(len(inputs), 2), field["cycles"].texts()
        field["scalings"].require((scalings[:, 1] > 0).all(), "origins with scales above 0")
        return cls(clock, cycles, basis, scalings, solution, partner, context.rows, context.rmse)

    @property
    def name(self) -> str:
        return "calendar"

    @property
    def description(self) -> str:
        own = f"calendar model of {in_words(self.cycles)}, with {counted(len(self.basis), 'term')}"
        return own + (f", added to a {self.partner.description}" if self.partner else "")

    @property
    def parameters(self) -> float:
        own = 2 + sum(1 + bool(term.frequency) for term in self.basis)
        return own + (self.partner.parameters if self.partner else 0)

    @property
    def terms(self) -> int:
        return 1 + len(self.basis) + (self.partner.terms if self.partner else 0)

    @property
    def reach(self) -> tuple[float, float]:
        return 0.0 if self.solution.is_log and not self.partner else -math.inf, math.inf

    def predict(self, x: Floats, out: Floats) -> None:
        (is_log, knots, levels, weights), days = self.solution, self.clock.days(x)
        own = np.interp(days, knots, levels) + weights @ design(self.basis, self.scalings, x, days)
        out[:] = 0
        if self.partner:
            self.partner.predict(x, out)
        out += np.exp(own) if is_log else own

    @cached_property
    def _ramps(self) -> list[tuple[float, float, float]]:
        """Each stretch of the trend: its first day, its last, and its slope."""
        _, knots, levels, _ = self.solution
        slopes = (np.diff(levels) / np.diff(knots)).tolist()
        return list(zip(knots[:-1].tolist(), knots[1:].tolist(), slopes, strict=True))

    def statements(self, inputs: Sequence[Input], target: str) -> list[Statement]:
        is_log, _, levels, weights = self.solution
        tolerance = 1e-7 * (np.ptp(levels) + np.abs(weights).sum())
        terms = [
            ("*".join(self._factors(term, inputs)), weight, abs(weight))
            for term, weight in zip(self.basis, weights, strict=True)
        ]
        ramps = [("", levels[0], abs(levels[0]))] + [
            (f"clip({minus('`t`', round(a, 4))}, 0, {b - a:.8g})", slope, abs(slope) * (b - a))
            for a, b, slope in self._ramps
        ]
        days = f"days_since({symbol(inputs[self.clock.date].column)}, 1970-01-01)"
        if self.clock.hours is not None:
            days += f" + {symbol(inputs[self.clock.hours].column)}/24"
        # Backquotes keep these names apart from the columns', which need none if they are words.
        total = "`trend` + `terms`" if terms else "`trend`"
        own = [f"exp({total})" if is_log else total] + ["+ `base`"] * bool(self.partner)
        lines = [Statement(symbol(target), tuple(own)), Statement("`t`", (days,))]
        lines += [Statement("`terms`", tuple(signed_terms(terms, tolerance)))] * bool(terms)
        lines.append(Statement("`trend`", tuple(signed_terms(ramps, tolerance))))
        if self.partner:
            first, *others = self.partner.statements(inputs, "base")
            lines += [first._replace(name="`base`"), *others]
        return lines

    def _factors(self, term: Term, inputs: Sequence[Input]) -> Iterator[str]:
        if term.input != NO_INPUT and (item := inputs[term.input]).is_indicator:
            yield indicator(item)
        elif term.input != NO_INPUT:
            (origin, scale), value = self.scalings[term.input], symbol(item.column)
            value = f"days_since({value}, 1970-01-01)" if item.kind == "date" else value
            held = f"clip(({minus(value, origin)})*{scale:.8g}, -{INPUT_REACH}, {INPUT_REACH})"
            yield held + "^2" * (term.power == 2)
        if term.frequency:
            angle = minus(f"2*pi*`t`/{1 / term.frequency:.12g}", -round(term.phase, 6))
            yield f"sin({angle})"

    def expression(self, inputs: Sequence[Input], values: Sequence[Node], most: int | None) -> Node:
        (is_log, _, levels, weights), days = self.solution, values[self.clock.date]
        if self.clock.hours is not None:
            days = Named("days", Sum((days, Scaled(values[self.clock.hours], 0, 1 / 24))))
        # Each ramp starts from its first day, which the constant takes back.
        start = float(levels[0]) - sum(first * slope for first, _, slope in self._ramps)
        parts: list[Node] = [start]
        parts += [Product((slope, Held(days, a, b))) for a, b, slope in self._ramps if slope]
        for term, weight in list(zip(self.basis, weights.tolist(), strict=True))[:most]:
            factors: list[Node] = [weight]
            if term.input != NO_INPUT:
                factors.append(self._input(term, inputs[term.input], values[term.input]))
            if term.frequency:
                rate = math.tau * term.frequency
                factors.append(Call("sin", Scaled(days, -term.phase / rate, rate)))
            parts.append(Product(tuple(factors)))
        own: Node = Named("calendar", Sum(tuple(parts)))
        own = Call("exp", own) if is_log else own
        return Sum((own, self.partner.expression(inputs, values, most))) if self.partner else own

    def _input(self, term: Term, item: Input, value: Node) -> Node:
        if item.is_indicator:
            return value
        origin, scale = self.scalings[term.input].tolist()
        held = Held(value, origin - INPUT_REACH / scale, origin + INPUT_REACH / scale)
        scaled = Scaled(held, origin, scale)
        return scaled if term.power == 1 else Call("square", scaled)

    def document(self) -> Document:
        is_log, knots, levels, weights = self.solution
        return {
            **self.clock._asdict(),
            "cycles": self.cycles,
            "log": is_log,
            "knots": knots.tolist(),
            "levels": levels.tolist(),
            "scalings": self.scalings.tolist(),
            "terms": [
                {**term._asdict(), "weight": weight}
                for term, weight in zip(self.basis, weights.tolist(), strict=True)
            ],
            "partner": self.partner and {"family": self.partner.family, **self.partner.document()},
        }


def in_words(cycles: Sequence[str]) -> str:
    *first, last = "trend", *cycles
    return f"{', '.join(first)} and {last}" if first else "a moving level and trend"
