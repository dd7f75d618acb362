"""The usual curves. Each is a formula, and a grid of starts for its nonlinear parameters."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.encoding import Input
from fitgauge.families.curves.formula import Edges, Formula, Operation, Tree
from fitgauge.families.curves.parsing import parse

_POWERS = "powers"
_MOST_POWERS = 10
# From this many times its range away from zero, as years are, x is counted from its lowest value.
_FAR = 3


@dataclass(frozen=True, eq=False)
class Form:
    """An equation whose parameters are still to be found."""

    # As it reads after "the": "logistic with offset".
    title: str
    formula: Formula
    # A row for each start, and a column for each nonlinear parameter.
    starts: Floats
    positive: Collection[str] = ()
    edges: Edges = ()
    turns: bool = False
    # Whether, as fitted, it goes far past every target within the range of the rows.
    strays: bool = False
    # Whether it is a sum of parts that are never negative, each times a linear parameter.
    has_positive_parts: bool = False


@dataclass(frozen=True)
class _Grids:
    """Starts that follow the rows, so that they serve at any scale."""

    x: Floats
    y: Floats

    @cached_property
    def places(self) -> Floats:
        ordered = np.unique(self.x)
        return ordered[np.linspace(0, len(ordered) - 1, 9).round().astype(np.intp)]

    @property
    def span(self) -> float:
        return float(self.places[-1] - self.places[0])

    @cached_property
    def doses(self) -> Floats:
        lowest = float(self.x[self.x > 0].min())
        return lowest / 3 * (12 * float(self.places[-1]) / lowest) ** np.linspace(0, 1, 10)

    def rates(self) -> dict[str, Floats]:
        closest = max(self.places[1] - self.places[0], self.span * 1e-9)
        rates = (16 * self.span / closest) ** np.linspace(0, 1, 8) / (4 * self.span)
        return {"k": np.append(-rates, rates)}

    def exponents(self) -> dict[str, Floats]:
        return {"b": np.array([-3, -1.5, -0.7, -0.2, 0.2, 0.5, 0.8, 1.1, 1.5, 2, 3, 6])}

    def steps(self) -> dict[str, Floats]:
        return {"k": np.array([-20, -6, 6, 20]) / self.span, "m": self.places}

    def responses(self) -> dict[str, Floats]:
        return {"e": np.append(self.doses, self.places[2:7:2]), "b": np.array([1.0, 4.0])}

    def peaks(self) -> dict[str, Floats]:
        extremes = self.x[[self.y.argmin(), self.y.argmax()]]
        return {"m": np.append(self.places, extremes), "w": self.span * np.array([0.03, 0.1, 0.3])}


@dataclass(frozen=True)
class _Curve:
    # As `family=` takes it.
    name: str
    title: str
    # In x, or in t, which is x counted from an origin near the rows.
    text: str
    grid: Callable[[_Grids], dict[str, Floats]]
    positive: Collection[str] = ()


_LOGISTIC, _RESPONSE, _PEAK = "a/(1 + exp(-k*(x - m)))", "(1 + (x/e)^b)", "a*exp(-((x - m)/w)^2/2)"
# The shortest first.
_CURVES = (
    _Curve("exponential", "exponential", "a*exp(k*t)", _Grids.rates),
    _Curve("power", "power law", "a*x^b", _Grids.exponents),
    _Curve("logarithm", "logarithm", "a + b*log(x)", lambda _: {}),
    _Curve(
        "michaelis-menten", "Michaelis-Menten curve", "V*x/(K + x)", lambda g: {"K": g.doses}, "K"
    ),
    _Curve("plateau", "rise to a plateau", "a*(1 - exp(-k*x))", lambda g: {"k": 1 / g.doses}, "k"),
    _Curve("exponential", "exponential with offset", "a*exp(k*t) + c", _Grids.rates),
    _Curve("power", "power law with offset", "a*x^b + c", _Grids.exponents),
    _Curve("logarithm", "logarithm with offset", "a + b*log(x + c)", lambda g: {"c": g.doses}, "c"),
    _Curve("logistic", "logistic curve", _LOGISTIC, _Grids.steps),
    _Curve("log-logistic", "falling log-logistic", f"a/{_RESPONSE}", _Grids.responses, "eb"),
    _Curve("log-logistic", "rising log-logistic", f"a*(1 - 1/{_RESPONSE})", _Grids.responses, "eb"),
    _Curve("peak", "peak", _PEAK, _Grids.peaks, "w"),
    _Curve("logistic", "logistic with offset", f"{_LOGISTIC} + c", _Grids.steps),
    _Curve(
        "log-logistic", "log-logistic with offset", f"a/{_RESPONSE} + c", _Grids.responses, "eb"
    ),
    _Curve("peak", "peak with offset", f"{_PEAK} + c", _Grids.peaks, "w"),
)
NAMES = (*dict.fromkeys(curve.name for curve in _CURVES), _POWERS)
_FOR_ANY_SIGN = ("exponential", "logistic", "peak")


def named_forms(
    names: Collection[str], inputs: Sequence[Input], x: Floats, y: Floats
) -> Iterator[Form]:
    """Those of these names that suit the inputs. `x` and `y` are a sample of the rows."""
    if any(item.kind != "number" for item in inputs):
        return
    if len(inputs) == 1 and np.ptp(x[0]):
        yield from _single_forms(names, inputs[0], _Grids(x[0], y))
    elif _POWERS in names and 1 < len(inputs) <= _MOST_POWERS:
        yield from _product_of_powers(inputs, x, y)


def _single_forms(names: Collection[str], item: Input, grids: _Grids) -> Iterator[Form]:
    origin = item.low if abs(item.low) > _FAR * (item.high - item.low) else 0.0
    for curve in _CURVES:
        is_signed = curve.name in _FOR_ANY_SIGN
        if curve.name in names and (is_signed or item.low >= 0):
            formula, grid = _formula(curve.text, 1, origin), curve.grid(grids)
            starts = list(product(*(grid[name].tolist() for name in formula.nonlinear)))
            edges = () if is_signed else ((0, item.low),)
            turns, is_positive = curve.name == "peak", curve.name != "logarithm"
            yield Form(
                curve.title, formula, np.array(starts), curve.positive, edges, turns, is_positive
            )


def _product_of_powers(inputs: Sequence[Input], x: Floats, y: Floats) -> Iterator[Form]:
    """It starts from the straight fit of the logarithms."""
    if min(item.low for item in inputs) > 0:
        logs = np.vstack([np.ones(len(y)), np.log(x)])[:, y != 0]
        exponents = np.linalg.lstsq(logs.T, np.log(np.abs(y[y != 0])), rcond=None)[0][1:]
        text = "a" + "".join(f"*x{number}^b{number}" for number in range(1, len(x) + 1))
        edges = tuple((place, item.low) for place, item in enumerate(inputs))
        formula = _formula(text, len(x), 0)
        yield Form(
            "product of powers", formula, exponents[None], edges=edges, has_positive_parts=True
        )


@lru_cache(256)
def _formula(text: str, numbers: int, origin: float) -> Formula:
    columns: dict[str, Tree] = {f"x{place + 1}": place for place in range(numbers)}
    columns |= {"x": 0, "t": Operation("-", (0, origin)) if origin else 0}
    return parse(text, columns)
