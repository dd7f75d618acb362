"""What `compare` returns."""

from dataclasses import dataclass, fields
from html import escape
from typing import Any

from fitgauge.errors import listed, printable, quoted
from fitgauge.formatting import show_error, show_r2, show_share
from fitgauge.metrics import Scores
from fitgauge.notes import Note
from fitgauge.report.results import plain
from fitgauge.report.tabulation import WARNINGS
from fitgauge.report.terminal import aligned, paragraph


@dataclass(frozen=True)
class Gain:
    """The share of one model's error that another does without, on the same unseen rows."""

    share: float
    # At 95%, as (low, high).
    interval: tuple[float, float]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison:
    """Several estimators on the same folds. Print it to read it."""

    best: str
    # Those whose error cannot be told from the best one's, itself first.
    tied: tuple[str, ...]
    # These three are by name, best first. `errors` are by the `loss` that the ranking rests on.
    scores: dict[str, Scores]
    errors: dict[str, float]
    # `gains[b][a]` is what b gains over a.
    gains: dict[str, dict[str, Gain]]
    loss: str
    # The best estimator, fitted to all the rows.
    model: Any
    notes: tuple[Note, ...]

    @property
    def summary(self) -> str:
        lead = f"{quoted(self.best)} has the lowest {self.loss} on unseen rows"
        if len(self.tied) > 1:
            return f"{lead}, but these rows cannot tell it from {listed(self.tied[1:])}."
        return f"{lead}, and is surely better than the other{'s' * (len(self.scores) > 2)}."

    def to_dict(self) -> dict[str, Any]:
        """Keyed by the attribute names, and ready for strict JSON: what is undefined is None."""
        return {
            name: plain(getattr(self, name))
            for name in ("summary", *(f.name for f in fields(self)))
        }

    def to_text(self, width: int = 80) -> str:
        def wrapped(texts: list[tuple[str, str]]) -> list[str]:
            lines = (line for lead, text in texts for line in paragraph(lead, "", text, width))
            return ["".join(text for text, _ in line) for line in lines]

        warnings = [("Warning: ", note.message) for note in self.notes if note.code in WARNINGS]
        others = [("- ", note.message) for note in self.notes if note.code not in WARNINGS]
        table = [line.rstrip() for line in aligned(self._cells(), labelled=True)]
        return "\n".join(
            [*wrapped([("", self.summary), *warnings]), "", *table, "", *wrapped(others)]
        )

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: list[str]) -> str:
            return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)

        heading, *rows = self._cells()
        body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
        table = (
            f"<table><thead><tr>{tagged('th', heading)}</tr></thead><tbody>{body}</tbody></table>"
        )
        notes = tagged("p", [note.message for note in self.notes])
        return f"<div>{tagged('p', [self.summary])}{table}{notes}</div>"

    def __repr__(self) -> str:
        return self.to_text()

    def _cells(self) -> list[list[str]]:
        rows = [["", self.loss, "RMSE", "MAE", "R²", "the best gains (95%)", ""]]
        for name, scores in self.scores.items():
            errors = map(show_error, (self.errors[name], scores.rmse, scores.mae))
            outcome = ["", "best"]
            if gain := self.gains[self.best].get(name):
                low, high = (
                    "under -99%" if end < -0.99 else show_share(end) for end in gain.interval
                )
                outcome = [
                    f"{show_share(gain.share)} ({low} to {high})",
                    "tied" * (name in self.tied),
                ]
            rows.append([printable(name), *errors, show_r2(scores.r2, 3), *outcome])
        return rows
