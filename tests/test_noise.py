"""Weights and intervals that follow noise which grows with the signal."""

import numpy as np
import pytest
from conftest import ROOT

import fitgauge as fg

X = np.repeat([1.0, 2, 5, 10, 50, 100, 500, 1000], 3)


def calibration(rng, x=X):
    return (2 + 100 * x) * (1 + rng.normal(0, 0.03, len(x)))


def message(report, code):
    return next((note.message for note in report.notes if note.code == code), None)


def test_a_chosen_model_is_weighted_and_its_scores_are_not(rng):
    y = calibration(rng)
    report, new = fg.fit(X, y), calibration(rng)
    model = report.model
    assert "1/y^2" in message(report, "weights")
    expected = np.polyfit(X, y, 1, w=1 / model.predict(X))[::-1]
    assert [*model.coefficients.values()] == pytest.approx(expected, rel=1e-3)
    assert report.train.mse == pytest.approx(fg.mse(model.predict(X), y))
    assert min(report.validation.mse, report.test.mse) > report.train.mse
    tested = fg.fit(X, y, test=(X, new))
    assert tested.test.mse == pytest.approx(fg.mse(tested.model.predict(X), new))


def test_a_textbook_fit_stays_unweighted_and_names_the_rule(rng):
    y = calibration(rng)
    textbook, alike = fg.fit(X, y, degree=1), fg.fit(X, y, weights=1, max_degree=1)
    for model in (textbook.model, alike.model):
        assert [*model.coefficients.values()] == pytest.approx(np.polyfit(X, y, 1)[::-1])
    assert "1/y^2" in message(textbook, "growing_noise")
    assert not message(fg.fit(X, y, degree=1, weights="1/x^2"), "growing_noise")


def test_counts_get_the_milder_rule_and_even_noise_gets_none(rng):
    x = rng.uniform(1, 100, 1000)
    assert "weights 1/y." in message(fg.fit(x, rng.poisson(3 * x)), "weights")
    x = np.linspace(0, 10, 30)
    fits = [fg.fit(x, np.exp(x / 3) + rng.normal(0, 0.3, 30), test_size=0) for _ in range(50)]
    assert sum(report.model.weighting is not None for report in fits) <= 2


@pytest.mark.parametrize("degree", [None, 1])
def test_intervals_follow_the_noise_on_20_rows(degree, rng, tmp_path):
    x, ends, covered = np.geomspace(1, 100, 20), np.repeat([1.0, 100], 200), []
    for _ in range(40):
        model = fg.fit(x, calibration(rng, x), degree=degree, test_size=0).model
        (lower, upper), fresh = model.predict_interval(ends), calibration(rng, ends)
        inside = ((lower < fresh) & (fresh < upper)).reshape(2, -1).mean(axis=1)
        covered.append([*inside, (upper - lower)[-1] / (upper - lower)[0]])
    assert min(np.mean(covered, axis=0)[:2]) > 0.88
    assert np.median(covered, axis=0)[2] > 5
    model.save(tmp_path / "model.json")
    assert np.array_equal(fg.load(tmp_path / "model.json").predict_interval(ends), (lower, upper))


def test_a_heavy_tailed_proportional_table_keeps_its_line(rng):
    for _ in range(10):
        x = np.exp(rng.normal(15, 2.5, 260))
        model = fg.fit(x, 1.2 * x * (1 + rng.normal(0, 0.12, 260))).model
        assert model.predict(x) == pytest.approx(1.2 * x, rel=0.1, abs=1e4)


def test_wider_tables_are_left_unweighted():
    assert fg.fit(ROOT / "examples" / "flats.csv", "rent").model.weighting is None
