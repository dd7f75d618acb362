"""What is done with a fitted model: predicting, explaining and saving."""

from dataclasses import replace
from functools import partial

import joblib
import numpy as np
import shap
import statsmodels.api as sm
from shapes import described, simulate
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import permutation_importance
from sklearn.preprocessing import PolynomialFeatures

import fitgauge as fg
from calls.peers import (
    alone,
    compare,
    friedman,
    pipeline,
    the_same,
    unchecked,
)
from fitgauge.model.shapley import cost


def models(folder):
    X, y = simulate(2000, 4)
    report, peer = fg.fit(X, y, degree=3, test_size=0), pipeline(3).fit(X, y)
    model, terms = report.model, PolynomialFeatures(3).fit(X)
    classical = sm.OLS(y, terms.transform(X)).fit()
    for rows in (1, 1_000_000):
        new, size = simulate(rows, 4)[0], described(rows, 4)
        theirs = partial(peer.predict, new)
        compare("Model.predict", size, "pipeline", partial(model.predict, new), theirs)
        compare("predict", size, "pipeline", lambda x=new: fg.predict(model, x).prediction, theirs)
        compare(
            "Model.predict_interval",
            size,
            "statsmodels",
            partial(model.predict_interval, new),
            lambda x=new: classical.get_prediction(terms.transform(x)).conf_int(obs=True).T,
        )
    own, other, size = folder / "model.json", folder / "model.joblib", "35 terms"
    saves = partial(model.save, own), partial(joblib.dump, peer, other)
    compare(
        "Model.save",
        size,
        "joblib",
        *saves,
        lambda *_: the_same(fg.load(own).predict(X), model.predict(X)),
    )
    loads = partial(fg.load, own), partial(joblib.load, other)
    compare("load", size, "joblib", *loads, lambda a, b: the_same(a.predict(X), b.predict(X)))
    alone("Model.export", size, partial(model.export, "sql"))
    alone("Report.to_html", size, report.to_html)


def explanations(_):
    """shap gets the same typical row, and as many predictions a row."""
    for features, family in ((5, "polynomial"), (20, "flexible"), (10, "trees")):
        X, y = friedman(2000, features)
        report = fg.fit(X, y, family=family)
        for rows in (1, 1000):
            explained(report.model, X, rows)
        compare(
            "Report.importance",
            f"{described(2000, features)}, {family}",
            "`permutation_importance`",
            lambda report=report: replace(report).importance,
            partial(permutation_importance, Fitted(report.model), X, y, scoring="r2"),
            unchecked,
        )


def explained(model, X, rows):
    typical, features = np.sort(X, axis=0)[None, (len(X) - 1) // 2], X.shape[1]
    kind = shap.explainers.Exact if cost(features) == 2**features else shap.explainers.Permutation
    peer = partial(kind(model.predict, typical), max_evals=cost(features) + features, silent=True)
    peer(X[:2])  # It compiles itself on first use.
    compare(
        "Model.explain",
        f"{described(rows, features)}, {model.family}",
        "shap",
        lambda: np.column_stack([*model.explain(X[:rows]).values()][1:]),
        lambda: peer(X[:rows]).values,
        # Each side may draw its own orders.
        lambda own, other: np.testing.assert_array_less(
            abs(own - other).mean(), 0.1 * abs(other).mean()
        ),
    )


class Fitted(RegressorMixin, BaseEstimator):
    """A model as scikit-learn's inspection takes it."""

    def __init__(self, model):
        self.model = model

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.model.predict(X)
