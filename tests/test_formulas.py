"""The user's own equation: its parser, its fit against published figures, and its messages."""

import json
import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit
from statsmodels.stats.anova import anova_lm
from typer.testing import CliRunner

import fitgauge as fg
from fitgauge.cli import app
from fitgauge.families.curves.formula import FUNCTIONS
from fitgauge.families.curves.parsing import parse
from fitgauge.families.curves.writing import as_text

DECAY = "a*exp(-b*time) + c"
ARITHMETIC = st.recursive(
    st.sampled_from(["x", "a", "b", "2.0", "0.5"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from(["+", "-", "*", "/", "**"]), inner).map(" ".join),
        inner.map("({})".format),
        inner.map("-{}".format),
        st.tuples(st.sampled_from([*FUNCTIONS]), inner).map(lambda both: "{}({})".format(*both)),
    ),
    max_leaves=8,
)


@pytest.fixture
def decay(rng):
    time = np.repeat(np.linspace(0, 10, 12), 3)
    return pd.DataFrame({"time": time, "y": 8 * np.exp(-0.5 * time) + rng.normal(2, 0.1, 36)})


@given(ARITHMETIC)
def test_a_formula_means_what_python_means_and_is_written_back(text):
    def by_python(text, a=0.7):
        names = {name: function for name, (function, _) in FUNCTIONS.items()}
        return eval(text, names | {"x": np.float64(1.3), "a": np.float64(a), "b": np.float64(-2)})

    with np.errstate(all="ignore"):
        formula, values = parse(text, {"x": 0}), {"a": 0.7, "b": -2.0}
        value, slopes = formula.evaluate(np.array([1.3]), values, ["a"])
        if not abs(value) < 1e3 or "0 / " in text or "5 / " in text:
            return
        assert value == pytest.approx(by_python(text))
        for known in ({}, values):
            again = parse(as_text(formula.tree, ["x"], known), {"x": 0})
            assert again.evaluate(np.array([1.3]), values)[0] == pytest.approx(value)
        numerical = (by_python(text, 0.7 + 1e-6) - by_python(text, 0.7 - 1e-6)) / 2e-6
        if math.isfinite(numerical + slopes.get("a", 0)):
            assert slopes.get("a", 0) == pytest.approx(numerical, rel=1e-3, abs=1e-4)


def test_nists_nonlinear_sets_from_both_starts(public_data):
    folder = public_data / "nist-nonlinear"
    for name, known in json.loads((folder / "certified.json").read_text()).items():
        for start in known["starts"]:
            options = {"formula": known["formula"], "start": start, "test_size": 0, "folds": 2}
            model = fg.fit(folder / f"{name}.csv", "y", **options).model
            for key, error in (("coefficients", 1e-9), ("standard_errors", 1e-6)):
                expected = {parameter: float(value) for parameter, value in known[key].items()}
                if (name, key) != ("Lanczos1", "standard_errors"):
                    assert getattr(model, key) == pytest.approx(expected, rel=error, abs=0), name


@pytest.mark.parametrize("weighted", [False, True])
def test_a_formula_needs_no_start_and_matches_scipy(decay, weighted):
    weights = 1 + decay.time.to_numpy() / 10 * weighted
    report = fg.fit(decay.assign(idle=np.nan), "y", formula=DECAY, weights=weights)
    values, covariance = curve_fit(
        lambda t, a, b, c: a * np.exp(-b * t) + c, decay.time, decay.y, (8, 1, 2), weights**-0.5
    )
    model = report.model
    assert (report.verdict.kind, report.chosen, model.features) == ("good", False, ("time",))
    assert model.coefficients == pytest.approx(dict(zip("abc", values, strict=True)), rel=1e-5)
    errors = np.sqrt(covariance.diagonal())
    assert [*model.standard_errors.values()] == pytest.approx(errors, rel=1e-4)
    assert model.formula == DECAY
    assert "for granted" not in str(report)


