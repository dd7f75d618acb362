import json

import numpy as np
import pandas as pd
import pytest
from helpers import codes, message
from long_tables import small_pieces
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error, r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from typer.testing import CliRunner

import fitgauge as fg
from fitgauge.cli import app


def predictions(model, X, y):
    trained = len(y) * 3 // 4
    table = pd.DataFrame(X).add_prefix("x")
    split = np.where(np.arange(len(y)) < trained, "train", "test")
    return table.assign(
        actual=y, predicted=model.fit(X[:trained], y[:trained]).predict(X), split=split
    )


def line(rng, signal=lambda x: x, noise=0.5, model=None, rows=400):
    X = rng.uniform(-3, 3, (rows, 1))
    return predictions(model or LinearRegression(), X, signal(X[:, 0]) + rng.normal(0, noise, rows))


def run(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("options", "with_features", "without"),
    [
        ({}, "good", "good"),
        ({"noise": 3}, "data-limited", "inconclusive"),
        ({"signal": lambda x: x**2 + 6 * x}, "underfit", "underfit"),
        ({"model": KNeighborsRegressor(1), "noise": 1}, "overfit", "overfit"),
        ({"noise": 0}, "good", "good"),
        ({"rows": 12, "noise": 3}, "inconclusive", "inconclusive"),
    ],
)
def test_verdicts_with_and_without_features(options, with_features, without, rng):
    table = line(rng, **options)
    assert fg.check(table).verdict.kind == with_features
    bare = fg.check(table, drop="x0")
    assert bare.verdict.kind == without
    assert "predictions alone" in message(bare, "evidence")
    rescaled = table.assign(actual=table.actual * 1e-9, predicted=table.predicted * 1e-9)
    assert fg.check(rescaled).verdict.kind == with_features


def test_a_forests_gap_is_not_taken_for_overfitting():
    table = predictions(
        RandomForestRegressor(30, random_state=0), *make_friedman1(1000, noise=1, random_state=0)
    )
    report = fg.check(table[["actual", "predicted", "split"]])
    assert fg.diagnose_scores(report.train.r2, report.test.r2).kind == "overfit"
    assert report.verdict.kind == "good"
    assert fg.check(table).verdict.kind != "overfit"


def test_scores_and_sample_do_not_depend_on_chunks(rng, tmp_path, monkeypatch):
    table = line(rng, rows=30_000).sort_values("actual")
    table[["actual", "predicted"]] += 1e6
    whole = fg.check(table)
    small_pieces(monkeypatch)
    table.to_csv(tmp_path / "t.csv", index=False)
    chunked = fg.check(tmp_path / "t.csv")
    for side in ("train", "test"):
        rows, scores = table[table.split == side], getattr(chunked, side)
        assert scores.mse == pytest.approx(
            mean_squared_error(rows.actual, rows.predicted), rel=1e-9
        )
        assert scores.r2 == pytest.approx(r2_score(rows.actual, rows.predicted), rel=1e-9)
    assert chunked.verdict == whole.verdict
    assert chunked.train_sample.actual.tolist() == whole.train_sample.actual.tolist()
    assert len(chunked.train_sample.actual) == 2000


@pytest.mark.parametrize(
    ("name", "train", "test", "options"),
    [
        ("split", " TRAIN", "Test ", {}),
        ("set", "Training set", "Hold-out", {}),
        ("Partition", "1_Training", "2_Testing", {}),
        ("sample", "in-sample", "out of sample", {}),
        ("split", "train", "val", {}),
        ("is_test", False, True, {}),
        ("isTrain", 1, 0, {}),
        ("in_training_set", "yes", "no", {}),
        ("holdout", "N", "Y", {}),
        ("fold", 3, 0, {"test_label": 0}),
        ("split", "alt", "neu", {"train_label": "alt", "test_label": "neu"}),
    ],
)
def test_splits_as_people_spell_them(name, train, test, options, rng):
    table = line(rng, rows=40)
    table[name] = [train if side == "train" else test for side in table.pop("split")]
    report = fg.check(table, split=name, **options)
    assert (report.train.rows, report.test.rows) == (30, 10)


def test_a_third_side_and_gaps(rng):
    table = line(rng)
    table.loc[:49, "split"] = "validation"
    table.loc[60, "split"] = table.loc[61, "actual"] = table.loc[399, "predicted"] = None
    report = fg.check(table)
    assert (report.train.rows, report.validation.rows, report.test.rows) == (248, 50, 99)
    assert "3 rows" in message(report, "incomplete_rows")


