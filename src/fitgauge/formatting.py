"""How scores are written, in verdicts and in tables alike."""

import math


def show_r2(value: float, places: int = 2) -> str:
    """With more places near 1, so that a fit that is not perfect never looks it."""
    if math.isnan(value):
        return "undefined"
    if value <= -1000:
        return f"{value:.3g}" if value <= -1e6 else f"{value:.0f}"
    if 0.9999995 <= value < 1 - 1e-12:
        return ">0.999999"
    while value < 1 - 1e-12 and round(value, places) >= 1:
        places += 1
    return f"{value:z.{places}f}"


def show_error(value: float, rounding: float = 0.0) -> str:
    """Four digits, in plain notation where that reads easily. Rounding noise is 0."""
    if math.isnan(value):
        return "undefined"
    if 1000 <= value < 1e10:
        return f"{value:,.0f}"
    return "0" if value <= rounding else f"{value:#.4g}".rstrip(".")


def show_share(value: float) -> str:
    return "over 99%" if value > 0.99 else f"{value:.0%}"


def show_p(value: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:.2g}" if value >= 1e-15 else "<1e-15"


def show_value(value: object) -> str:
    """A parameter's value, as it would be typed."""
    return repr(float(f"{value:.6g}")) if isinstance(value, float) else repr(value)
