"""Reading x back from y."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import fitgauge as fg
from fitgauge.cli import app

X = np.linspace(1, 10, 15)


@pytest.mark.parametrize("slope", [2, -2])
def test_a_lines_interval_is_fiellers(slope, rng):
    y = 3 + slope * X + rng.normal(0, 1, 15)
    line, measured = stats.linregress(X, y), 3 + slope * np.array([-20, 1.5, 7, 40])
    noise = ((y - line.intercept - line.slope * X) ** 2).sum() / 13 * stats.t.ppf(0.95, 13) ** 2
    leading = line.slope**2 - noise / (15 * X.var())
    ends = [
        np.sort(np.roots([leading, -2 * line.slope * d, d**2 - noise * 16 / 15])) + X.mean()
        for d in measured - y.mean()
    ]
    x, lower, upper = fg.fit(X, y, degree=1).model.invert(measured, level=0.9)
    assert x == pytest.approx((measured - line.intercept) / line.slope)
    assert np.column_stack([lower, upper]) == pytest.approx(np.array(ends))


def test_a_saturating_curve(rng):
    model = fg.fit(X, 7 * X / (2 + X) + rng.normal(0, 0.05, 15), family="michaelis-menten").model
    top, half = model.coefficients.values()
    y = np.array([1, 4, top - 0.01, top + 1, np.nan])
    x, lower, upper = model.invert(y)
    assert x[:3] == pytest.approx(half * y[:3] / (top - y[:3]))
    assert (lower[:3] < x[:3]).all()
    assert upper[2] == np.inf
    assert np.isnan([x[3:], lower[3:], upper[3:]]).all()
    assert model.invert(4)[0] == x[1]


def test_the_command_flags_and_explains(rng, tmp_path):
    table = {"dose": X, "y": (X - 4) ** 2 + rng.normal(0, 0.01, 15)}
    fg.fit(table, "y", degree=2).model.save(saved := tmp_path / "model.json")
    (new := tmp_path / "new.csv").write_text("name,y\ntwice,4\nonce,25\nnever,-3\nblank,\n")
    result = CliRunner().invoke(app, ["predict", str(saved), str(new), "--invert"])
    found = pd.read_csv(io.StringIO(result.stdout))
    assert found.prediction.tolist() == pytest.approx(
        [np.nan, 9, np.nan, np.nan], 0.01, nan_ok=True
    )
    assert found.lower[1] < found.prediction[1] < found.upper[1]
    assert "never reaches that 'y': 1 of 4 rows" in result.stderr
    assert "more than once: 1 of 4 rows" in result.stderr
    beyond = fg.predict(fg.fit(X, 2 * X + X % 1, degree=1).model, {"y": [10, 50]}, invert=True)
    assert beyond.outside_range.tolist() == [False, True]


def test_a_feature_that_never_varied_cannot_be_inverted():
    model = fg.fit([1, 2, 2, 2, 5], [1, 2, 3, 4, 6], degree=1, weights=[0, 1, 1, 1, 0]).model
    with pytest.raises(fg.FitgaugeError, match="only one value"):
        model.invert([1])


def test_only_one_numeric_feature_can_be_inverted(rng):
    model = fg.fit(rng.normal(size=(30, 2)), rng.normal(size=30), degree=1).model
    with pytest.raises(fg.FitgaugeError, match="one numeric feature"):
        model.invert([1])