def test_parameter_tests_and_lack_of_fit_match_statsmodels(decay):
    line, by_level = (smf.ols(form, decay).fit() for form in ("y ~ time", "y ~ C(time)"))
    expected = anova_lm(line, by_level).iloc[1]
    for options in ({"degree": 1}, {"formula": "a + b*time"}):
        report = fg.fit(decay, "y", **options)
        model, test = report.model, report.lack_of_fit
        assert [*model.p_values.values()] == pytest.approx(line.pvalues.tolist(), rel=1e-6, abs=0)
        assert np.allclose([*model.confidence_intervals.values()], line.conf_int())
        assert test.degrees_of_freedom == (10, 24)
        assert (test.f, test.p_value) == pytest.approx((expected.F, expected["Pr(>F)"]), 1e-9, 0)


def test_a_formula_is_judged(decay, rng):
    for formula in ("a + b*time", "a + b*time + c*time^2 + d*sin(time)"):
        report = fg.fit(decay, "y", formula=formula)
        assert report.verdict.kind == "underfit"
        assert report.remedy.model.description.startswith("exponential with offset")
    x = rng.uniform(0, 1, 25)
    wavy = "a" + "".join(f" + b{power}*x^{power}" for power in range(1, 10))
    report = fg.fit({"x": x, "y": x + rng.normal(0, 0.1, 25)}, "y", formula=wavy)
    assert (report.verdict.kind, report.remedy.model.degree) == ("overfit", 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"formula": "a*exp(-b*time"}, r"ends where '\)' should be"),
        ({"formula": "y = a*time"}, "only the right-hand side"),
        ({"formula": "2time"}, "an operator such as"),
        ({"formula": ""}, "ends where a number"),
        ({"formula": "open('made.txt')"}, "no function 'open'"),
        ({"formula": "a*time.real"}, "has '.'"),
        ({"formula": "(" * 60 + "time" + ")" * 60}, "nests too deeply"),
        ({"formula": "a*time" + "+1" * 300}, "Shorten it"),
        ({"formula": "a*tmie"}, "uses no column"),
        ({"formula": "a*`no such`"}, "names no column"),
        ({"formula": "a*time + y"}, "uses the target"),
        ({"formula": "2*time"}, "no parameter"),
        ({"formula": "a*time + b*site"}, "needs numbers that vary, and 'site'"),
        ({"formula": "a*log(time)"}, "no value for some rows"),
        ({"formula": "a*b*time + c"}, "cannot separate the formula's 'a' and 'b'"),
        ({"formula": "a*(1 - exp(-b*time))", "start": {"b": 1}}, "cannot separate|not converge"),
        ({"formula": DECAY, "start": {"k": 1}}, "start names 'k'"),
        ({"formula": DECAY, "start": {"b": math.nan}}, "names to numbers"),
        ({"formula": DECAY, "degree": 2}, "Leave out degree"),
        ({"formula": len}, "must be text"),
        ({"start": {"b": 1}}, "for a formula"),
    ],
)
def test_a_bad_formula_gets_its_cause(decay, options, cause):
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.fit(decay.assign(site=["a", "b", "c"] * 12), "y", **options)


def test_a_fit_that_runs_off_to_infinity_says_so():
    x = np.arange(1.0, 21)
    with pytest.raises(fg.FitgaugeError, match="did not converge"):
        fg.fit({"x": x, "y": x + 0.05 * x**2}, "y", formula="a*x/(exp(b) + x)", start={"b": 1})


def test_the_command_takes_a_formula(decay, tmp_path):
    decay.rename(columns={"time": "time (h)"}).to_csv(table := tmp_path / "t.csv", index=False)
    formula = "a*exp(-b*`time (h)`) + c"
    words = ["fit", str(table), "--target", "y", "--formula", formula, "--json", "--start"]
    model = json.loads(CliRunner().invoke(app, [*words, "a=5, b=1"]).stdout)["model"]
    assert model["coefficients"] == pytest.approx({"a": 8, "b": 0.5, "c": 2}, rel=0.03)
    assert "must be like a=1" in CliRunner().invoke(app, [*words, "a"]).output
    assert fg.fit(table, "y", formula=formula, start={"b": 1}).command.endswith("--start b=1")
