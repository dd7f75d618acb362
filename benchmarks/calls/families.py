"""The default fit and each family beyond polynomials, beside its specialist."""

from functools import partial

import numpy as np
from curves import with_curve_fit
from forecasts import forecast, holt_winters, simulated_series
from scipy.optimize import brentq, curve_fit
from shapes import described
from timing import best_time

import fitgauge as fg
from calls.peers import (
    catboost,
    compare,
    friedman,
    show,
    unchecked,
)


def beside_catboost(_):
    for rows, features in ((200, 5), (2000, 10), (100_000, 10)):
        X, y = friedman(rows + 20_000, features)
        for family in (None, "flexible", "trees"):
            fit_and_predict(family, X[:rows], y[:rows], X[rows:], y[rows:])


def fit_and_predict(family, X, y, X_new, y_new):
    call = f"fit(family={family!r})" if family else "fit"
    (own_time, report), (other_time, peer) = (
        best_time(partial(fg.fit, X, y, family=family), 0.4),
        best_time(partial(catboost().fit, X, y), 0.4),
    )
    error = fg.mse(report.model.predict(X_new), y_new) / fg.mse(peer.predict(X_new), y_new)
    show(call, f"{described(*X.shape)}, MSE {error:.2f}", own_time, "CatBoost", other_time)
    if family and len(X) == 2000:
        for new in (X_new[:1], X_new):
            calls = partial(report.model.predict, new), partial(peer.predict, new)
            size = f"{described(*new.shape)}, {family}"
            compare("Model.predict", size, "CatBoost", *calls, unchecked)


def decay(x, a, k, c):
    return a * np.exp(-k * x) + c


def curves(_):
    rng = np.random.default_rng(0)
    for rows in (30, 100_000):
        x = rng.uniform(0.5, 10, rows)
        y = decay(x, 20, 0.4, 3) + rng.normal(0, 0.5, rows)
        compare(
            "PolynomialRegressor(family='curves').fit",
            described(rows),
            "`curve_fit` in 5 folds",
            partial(fg.PolynomialRegressor(family="curves").fit, x[:, None], y),
            partial(with_curve_fit, x, y),
            unchecked,
        )
        options = {"formula": "a*exp(-k*x) + c", "start": {"a": 10, "k": 1, "c": 0}, "test_size": 0}
        ours = partial(fg.fit, {"x": x, "y": y}, "y", **options)
        compare(
            "fit(formula=)",
            described(rows),
            "one `curve_fit`",
            lambda ours=ours: [*ours().model.coefficients.values()],
            lambda x=x, y=y: curve_fit(decay, x, y, (10, 1, 0))[0],
        )
        inverses(ours().model, rng.uniform(5, 15, max(rows // 50, 1)))


def inverses(model, levels):
    values = [*model.coefficients.values()]

    def by_hand():
        return [brentq(lambda x, y=y: decay(x, *values) - y, 0.5, 10) for y in levels]

    size = described(len(levels))
    compare("Model.invert", size, "`brentq`", lambda: model.invert(levels)[0], by_hand)


def calendars(_):
    for name, table, ahead, season in list(simulated_series(5))[1::3]:
        past, future = table[:-ahead], table[-ahead:]
        compare(
            "fit(order_by=)",
            f"{len(past):,} {'months' if 'MS' in name else 'hours'}",
            "Holt-Winters",
            partial(forecast, past, future),
            partial(holt_winters, past.value.to_numpy(), ahead, season),
            unchecked,
        )
