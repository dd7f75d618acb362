import json

import numpy as np
import pandas as pd
import pytest
from helpers import codes
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor, Ridge
from sklearn.metrics import mean_absolute_error, mean_squared_error
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fitgauge as fg

MODELS = {"mean": DummyRegressor(), "<line>": LinearRegression(), "ridge": Ridge(1e-2)}


def line(rng, rows):
    X = rng.normal(size=(rows, 2))
    return X, X.sum(axis=1) + rng.normal(size=rows)


def on_column(place):
    return make_pipeline(FunctionTransformer(lambda X: X[:, [place]]), LinearRegression())


def test_scores_gains_and_ties(rng):
    X, y = line(rng, 60)
    found = fg.compare(MODELS, X, y, folds=60)
    for name, model in MODELS.items():
        predicted = cross_val_predict(model, X, y, cv=LeaveOneOut())
        assert found.scores[name].mse == pytest.approx(mean_squared_error(y, predicted))
        assert found.scores[name].mae == pytest.approx(mean_absolute_error(y, predicted))
    assert (set(found.tied), found.tied[0]) == ({"<line>", "ridge"}, found.best)
    gain = found.gains["ridge"]["mean"]
    assert gain.share == pytest.approx(1 - found.errors["ridge"] / found.errors["mean"])
    assert 0 < gain.interval[0] < gain.share < gain.interval[1] < 1
    assert found.model.predict(X) == pytest.approx(
        LinearRegression().fit(X, y).predict(X), abs=0.01
    )
    assert not hasattr(MODELS["ridge"], "coef_")


def test_it_shows_in_a_terminal_a_notebook_and_json(rng):
    found = fg.compare(MODELS, *line(rng, 100))
    assert "cannot tell it from" in " ".join(str(found).split())
    assert "&lt;line&gt;" in found._repr_html_()
    assert "<line>" not in found._repr_html_()
    as_json = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert (as_json["best"], list(as_json["scores"])[-1]) == (found.best, "mean")
    assert as_json["gains"]["ridge"]["mean"]["share"] == found.gains["ridge"]["mean"].share


def test_equals_are_seldom_told_apart(rng):
    models = {"first": on_column(0), "second": on_column(1)}
    ties = [len(fg.compare(models, *line(rng, 100), folds=3).tied) == 2 for _ in range(60)]
    assert np.mean(ties) >= 0.85


def test_groups_count_once(rng):
    X, y = line(rng, 60)
    X, y = np.repeat(X, 5, axis=0) + rng.normal(0, 1e-3, (300, 2)), np.repeat(y, 5)
    models = {"nearest": KNeighborsRegressor(1), "line": Ridge()}
    assert fg.compare(models, X, y).best == "nearest"
    assert fg.compare(models, X, y, groups=np.arange(300) // 5).best == "line"


def test_a_shared_loss_decides(rng):
    X, y = line(rng, 150)
    models = {
        name: QuantileRegressor(quantile=0.9, alpha=a) for name, a in (("flat", 9), ("free", 0))
    }
    found = fg.compare(models, X, y, folds=3)
    assert (found.best, found.loss) == ("free", "pinball loss (quantile 0.9)")
    mixed = fg.compare(models | {"ridge": Ridge()}, X, y, folds=3)
    assert (mixed.best, mixed.loss, "loss" in codes(mixed)) == ("ridge", "MSE", True)


def test_a_leak_is_warned_of(rng):
    X, y = line(rng, 200)
    assert "Warning" in str(fg.compare(MODELS, pd.DataFrame({"x": X[:, 0], "tax": y / 5}), y))


@pytest.mark.parametrize(
    ("models", "cause"),
    [
        ([Ridge(), Ridge()], "by name"),
        ({"one": Ridge()}, "two or more"),
        ({"a": Ridge(), "b": LogisticRegression()}, "classifier"),
        ({"a": Ridge(), "b": Ridge(-1)}, "'b' could not be fitted"),
    ],
)
def test_bad_input(models, cause, rng):
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.compare(models, *line(rng, 30))
