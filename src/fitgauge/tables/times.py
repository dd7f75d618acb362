"""Times of day and durations, read as hours."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import pyarrow.compute as pc

from fitgauge.arrays import Flags, Floats
from fitgauge.errors import option, quoted
from fitgauge.tables.cells import Texts, capture, digits, flags, matches
from fitgauge.tables.column import DoubtError
from fitgauge.tables.style import Style

CLOCKS = ("h:m", "m:s")
_FRACTION = r"(?:[.,]\d+)?"
TIME = re.compile(
    r"(?P<minus>-)?(?:(?P<days>\d{1,6}) days?,? \+?)?(?P<first>\d{1,6})"
    rf":(?P<second>[0-5]\d{_FRACTION})(?::(?P<third>[0-6]\d{_FRACTION}))? ?(?P<half>[ap]m)?"
)


def is_time(text: str) -> bool:
    return TIME.fullmatch(text) is not None


def duration_text(duration: timedelta) -> str:
    minutes, rest = divmod(abs(duration), timedelta(minutes=1))
    seconds = f"{rest.seconds:02}.{rest.microseconds:06}".rstrip("0").rstrip(".")
    return f"{'-' * (duration.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds}"


def hour_of_day(hours: Floats, halves: Texts) -> Floats:
    before, after = (flags(pc.equal(halves, half)) for half in ("am", "pm"))
    return np.where(before | after, hours % 12 + 12 * after, hours)


@dataclass(frozen=True, eq=False)
class Times:
    texts: Texts
    parts: dict[str, Texts]
    found: Flags
    # Those of two fields, such as 12:30.
    short: Flags
    # As far as the texts show it.
    style: Style

    def guessed(self, usual: Style) -> Style:
        """With a meaning for the times of two fields. Where all are such, it is only a scale."""
        if not self.short.any():
            return self.style
        beside_seconds = "seconds" in self.style.traits
        beyond_a_day = "seconds" in usual.traits and digits(self.parts["first"]).max() > 24
        if usual.clock or not (beside_seconds or beyond_a_day):
            return replace(self.style, clock=usual.clock or "h:m", is_guess=not usual.clock)
        row = int(self.short.argmax())
        raise DoubtError(
            row,
            f"has {quoted(self.texts[row].as_py())}, which may be hours and minutes, or minutes "
            f"and seconds. Choose with {option('clock', 'h:m')} or 'm:s'.",
        )

    def hours(self, clock: str | None) -> Floats:
        first, second, third, days = (
            digits(self.parts[name]) for name in ("first", "second", "third", "days")
        )
        seconds = hour_of_day(first, self.parts["half"]) * 3600 + second * 60 + third
        seconds = np.where(self.short & (clock == "m:s"), first * 60 + second, seconds)
        # In "-1 days +23:00:00", as pandas writes it, only the days are negative.
        sign = np.where(matches(self.parts["minus"], "-"), -1, 1)
        return np.where(days > 0, sign * days * 86_400 + seconds, sign * seconds) / 3600


def find_times(texts: Texts, known: Style) -> Times:
    found, parts = capture(texts, TIME.pattern)
    long = flags(pc.not_equal(parts["third"], ""))
    short = found & ~long & flags(pc.equal(parts["half"], ""))
    traits = {
        "text": True,
        "seconds": long.any() or "seconds" in known.traits,
        "duration": (found & matches(texts, "-.*|.*day.*")).any(),
    }
    clock = known.clock or (_evident_clock(parts, short, long) if short.any() else None)
    style = Style(form="clock", clock=clock, traits=frozenset(filter(traits.get, traits)))
    return Times(texts, parts, found, short, style)


def _evident_clock(parts: dict[str, Texts], short: Flags, long: Flags) -> str | None:
    """Stopwatches leave out the hours when there are none, and clocks the seconds."""
    if matches(parts["second"], r".*[.,].*")[short].any():
        return "m:s"
    if not matches(parts["half"], "").all():
        return "h:m"
    if not long.any():
        return None
    first = digits(parts["first"])
    if first[short].max() <= first[long].max() + 1:
        return "h:m"
    return "m:s" if first[long].max() < 24 < first[short].max() < 60 else None
