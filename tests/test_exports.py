"""Each export is really run, and must agree with `predict`."""

import ast
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from export_runners import in_calc, in_duckdb, in_postgres, in_python, in_sqlite
from simulated import CASES, ODD_NAMES, case, flats
from typer.testing import CliRunner

import fitgauge as fg
from fitgauge.cli import app


def assert_agrees(found, model, frame):
    expected = model.predict(frame)
    tolerance = 1e-9 * (np.nanstd(expected) + model.predictor.rmse)
    np.testing.assert_allclose(np.array(found, float), expected, rtol=0, atol=tolerance)


RUNNERS = [in_python, in_sqlite, in_duckdb, in_postgres]


@pytest.fixture(scope="module")
def calculated(tmp_path_factory):
    return in_calc({name: case(name) for name in CASES}, tmp_path_factory.mktemp("calc"))


def test_the_cases_use_every_part_of_a_model():
    flexible, coded = case("flexible")[0], case("coded")[0]
    axes = flexible.predictor.basis.axes
    assert (axes.origin < axes.low).any()
    assert (axes.origin > axes.high).any()
    assert [m.predictor.basis.target.kind for m in (flexible, coded)] == ["log", "sqrt"]
    assert any(len(item.keys) > 1 for item in coded.encoding.inputs)
    assert case("sheared")[0].predictor.solution.factor.basis.shear is not None
    assert np.isnan(case("plain")[0].predict(case("plain")[1])).any()


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("run", RUNNERS)
def test_exports_agree_with_predict(run, name):
    assert_agrees(run(*case(name)), *case(name))


@pytest.mark.parametrize("name", CASES)
def test_formulas_agree_with_predict(calculated, name):
    assert_agrees(calculated[name], *case(name))


def test_an_ill_conditioned_fit_keeps_its_digits(public_data, tmp_path):
    frame = pd.read_csv(public_data / "nist" / "Filip.csv")
    model = fg.fit(frame, "y", degree=10, test_size=0).model
    for run in RUNNERS:
        assert_agrees(run(model, frame), model, frame)
    assert_agrees(in_calc({"Filip": (model, frame)}, tmp_path)["Filip"], model, frame)


@pytest.fixture(scope="module")
def largest():
    """The flexible model with 1,700 terms. Their weights are drawn, which is quicker than a fit."""
    model, frame = case("flexible")
    rng, solution = np.random.default_rng(0), model.predictor

    powers = np.array(sorted(np.ndindex(12, 12, 12), key=sum)[:1700])
    basis = replace(solution.basis, inputs=np.tile([0, 1, 2], (1700, 1)), powers=powers)
    weights = np.append(0.5, rng.normal(0, 0.005, 1699))
    return replace(model, predictor=replace(solution, basis=basis, weights=weights)), frame


# DuckDB takes many seconds to plan it, so benchmarks/exports.py runs that.
@pytest.mark.parametrize("run", [in_python, in_sqlite, in_postgres])
def test_the_largest_flexible_model_runs(run, largest):
    assert_agrees(run(*largest), *largest)


# PostgreSQL cannot store so wide a row.
@pytest.mark.parametrize("run", [in_python, in_sqlite, in_duckdb])
def test_a_very_long_sum_runs(run, rng):
    frame = pd.DataFrame(rng.normal(size=(1200, 1050))).add_prefix("x")
    model = fg.PolynomialRegressor(1).fit(frame, rng.normal(size=1200)).model_
    assert_agrees(run(model, frame[:3]), model, frame[:3])


def test_a_formula_too_long_says_how_many_terms_would_fit(largest):
    with pytest.raises(fg.FitgaugeError, match=r"8,192.*--max-terms (\d+)") as caught:
        largest[0].export("excel")
    terms = int(str(caught.value).split("--max-terms ")[1].split()[0])
    smaller = fg.fit(flats(600, seed=0), "rent", max_terms=terms).model
    assert terms > 10
    assert len(smaller.export("excel")) <= 8192


def test_a_formula_names_its_cells():
    assert case("sheared")[0].export("excel").endswith('+N("A2: start")+N("B2: end")')


def test_python_needs_only_the_standard_library_and_holds_names_as_strings():
    source = case("odd names")[0].export("python") + case("flexible")[0].export("python")
    nodes = list(ast.walk(ast.parse(source)))
    imported = {node.names[0].name for node in nodes if isinstance(node, ast.Import)}
    assert imported <= sys.stdlib_module_names
    assert {node.value for node in nodes if isinstance(node, ast.Constant)} >= set(ODD_NAMES)


def test_python_reads_a_row_of_text_and_refuses_a_word_for_a_number():
    model, frame = case("flexible")
    assert_agrees(in_python(model, frame.map(str, na_action="ignore")), model, frame)
    with pytest.raises(ValueError, match="large"):
        in_python(model, frame.assign(area="large"))


def test_what_a_format_cannot_spell_is_an_error(rng):
    kinds = rng.choice(["a", "b" * 300], 60, p=[0.7, 0.3])
    model = fg.fit({"x\0": rng.random(60), "kind": kinds}, rng.random(60), degree=1).model
    for format, problem in [("sql", "cannot spell"), ("excel", "255"), ("r", "no format 'r'")]:
        with pytest.raises(fg.FitgaugeError, match=problem):
            model.export(format)


def test_the_command_prints_or_writes_the_export(tmp_path):
    model, path = case("flexible")[0], tmp_path / "model.json"
    model.save(path)

    def run(*arguments):
        return CliRunner().invoke(app, ["export", str(path), "--format", *map(str, arguments)])

    assert run("sql").stdout == model.export("sql") + "\n"
    assert run("python", "--output", tmp_path / "m.py").exit_code == 0
    assert (tmp_path / "m.py").read_text() == model.export("python")
    assert run("sql", "--output", path).exit_code == run("java").exit_code == 2
    assert fg.load(path).equation == model.equation
