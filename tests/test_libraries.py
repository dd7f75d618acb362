"""Other people's models are judged as they are: their spellings, losses, searches and shortcuts."""

import numpy as np
import pandas as pd
import pytest
from helpers import codes, message
from lightgbm import LGBMRegressor
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    StackingRegressor,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import (
    GammaRegressor,
    HuberRegressor,
    Lasso,
    LinearRegression,
    PoissonRegressor,
    QuantileRegressor,
    Ridge,
    TweedieRegressor,
)
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBRegressor
from xgboost.callback import EarlyStopping

import fitgauge as fg
from fitgauge.data.settings import Settings
from fitgauge.families.estimators.inputs import read_examples, training_examples
from fitgauge.families.estimators.libraries import loss_of, value_of
from fitgauge.validation.losses import SQUARED, Loss


def wave(rng, rows=200, noise=0.3):
    X = rng.uniform(-3, 3, (rows, 1))
    return X, np.sin(1.5 * X[:, 0]) + rng.normal(0, noise, rows)


def lightgbm(**options):
    return LGBMRegressor(n_jobs=1, verbose=-1, **options)


def xgboost(**options):
    return XGBRegressor(n_jobs=1, **options)


def folds_of(X, y):
    return training_examples(read_examples(X, y, None), Settings(folds=3)).data.split.fold_rows()


def refitted(model, X, y):
    """The training and validation MSE of scikit-learn's own loop, on equal folds."""
    options = {"scoring": "neg_mean_squared_error", "return_train_score": True}
    scores = cross_validate(model, X, y, cv=folds_of(X, y), **options)
    return -scores["train_score"].mean(), -scores["test_score"].mean()


@pytest.mark.parametrize(
    ("alias", "usual"),
    [
        ({"num_iterations": 3}, {"n_estimators": 3}),
        ({"min_data_in_leaf": 70}, {"min_child_samples": 70}),
        ({"boosting": "dart", "num_round": 6}, {"boosting_type": "dart", "n_estimators": 6}),
    ],
)
def test_lightgbm_aliases_are_judged_as_the_usual_spellings(alias, usual, rng):
    X, y = wave(rng)
    one, other = (fg.diagnose(lightgbm(**own), X, y, folds=3) for own in (alias, usual))
    assert one.verdict.kind == other.verdict.kind == "underfit"
    assert one.curve.validation_mse == other.curve.validation_mse
    assert one.remedy.test.mse == other.remedy.test.mse
    assert one.remedy.parameter in alias


@pytest.mark.parametrize("name", ["num_iterations", "min_data_in_leaf", "num_leaves"])
def test_each_alias_that_lightgbm_lists_is_read_as_it_reads_it(name, rng):
    from lightgbm.basic import _ConfigAliases

    for alias in _ConfigAliases.get(name):
        model = lightgbm(**{"n_estimators": 2, alias: 5}).fit(*wave(rng, 60))
        assert f"[{name}: {value_of(model, name)}]" in model.booster_.model_to_string(), alias


def test_xgboost_with_no_limit_on_depth_overfits(rng):
    report = fg.diagnose(xgboost(max_depth=0, n_estimators=60), *wave(rng), folds=3)
    assert report.verdict.kind == "overfit"


def test_a_model_that_a_refit_does_not_reproduce_is_judged_by_its_predictions(rng, tmp_path):
    (X, y), (X_test, y_test) = wave(rng, 400), wave(rng)
    xgboost(n_estimators=2, max_depth=1).fit(X, y).save_model(tmp_path / "model.json")
    loaded = xgboost()
    loaded.load_model(tmp_path / "model.json")
    weighted = DecisionTreeRegressor(max_depth=4).fit(X, y, sample_weight=1e-9 + (X[:, 0] > 1))
    for model in (loaded, weighted):
        report = fg.diagnose(model, X, y, X_test=X_test, y_test=y_test)
        assert (report.verdict.kind, report.curve, report.model) == ("underfit", None, model)
        assert "by its predictions" in message(report, "not_reproduced")
        assert report.test.r2 == pytest.approx(model.score(X_test, y_test), rel=1e-5)
        assert "another model" in message(fg.diagnose(model, X, y, folds=2), "not_reproduced")


