"""The verdict function, the challenge to our own model, intervals and the progress bar."""

import io
import json
import pickle
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fitgauge as fg
from fitgauge.runtime import progress
from fitgauge.validation.candidate import unvalidated
from fitgauge.validation.comparison import Comparison, gain_error
from fitgauge.validation.score_intervals import with_intervals
from fitgauge.validation.structure import has_structure
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.remarks import about_reference
from fitgauge.verdict.rules import judge


def evidence(train_mse, **rivals):
    train, validation = (fg.Scores(500, mse, mse**0.5, 1 - mse / 10) for mse in (train_mse, 1))
    return Evidence(
        name="It", train=train, validation=validation, test=None, compared_with="any", **rivals
    )


def rival(simpler, gain, error, train_mse=0.5):
    other = replace(unvalidated("B", None), train_mse=train_mse)
    scores = {"own_mse": 1, "mse": 1 - gain, "gain": gain, "gain_error": error}
    return Comparison(rival=other, simpler=simpler, rows=500, **scores)


@pytest.mark.parametrize(
    ("train_mse", "simpler", "gain", "error", "kind"),
    [
        (0.0, True, 0.04, 0.001, "good"),
        (0.0, True, 0.15, 0.05, "overfit"),
        (0.9, True, 0.12, 0.02, "good"),
        (0.9, True, 0.21, 0.001, "overfit"),
        (0.95, False, 0.15, 0.05, "underfit"),
        (0.1, False, 0.21, 0.001, "underfit"),
        (0.5, False, 0.22, 0.1, "inconclusive"),
    ],
)
def test_gains_between_5_and_20_percent_follow_the_signs(train_mse, simpler, gain, error, kind):
    assert judge(evidence(train_mse, relative=rival(simpler, gain, error, train_mse))).kind == kind


@pytest.mark.parametrize(
    ("gain", "error", "kind"), [(0.15, 0.01, "good"), (0.3, 0.2, "good"), (0.22, 0.02, "underfit")]
)
def test_another_family_needs_a_clear_20_percent(gain, error, kind):
    found = evidence(0.9, reference=rival(False, gain, error))
    assert judge(found).kind == kind
    assert len(list(about_reference(found))) == (kind == "good")


@pytest.mark.parametrize(("gain", "kind"), [(0.55, "overfit"), (0.7, "underfit")])
def test_another_family_must_be_materially_better_than_a_winning_relative(gain, kind):
    found = evidence(0.1, relative=rival(True, 0.5, 0.01), reference=rival(False, gain, 0.01))
    assert judge(found).kind == kind


def test_a_gain_that_rests_on_one_fold_is_unsure():
    assert gain_error(np.array([1, 1, 1, 1, 96.0]), np.ones(5)) > 0.7


def steps(rng, rows):
    table = pd.DataFrame(rng.integers(0, 50, (rows, 2)) / 50, columns=["a", "b"])
    table["kind"] = rng.choice(["p", "q", "r"], rows)
    signal = np.floor(4 * table.a) % 2 * (table.b > 0.4) + (table.kind == "p")
    return table.assign(y=signal + rng.normal(0, 0.05, rows))


@pytest.mark.parametrize("options", [{}, {"shuffle": False}, {"folds": 12}])
def test_trees_that_clearly_win_are_the_remedy(options, rng, tmp_path):
    report = fg.fit(steps(rng, 1000), "y", plain=True, **options)
    assert (report.verdict.kind, report.remedy.parameter) == ("underfit", None)
    fresh = steps(rng, 2000)
    fresh[["y", "kind", "b", "a"]].to_csv(tmp_path / "fresh.csv", index=False)
    remedy = pickle.loads(pickle.dumps(report.remedy.model))
    errors = [fg.mse(m.predict(tmp_path / "fresh.csv"), fresh.y) for m in (remedy, report.model)]
    assert errors[0] < 0.8 * errors[1]
    assert (
        json.loads(json.dumps(report.to_dict(), allow_nan=False))["remedy"]["test"]["rows"] == 200
    )


def test_a_groups_own_quirks_are_not_structure(rng):
    x = np.repeat(rng.uniform(-1, 1, (60, 2)), 10, axis=0) + rng.normal(0, 1e-3, (600, 2))
    y = 3 * x[:, 0] + np.repeat(rng.normal(0, 0.5, 60), 10) + rng.normal(0, 0.05, 600)
    table = {"a": x[:, 0], "b": x[:, 1], "who": np.repeat(np.arange(60), 10), "y": y}
    grouped, loose = (
        fg.fit(table, "y", group="who", degree=1),
        fg.fit(table, "y", drop="who", degree=1),
    )
    assert (grouped.verdict.kind, loose.verdict.kind) == ("good", "underfit")
    assert np.divide(*grouped.test.rmse_interval) < np.divide(*loose.test.rmse_interval)


def test_a_plain_polynomial_underfits_housing(public_data):
    report = fg.fit(public_data / "tables" / "housing.csv", "median_house_value", plain=True)
    assert report.verdict.kind == "underfit"
    assert report.remedy.test.r2 > 0.8


def test_structure_is_found_among_idle_columns_and_not_in_noise(rng):
    parts, alarms = np.arange(600) % 5, 0
    for _ in range(40):
        x = rng.lognormal(size=(20, 600))
        noise = rng.standard_t(3, 600) * np.sqrt(x[0])
        alarms += has_structure(x, noise, parts)
    assert alarms <= 1
    assert has_structure(x, noise + 2 * np.sign(np.sin(4 * np.log(x[7]))), parts)


def test_intervals_cover_the_true_scores(rng):
    covered = []
    for _ in range(600):
        errors = rng.normal(size=60)
        y = rng.normal(0, 3**0.5, 60) - errors
        scores = with_intervals(fg.Scores.of_rows(y + errors, y), errors, y, np.ones(60), None)
        ends = ((scores.rmse_interval, 1), (scores.r2_interval, 0.75))
        covered.append([low <= truth <= high for (low, high), truth in ends])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


@pytest.mark.parametrize(
    ("terminal", "patience", "shown"), [(True, 0, True), (True, 999, False), (False, 0, False)]
)
def test_the_bar_shows_for_slow_jobs_on_a_terminal(terminal, patience, shown, monkeypatch):
    stream = io.StringIO()
    monkeypatch.setattr(stream, "isatty", lambda: terminal)
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", patience)
    monkeypatch.setenv("TERM", "xterm")
    with progress.Progress("[red]Reading", 2000, "rows") as bar:
        if shown:
            bar._timer.join()
        bar.advance(1500)
    output = stream.getvalue()
    assert ("[red]Reading" in output and "1,500 of 2,000 rows" in output) if shown else not output


@pytest.mark.parametrize(("test_rows", "kind"), [(30, "inconclusive"), (8, "data-limited")])
def test_a_test_of_every_row_can_belie_folds_that_were_only_fair(test_rows, kind):
    evidence = Evidence(
        name="Degree 2",
        train=fg.Scores.from_spread(30, 0.6, 1),
        validation=fg.Scores.from_spread(30, 0.65, 1),
        test=fg.Scores.from_spread(test_rows, 1.4, 1),
        compared_with="any other",
    )
    assert judge(evidence).kind == kind
