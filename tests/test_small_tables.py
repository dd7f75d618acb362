"""Small, replicated and designed tables, and the words of their verdicts."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from export_runners import in_python, in_sqlite
from helpers import codes
from sklearn.tree import DecisionTreeRegressor

import fitgauge as fg
from fitgauge.api import testing
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.rules import judge


def bent(rng, rows):
    X = rng.uniform(0, 3, (rows, 2))
    return X, np.exp(X[:, 0]) + X[:, 1] + rng.normal(0, 0.8, rows)


@pytest.mark.parametrize("degree", [None, 1, 4])
def test_neither_the_seed_nor_the_row_order_matters(degree, rng):
    (X, y), order = bent(rng, 45), rng.permutation(45)
    one = fg.fit(X, y, degree=degree)
    other = fg.fit(X[order], y[order], degree=degree, random_state=7)
    assert (one.nested, one.train.rows, one.test.rows, one.tested) == (True, 45, 45, one.model)
    assert "nested cross-validation" in str(one)
    assert one.verdict.kind == other.verdict.kind
    assert (one.validation.mse, one.test.mse) == pytest.approx(
        (other.validation.mse, other.test.mse)
    )


def test_each_row_is_tested_by_a_model_chosen_and_fitted_without_it(rng):
    X, y = bent(rng, 30)
    folds, predicted = np.argsort(np.argsort(y)) % testing.OUTER_FOLDS, np.empty(30)
    for held in (folds == fold for fold in range(testing.OUTER_FOLDS)):
        predicted[held] = fg.fit(X[~held], y[~held], test_size=0).model.predict(X[held])
    assert fg.fit(X, y).test.mse == pytest.approx(fg.mse(predicted, y))


def test_a_split_that_is_asked_for_is_obeyed(rng):
    X, y = bent(rng, 50)
    for options in ({"test_size": 0.2}, {"shuffle": False}):
        for report in (
            fg.fit(X, y, **options),
            fg.diagnose(DecisionTreeRegressor(), X, y, **options),
        ):
            assert (report.nested, report.train.rows, report.test.rows) == (False, 40, 10)
    assert fg.fit(X, y, test_size=0).test is None
    assert fg.diagnose(DecisionTreeRegressor(), X, y).test.rows == 50


def test_a_small_tables_groups_are_held_out_whole(rng):
    who = np.repeat(np.arange(8), 6)
    table = {"who": who, "x": rng.normal(size=8)[who], "y": rng.normal(size=8)[who]}
    report = fg.fit(table, "y", group="who", degree=7)
    assert report.train.r2 > 0.999 > 0 > report.test.r2


def test_a_line_with_error_between_its_levels_is_not_underfit(rng):
    kinds, covered = [], []
    for _ in range(60):
        x = np.repeat(np.arange(9.0), 5)
        y = 100 + 10 * x + np.repeat(rng.normal(0, 3, 9), 5) + rng.normal(0, 0.5, 45)
        report = fg.fit(x, y.round(), degree=1)
        assert "copied_rows" not in codes(report)
        kinds.append(report.verdict.kind)
        low, high = report.model.predict_interval([3.5])
        fresh = 135 + rng.normal(0, 3.05, 100)
        covered.append(np.mean((low <= fresh) & (fresh <= high)))
    assert kinds.count("underfit") <= 4
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("doses", [[1, 10, 100], [0, 1, 10, 100], [0, 1, 3, 10, 30, 100, 300]])
def test_a_chosen_curve_stays_sensible_between_doses(doses, rng):
    x = np.repeat(doses, 4).astype(float)
    y = 100 * x / (3 + x) + rng.normal(0, 1, len(x))
    curve = fg.fit(x, y).model.predict(np.linspace(0, x.max(), 300))
    assert y.min() - np.ptp(y) / 4 < curve.min() <= curve.max() < y.max() + np.ptp(y) / 4


@pytest.mark.parametrize("replicates", [4, 20])
def test_the_data_is_not_blamed_for_a_line_through_a_dose_response(replicates, rng):
    dose = np.repeat([0, 1, 3, 10, 30, 100, 300, 1000], replicates)
    response = 100 / (1 + dose / 10) + rng.normal(0, 4, len(dose))
    assert fg.fit(dose, response, degree=1).verdict.kind == "underfit"


def test_the_faulty_tables(public_data):
    faults, small = public_data / "faults", public_data / "small"
    line = fg.fit(faults / "replicates.csv", "signal").model
    low, high = line.predict_interval([18])
    assert (line.degree, low[0] < 9000 < high[0]) == (1, True)
    price = fg.fit(faults / "coarse-column.csv", "price").model.predict({"size": 715, "age": 15})
    assert price == pytest.approx(1790, rel=0.02)
    design = fg.fit(faults / "three-level-design.csv", "y")
    assert (design.verdict.kind, design.model.degree, design.train.r2 > 0.998) == ("good", 2, True)
    slope = fg.fit(small / "formaldehyde.csv", "optden").model.coefficients["carb"]
    assert slope == pytest.approx(0.8763, abs=5e-5)
    decay = fg.fit(small / "indometh.csv", "conc").model.predict(np.linspace(0.25, 8, 100))
    assert (np.diff(decay) < 0).all()


CORNERS, AXES = np.array(list(product((-1.0, 1.0), repeat=3))), np.eye(3)
EDGES = [i * a + j * b for a, b in combinations(AXES, 2) for i, j in product((-1, 1), repeat=2)]


@pytest.mark.parametrize(
    ("points", "curvature"),
    [
        (np.vstack([EDGES, np.zeros((3, 3))]), 4),
        (np.vstack([CORNERS, 3**0.5 * AXES, -(3**0.5) * AXES, np.zeros(3)]), 4),
        (CORNERS, 0),
    ],
    ids=["Box-Behnken", "composite with one centre run", "factorial"],
)
def test_a_design_recovers_its_surface(points, curvature, rng):
    def surface(X):
        return 50 + X @ [3, -2, 1] + 4 * X[:, 0] * X[:, 1] - curvature * X[:, 2] ** 2

    table = pd.DataFrame(points).assign(y=surface(points) + rng.normal(0, 0.05, len(points)))
    new = rng.uniform(-1, 1, (50, 3))
    assert fg.fit(table, "y").model.predict(new) == pytest.approx(surface(new), abs=0.3)


def verdict(validation, test, test_mse=None):
    def scores(r2, rows, mse=None):
        return fg.Scores(rows, mse or 1 - r2, (mse or 1 - r2) ** 0.5, r2)

    return judge(
        Evidence(
            name="It",
            train=scores(validation + 0.001, 400),
            validation=scores(validation, 400),
            test=scores(test, 100, test_mse),
            compared_with="any",
        )
    )


def test_like_figures_get_like_words():
    below, above = verdict(0.69, 0.69), verdict(0.71, 0.71)
    assert (below.kind, above.kind) == ("data-limited", "good")
    words = [[w for w in v.summary.split() if not any(map(str.isdigit, w))] for v in (below, above)]
    assert words[0] == words[1]


def test_a_low_test_score_is_never_passed_over():
    assert verdict(0.96, -7.5).kind == "inconclusive"
    assert "those rows vary little" in verdict(0.96, -7.5, test_mse=0.04).summary


@pytest.mark.parametrize(("low", "high"), [(0, np.inf), (-np.inf, 5), (-1, 5)])
def test_a_floor_or_ceiling_holds_everywhere(low, high, rng, tmp_path):
    table = pd.DataFrame({"x": rng.uniform(-1, 1, 400)})
    table["y"] = np.clip(2 + 2 * table.x + rng.normal(0, 2.5, 400), low, high)
    report = fg.fit(table, "y", test_size=0, max_degree=1, max_terms=2)
    report.model.save(tmp_path / "model.json")
    model, far = fg.load(tmp_path / "model.json"), pd.DataFrame({"x": [-30, 0.0, 30]})
    predicted, free = model.predict(far), np.polyval([*model.coefficients.values()][::-1], far.x)
    assert (model.bounds, model.plain) == ((low, high), True)
    assert predicted == pytest.approx(np.clip(free, low, high))
    assert low <= np.min(model.predict_interval(far)) <= np.max(model.predict_interval(far)) <= high
    for run in (in_python, in_sqlite):
        assert run(model, far) == pytest.approx(predicted)
    typed = [eval(model.equation.removeprefix("y = "), {"x": x}) for x in far.x]
    assert typed == pytest.approx(predicted, rel=1e-4)


def test_a_sample_extreme_is_no_bound_and_a_textbook_fit_has_none(rng):
    x = rng.uniform(0, 1, 200)
    y = (10 + 5 * x + rng.normal(0, 0.5, 200)).round(1)
    assert fg.fit(x, y).model.bounds == (0, np.inf)
    assert fg.fit(x, y - 12).model.bounds == (-np.inf, np.inf)
    assert fg.fit(x, y, degree=1).model.predict([-10])[0] < 0


def test_the_scores_are_of_the_model_with_its_floor(public_data):
    table = pd.read_csv(public_data / "small" / "work_hours.csv")
    report = fg.fit(table, "hours", test_size=0)
    assert report.model.predict_interval(table)[0].min() == report.model.predict(table).min() == 0
    assert report.train.mse == pytest.approx(fg.mse(report.model.predict(table), table.hours))


def test_a_close_call_is_settled_on_further_folds(rng):
    summaries = []
    for _ in range(10):
        x = rng.uniform(-1, 1, 200)
        y = x + 1.5 * x**2 + rng.normal(0, 0.9, 200)
        summaries.append(fg.fit(x, y, degree=1).verdict.summary)
        assert "sets of folds" not in fg.fit(x, y, degree=1, folds=5).verdict.summary
    assert any("middle one of 5 sets of folds" in summary for summary in summaries)


def test_a_true_degree_on_nine_rows_is_seldom_called_underfit(rng):
    x = np.linspace(0, 1, 9)
    kinds = [
        fg.fit(x, 1 + x + 3 * x**2 + rng.normal(0, 0.05, 9), degree=2).verdict.kind
        for _ in range(100)
    ]
    assert kinds.count("underfit") <= 5


def test_a_true_formula_is_not_overfit_for_one_row_beyond_the_rest():
    time = np.array([*range(2, 22, 2), *range(25, 180, 12)])
    clean = 200 * np.exp(-0.04 * time) + 300 * np.exp(-0.5 * time) + 80
    verdicts = []
    for seed in range(20):
        table = {"time": time, "y": clean + np.random.default_rng(seed).normal(0, 3, len(time))}
        verdicts.append(fg.fit(table, "y", formula="a*exp(-k*time) + b*exp(-m*time) + c").verdict)
    assert any("one row that lies too far out" in own.summary for own in verdicts)
    assert [own.kind for own in verdicts].count("overfit") <= 2


@pytest.mark.parametrize("seed", range(10))
def test_a_factorial_with_one_run_to_spare_keeps_its_interactions(seed):
    noise = np.random.default_rng(seed).normal(0, 0.3, len(CORNERS))
    y = CORNERS @ [8, 5, -4] + 3 * CORNERS[:, 0] * CORNERS[:, 1] + noise
    assert fg.fit(CORNERS, y).model.coefficients["x1*x2"] == pytest.approx(3, abs=0.4)
