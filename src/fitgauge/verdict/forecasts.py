"""What is said of a forecast against the repeated last season."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from fitgauge.errors import counted
from fitgauge.formatting import show_error
from fitgauge.model.model import Model
from fitgauge.notes import Note
from fitgauge.validation.last_season import LastSeason
from fitgauge.verdict.evidence import Evidence

_SIDES = {"validation": "in validation", "test": "on the test rows"}


def held_to_last_season(evidence: Evidence, sides: Mapping[str, LastSeason]) -> Evidence:
    """A forecast that clearly loses on either side cannot be vouched for."""
    lost = {side: result for side, result in sides.items() if result.wins}
    if not lost:
        return evidence
    obstacle = (
        f"{evidence.name} loses to the simplest forecast. {_figures(lost, evidence)} The series "
        "changes in a way that the model does not follow, so do not rely on it."
    )
    return replace(evidence, obstacle=obstacle)


def about_last_season(evidence: Evidence, sides: Mapping[str, LastSeason]) -> Iterator[Note]:
    if sides:
        yield Note("last_season", _figures(sides, evidence))


def about_horizon(model: object) -> Iterator[Note]:
    if isinstance(model, Model) and (horizon := model.horizon):
        days = horizon.days
        reach = counted(round(days), "day") if days >= 2 else f"{24 * days:.3g} hours"
        message = f"Forecasts were checked up to {reach} ahead. Dates past that are flagged."
        yield Note("horizon", message)


def _figures(sides: Mapping[str, LastSeason], evidence: Evidence) -> str:
    def shown(mse: float) -> str:
        return show_error(mse, evidence.rounding_mse)

    figures = ", and ".join(
        f"{shown(result.mse)} against the model's {shown(result.model_mse)} {_SIDES[side]}"
        for side, result in sides.items()
    )
    return f"Repeating the last {next(iter(sides.values())).season} has an MSE of {figures}."