@pytest.mark.parametrize(
    "model",
    [
        RandomForestRegressor(5),
        Ridge(),
        lightgbm(n_estimators=9, subsample=0.5, subsample_freq=1),
        xgboost(n_estimators=9, subsample=0.5),
    ],
)
def test_chance_is_not_taken_for_another_model(model, rng):
    (X, y), (X_test, y_test) = wave(rng), wave(rng)
    report = fg.diagnose(clone(model).fit(X, y), X, y, X_test=X_test, y_test=y_test, folds=2)
    assert "not_reproduced" not in codes(report)


def test_a_step_that_learns_from_y_sees_it_in_its_own_units():
    X, y = make_friedman1(150, noise=1, random_state=0)
    tree = DecisionTreeRegressor(max_depth=3, random_state=0)
    model = make_pipeline(SelectFromModel(Lasso(0.5)), tree)
    report = fg.diagnose(model, X, y, test_size=0, folds=3)
    assert report.validation.mse == pytest.approx(refitted(model, X, y)[1])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("model", "parameter"),
    [
        (KNeighborsRegressor(), "n_neighbors"),
        (KNeighborsRegressor(weights="distance"), "n_neighbors"),
        (GradientBoostingRegressor(n_estimators=4, subsample=0.7, random_state=0), "n_estimators"),
        (HistGradientBoostingRegressor(max_iter=4, max_depth=2), "max_iter"),
        (xgboost(n_estimators=4, subsample=0.7), "n_estimators"),
        (lightgbm(n_estimators=4), "n_estimators"),
    ],
)
def test_shortcuts_give_both_errors_of_refitting(model, parameter, seed):
    """On long-tailed rows in the target's order, which are discrete for one seed."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 5, (900, 2)).astype(float) if seed else rng.uniform(0, 5, (900, 2))
    y = X.sum(axis=1) + rng.lognormal(0, 1, 900)
    X, y = X[np.argsort(y)], np.sort(y)
    curve = fg.diagnose(model, X, y, parameter=parameter, test_size=0, folds=3).curve
    folds = folds_of(X, y)
    assert len(curve.values) >= 3
    for value, *errors in list(
        zip(curve.values, curve.train_mse, curve.validation_mse, strict=True)
    )[:5]:
        fits = [clone(model).set_params(**{parameter: value}).fit(X[a], y[a]) for a, _ in folds]
        for side, error in enumerate(errors):
            rows = [fold[side] for fold in folds]
            misses = [fit.predict(X[own]) - y[own] for fit, own in zip(fits, rows, strict=True)]
            assert error == pytest.approx(np.mean(np.concatenate(misses) ** 2), rel=1e-5, abs=1e-9)


def test_numpy_numbers_are_numbers(rng):
    model = make_pipeline(PolynomialFeatures(np.int64(15)), LinearRegression())
    report = fg.diagnose(model, *wave(rng, 40))
    assert (report.verdict.kind, report.remedy.parameter) == (
        "overfit",
        "polynomialfeatures__degree",
    )


def test_catboost(rng, tmp_path, monkeypatch, capfd):
    regressor = pytest.importorskip("catboost").CatBoostRegressor
    monkeypatch.chdir(tmp_path)
    X, y = wave(rng)
    short = regressor(n_estimators=3, learning_rate=0.1, max_depth=2, thread_count=1)
    report = fg.diagnose(short, X, y, folds=2)
    assert (report.verdict.kind, report.remedy.parameter) == ("underfit", "n_estimators")
    for name, values in (("depth", [1, 3]), ("l2_leaf_reg", [1, 30])):
        for model in (short, regressor(3, thread_count=1)):
            report = fg.diagnose(model, X, y, parameter=name, values=values, folds=2)
            assert set(values) < set(report.curve.values)
    assert (capfd.readouterr().out, list(tmp_path.iterdir())) == ("", [])
    quantile = regressor(3, loss_function="Quantile:alpha=0.8", verbose=False).fit(X, y)
    assert loss_of(quantile, y) == Loss("quantile", 0.8)
    table = pd.DataFrame({"x": X[:, 0], "site": rng.choice(["a", "b"], 200)})
    with_sites = clone(short).set_params(cat_features=["site"])
    assert fg.diagnose(with_sites, table, y, folds=2).verdict.kind == "underfit"
    stopped = regressor(40, learning_rate=0.9, use_best_model=True, thread_count=1)
    assert "early_stopping" in codes(fg.diagnose(stopped, X, y, folds=2))


def test_a_search_is_judged_by_its_best_estimator(rng):
    (X, y), (X_test, y_test) = wave(rng), wave(rng)
    search = GridSearchCV(DecisionTreeRegressor(), {"max_depth": [1]}, cv=2)
    for model in (search, make_pipeline(StandardScaler(), search), clone(search).fit(X, y)):
        report = fg.diagnose(model, X, y, X_test=X_test, y_test=y_test)
        assert (report.verdict.kind, report.curve.parameter) == ("underfit", "max_depth")
        assert "'max_depth': 1" in message(report, "search")
    with pytest.raises(fg.FitgaugeError, match="classifier"):
        fg.diagnose(GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1]}), X, y.round())


def test_an_unfitted_stack_is_judged(rng):
    stack = StackingRegressor([("line", Ridge()), ("mean", DummyRegressor())], cv=2)
    assert fg.diagnose(stack, *wave(rng)).verdict.kind == "underfit"


@pytest.mark.parametrize(
    "model",
    [
        lightgbm(n_estimators=2000, early_stopping_rounds=5),
        xgboost(n_estimators=2000, max_depth=2, callbacks=[EarlyStopping(rounds=5)]),
        make_pipeline(StandardScaler(), xgboost(max_depth=2, early_stopping_rounds=5)),
    ],
)
def test_early_stopping_that_is_set_in_the_constructor(model, rng):
    report = fg.diagnose(model, *wave(rng, 300), folds=3)
    assert report.verdict.kind == "good"
    assert report.curve.to_dict()["marks"]["yours"] < 200
    assert "early_stopping" in codes(report)


def test_rows_that_only_the_estimator_understands(rng):
    X, y = wave(rng, 120)
    kernel = metrics.pairwise.rbf_kernel(X, gamma=1)
    report = fg.diagnose(SVR(kernel="precomputed", C=1e-3), kernel, y, test_size=0, folds=3)
    assert (report.verdict.kind, report.remedy.parameter) == ("underfit", "C")
    folds = training_examples(
        read_examples(kernel, y, None), Settings(folds=3)
    ).data.split.fold_rows()
    predicted = cross_val_predict(SVR(gamma=1, C=1e-3), X, y, cv=folds)
    assert report.validation.mse == pytest.approx(np.mean((predicted - y) ** 2))
    words = [["a"] * count for count in rng.integers(1, 9, 120)]
    counter = make_pipeline(CountVectorizer(analyzer=list), Ridge())
    y = np.array(list(map(len, words))) + rng.normal(0, 0.3, 120)
    assert fg.diagnose(counter, words, y).verdict.kind == "good"


@pytest.mark.parametrize(
    ("model", "loss"),
    [
        (Ridge(), SQUARED),
        (lightgbm(), SQUARED),
        (xgboost(), SQUARED),
        (TweedieRegressor(power=0), SQUARED),
        (DecisionTreeRegressor(criterion="absolute_error"), Loss("absolute")),
        (lightgbm(loss="mae"), Loss("absolute")),
        (xgboost(objective="reg:absoluteerror"), Loss("absolute")),
        (QuantileRegressor(quantile=0.2), Loss("quantile", 0.2)),
        (lightgbm(objective="quantile"), Loss("quantile", 0.9)),
        (xgboost(objective="reg:quantileerror", quantile_alpha=0.3), Loss("quantile", 0.3)),
        (GradientBoostingRegressor(loss="quantile", alpha=0.7), Loss("quantile", 0.7)),
        (HistGradientBoostingRegressor(loss="quantile", quantile=0.1), Loss("quantile", 0.1)),
        (PoissonRegressor(), Loss("tweedie", 1)),
        (xgboost(objective="count:poisson"), Loss("tweedie", 1)),
        (GammaRegressor(), Loss("tweedie", 2)),
        (lightgbm(objective="tweedie", tweedie_variance_power=1.2), Loss("tweedie", 1.2)),
        (lightgbm(objective="huber", alpha=2), Loss("huber", 2)),
    ],
)
@pytest.mark.filterwarnings("ignore:Found 'loss' in params")
def test_the_loss_that_a_model_was_trained_for(model, loss, rng):
    X, y = wave(rng, 30)
    assert loss_of(model.fit(X, y + 5), y) == loss


def test_losses_agree_with_others(rng):
    from scipy.special import huber

    predicted, actual, weights = rng.lognormal(size=(3, 50))
    pair, options = (actual, predicted), {"sample_weight": weights}
    expected = {
        Loss("absolute"): metrics.mean_absolute_error(*pair, **options),
        Loss("quantile", 0.8): metrics.mean_pinball_loss(*pair, alpha=0.8, **options),
        Loss("huber", 0.7): np.average(huber(0.7, predicted - actual), weights=weights),
    }
    for power in (1, 1.4, 2, 3):
        expected[Loss("tweedie", power)] = metrics.mean_tweedie_deviance(
            *pair, power=power, **options
        )
    for loss, value in expected.items():
        assert np.average(loss.by_row(predicted, actual), weights=weights) == pytest.approx(value)


def test_a_quantile_model_is_judged_on_its_own_loss(rng):
    def draw(rows):
        X = rng.uniform(0, 3, (rows, 1))
        return X, 3 * X[:, 0] + rng.normal(size=rows) * (1 + X[:, 0])

    (X, y), (fresh_X, fresh_y) = draw(600), draw(5000)
    right = fg.diagnose(lightgbm(objective="quantile", num_leaves=3), X, y, folds=3)
    assert right.remedy is None
    assert "pinball loss (quantile 0.9)" in message(right, "loss")
    short = fg.diagnose(lightgbm(objective="quantile", n_estimators=2), X, y, folds=3)
    assert (short.verdict.kind, "pinball" in short.verdict.summary) == ("underfit", True)
    before, after = (
        metrics.mean_pinball_loss(fresh_y, model.predict(fresh_X), alpha=0.9)
        for model in (short.model, short.remedy.model)
    )
    assert after < 0.85 * before
    assert "validation loss" in str(short)


def test_a_robust_line_is_not_blamed_for_wild_rows(rng):
    X = rng.normal(size=(400, 1))
    y = 3 * X[:, 0] + rng.standard_t(2, 400) / 2
    report = fg.diagnose(HuberRegressor(), X, y)
    assert (report.verdict.kind, "Huber" in report.verdict.summary) == ("good", True)


def test_a_sure_gain_with_a_wide_gap_is_overfitting(rng):
    X = rng.normal(size=(1200, 3))
    report = fg.diagnose(
        RandomForestRegressor(30), X, 0.4 * X[:, 0] + rng.normal(size=1200), folds=3
    )
    assert (report.verdict.kind, report.train.r2 > 0.8, report.validation.r2 < 0.15) == (
        "overfit",
        True,
        True,
    )


@pytest.mark.parametrize("model", [RandomForestRegressor(10), xgboost(n_estimators=20)])
def test_trees_cannot_follow_a_trend(model, rng):
    time = np.arange(300.0)
    report = fg.diagnose(model, time, time / 10 + rng.normal(size=300), shuffle=False)
    assert (report.verdict.kind, "trend" in report.verdict.summary) == ("underfit", True)
    assert report.remedy.test.mse < report.test.mse / 3


def test_the_warnings_of_fit(rng):
    table = pd.DataFrame({"x": rng.normal(size=300)})
    y = np.exp(table.x + rng.normal(size=300))
    assert "leak" in codes(fg.diagnose(Ridge(), table.assign(log_y=np.log(y)), y))
    days = pd.DataFrame({"day": np.arange(300.0)})
    walk = rng.normal(size=300).cumsum()
    assert "time_series" in codes(fg.diagnose(KNeighborsRegressor(), days, walk))


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(random_state=0),
        lightgbm(n_estimators=2, num_leaves=2),
        Ridge(1e4),
        Pipeline([("a scaler", StandardScaler()), ("a line", LinearRegression())]),
    ],
)
def test_the_remedys_code_makes_the_remedy(model):
    X, y = make_friedman1(300, n_features=5, noise=2, random_state=0)
    report = fg.diagnose(model, X, y, X_test=X[:9] + 0.1, y_test=y[:9], folds=3)
    scope = globals() | {"model": clone(model)}
    exec(report.remedy.code, scope)
    assert scope["model"].fit(X, y).predict(X) == pytest.approx(report.remedy.model.predict(X))
    assert report.remedy.code in str(report)


def test_the_remedy_goes_on_to_the_other_parameters():
    X, y = make_friedman1(3400, n_features=5, noise=1, random_state=0)
    model, fresh = SVR(C=1e-3, gamma=1e-3), (X[400:], y[400:])
    report = fg.diagnose(model, X[:400], y[:400], test_size=0)
    grid = {"C": 10.0 ** np.arange(-3, 3), "gamma": 4.0 ** np.arange(-5, 1)}
    best = GridSearchCV(model, grid, cv=3).fit(X[:400], y[:400])
    assert report.remedy.model.score(*fresh) > best.score(*fresh) - 0.02