def test_columns_worked_out_from_the_errors_are_no_features(rng):
    table = line(rng)
    table["resid"] = (table.actual - table.predicted).round(3)
    table["ape"] = 100 * (table.resid / table.actual).abs()
    table["y_again"] = table.actual
    table["row_id"] = range(400)
    report = fg.check(table)
    assert report.verdict.kind == "good"
    assert [column.name for column in report.train_sample.features] == ["x0"]
    assert fg.check(table, features="resid").verdict.kind == "underfit"


def test_worse_than_the_mean_is_explained():
    table = {"actual": [1, 2, 3, 4] * 2, "predicted": [1, 2, 3, 4, 11, 12, 13, 14]}
    report = fg.check(table | {"split": ["train"] * 4 + ["test"] * 4})
    assert report.test.r2 == pytest.approx(-79)
    assert "negative_r2" in codes(report)


def test_the_command_is_a_gate(rng, tmp_path):
    table = line(rng, signal=np.square).rename(columns={"actual": "[b]y", "x0": "[red]x\x1b[2J"})
    table.to_csv(path := tmp_path / "predictions.csv")
    arguments = [path, "--actual", "[b]y", "--predicted", "Predicted", "--split", "split"]
    result = run(*arguments, "--fail-on", "overfit,underfit")
    assert (result.exit_code, result.stdout[:9]) == (1, "underfit:")
    assert "[red]x\\x1b[2J" in result.stdout
    result = run(*arguments, "--fail-on", "overfit", "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout) == fg.check(path, actual="[b]y").to_dict()


def test_two_scores():
    result = run("--train-r2", 0.97, "--test-r2", 0.64, "--fail-on", "overfit")
    assert (result.exit_code, result.stdout[:8]) == (1, "overfit:")
    assert "two scores" in result.stdout
    report = json.loads(run("--train-r2", 0.64, "--test-r2", 0.62, "--json").stdout)
    assert (report["verdict"]["kind"], report["test"]["r2"]) == ("underfit", 0.62)


@pytest.mark.parametrize(
    ("rows", "arguments", "cause"),
    [
        ("1,1,train\n2,2,test", ["--actual", "y"], "no column named 'y'"),
        ("1,1,train\n2,2,test", ["--actual", "predicted"], "three that differ"),
        ("1,1,train\n2,2,test", ["--train-r2", "0.9"], "either a table"),
        ("1,1,0\n2,2,1", [], "--train-label"),
        ("1,1,train\n2,2,tets", [], "'tets'"),
        ("1,1,test\n2,2,test", [], "no complete row as train"),
        ("1,1,train\n2,,test", [], "no complete row as test"),
        ("1,1,train\n1,2,test", [], "does not vary"),
        ("1,1,train\n2,inf,test", [], "line 3"),
        (None, ["--train-r2", "97", "--test-r2", "64"], "as a fraction"),
        (None, [], "either a table"),
    ],
)
def test_bad_input_exits_with_2(rows, arguments, cause, write):
    result = run(*([write(f"actual,predicted,split\n{rows}\n")] if rows else []), *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_missing_and_perfect_predictions_are_warned_of(rng):
    table = line(rng)
    assert "Warning" not in str(fg.check(table))
    assert "Warning: Every test prediction" in str(fg.check(table.assign(predicted=table.actual)))
    table.loc[table.index[table.split == "test"][::2], "predicted"] = np.nan
    assert "Warning: The model gave no prediction" in str(fg.check(table))


@pytest.mark.parametrize("dead", ["constant", "zero", "scrambled"])
def test_dead_predictions_of_a_noisy_target_fail_the_gate(dead, tmp_path):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        table = line(rng, signal=lambda x: x + 1, noise=5, rows=1200)
        scrambled = rng.permutation(table.predicted)
        table["predicted"] = {"constant": table.actual.mean(), "zero": 0, "scrambled": scrambled}[
            dead
        ]
        table.to_csv(path := tmp_path / "dead.csv", index=False)
        assert run(path, "--fail-on", "overfit,underfit").exit_code == 1


def test_the_mean_of_pure_noise_is_not_blamed(rng):
    table = line(rng, signal=np.zeros_like, model=DummyRegressor())
    assert fg.check(table).verdict.kind == "data-limited"


def test_surely_worse_than_the_mean_fails_without_features(rng):
    table = line(rng, noise=5, rows=4000).drop(columns="x0")
    verdict = fg.check(table.assign(predicted=rng.permutation(table.predicted))).verdict
    assert (verdict.kind, "worse than the training mean" in verdict.summary) == ("underfit", True)


def test_a_tuned_model_passes_without_features():
    X, y = make_friedman1(600, noise=3, random_state=0)
    tuned = GradientBoostingRegressor(n_estimators=50, max_depth=2, learning_rate=0.2)
    for seed in range(16):
        order = np.random.default_rng(seed).permutation(600)
        table = predictions(tuned, X[order], y[order])[["actual", "predicted", "split"]]
        assert fg.check(table).verdict.kind not in ("overfit", "underfit")


def test_a_line_among_idle_columns_underfits_and_the_best_tree_does_not(rng):
    X, y = make_friedman1(1000, noise=1, random_state=0)
    assert fg.check(predictions(LinearRegression(), X, y)).verdict.kind == "underfit"
    tree = predictions(DecisionTreeRegressor(min_samples_leaf=8, random_state=0), X, y)
    assert fg.check(tree).verdict.kind not in ("overfit", "underfit")


def test_a_floor_and_a_baseline(rng, tmp_path):
    table = line(rng)
    table = table.assign(truth=table.x0, flat=0.0, worse=table.predicted + rng.normal(size=400))
    table.loc[399, "truth"] = np.nan
    table.to_csv(path := tmp_path / "t.csv", index=False)
    r2 = fg.check(path, features="x0").test.r2
    for arguments, status in [
        (["--min-r2", r2 - 1e-6], 0),
        (["--min-r2", r2 + 1e-6], 1),
        (["--baseline", "flat"], 0),
        (["--baseline", "truth"], 0),
        (["--baseline", "truth", "--predicted", "worse"], 1),
        (["--baseline", "flat", "--min-r2", 1], 1),
        (["--baseline", "predicted"], 2),
        (["--baseline", "split"], 2),
        (["--baseline", "absent"], 2),
        (["--min-r2", 80], 2),
    ]:
        assert run(path, "--features", "x0", *arguments).exit_code == status, arguments
    report = fg.check(path, predicted="worse", baseline="truth", drop="predicted")
    known = table[300:399]
    assert report.baseline.mse == pytest.approx(mean_squared_error(known.actual, known.truth))
    assert (report.to_dict()["passed"], "worse_than_baseline" in codes(report)) == (False, True)
    assert [column.name for column in report.test_sample.features] == ["x0"]
    assert run("--train-r2", 0.8, "--test-r2", 0.75, "--min-r2", 0.8).exit_code == 1


def test_a_leak_can_fail_the_gate(rng, tmp_path):
    table = line(rng, signal=lambda x: x + 9)
    for leaks, status in (({}, 0), ({"log_y": np.log(table.actual)}, 1)):
        table.assign(**leaks).to_csv(path := tmp_path / "t.csv", index=False)
        assert run(path, "--fail-on", "leak").exit_code == status
    assert run(path, "--fail-on", "leek").exit_code == 2


def test_a_shuffled_series_is_warned_of(rng):
    days = pd.date_range("2020-01-01", periods=400)
    walk, order = rng.normal(size=400).cumsum(), rng.permutation(400)
    for rows, warns in ((order, True), (np.arange(400), False)):
        table = predictions(KNeighborsRegressor(), rows[:, None], walk[rows])
        report = fg.check(table.drop(columns="x0").assign(date=days[rows]))
        assert ("time_series" in codes(report)) == warns


def test_subjects_on_both_sides_are_warned_of(rng):
    subjects = np.repeat(np.arange(40), 10)
    X = rng.normal(size=(40, 2))[subjects] + rng.normal(0, 0.01, (400, 2))
    y = rng.normal(size=40)[subjects] + rng.normal(0, 0.1, 400)
    for rows, warns in ((rng.permutation(400), True), (np.arange(400), False)):
        table = predictions(KNeighborsRegressor(), X[rows], y[rows])
        report = fg.check(table.assign(patient_id=subjects[rows]))
        assert ("possible_group" in codes(report)) == warns


def test_a_wide_table_is_narrowed_to_the_columns_that_tell(rng):
    levels = rng.integers(4, size=(80, 600))
    table = pd.DataFrame({f"c{i}": np.array(list("abcd"))[row] for i, row in enumerate(levels)})
    table["actual"] = levels[70] + levels[71] + rng.normal(0, 0.5, 600)
    table["split"] = np.where(np.arange(600) < 450, "train", "test")
    assert fg.check(table.assign(predicted=levels[70] + 1.5)).verdict.kind == "underfit"
    assert fg.check(table.assign(predicted=levels[70] + levels[71])).verdict.kind == "good"


def test_scores_carry_the_mean_absolute_error(rng):
    table, weights = line(rng), rng.uniform(1, 5, 400)
    misses = (table.actual - table.predicted).abs()
    report = fg.check(table, weights=weights)
    assert report.test.mae == pytest.approx(np.average(misses[300:], weights=weights[300:]))
    train, test = table[["x0", "actual"]][:300], table[["x0", "actual"]][300:]
    report = fg.fit(train, "actual", degree=1, test=test)
    assert (report.train.mae, report.test.mae) == pytest.approx(
        (misses[:300].mean(), misses[300:].mean())
    )
    assert report.train.mae < report.validation.mae < report.validation.rmse
