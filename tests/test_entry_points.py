"""What one entry point checks or honours in its input, all do. Failures leave nothing behind."""

import gzip
import io
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, redirect_stdout

import numpy as np
import pandas as pd
import pytest
from long_tables import small_pieces
from sklearn.linear_model import LinearRegression
from typer.testing import CliRunner

import fitgauge as fg
from fitgauge.cli import app

ROWS = 60
SIDES = np.resize(["train", "train", "test"], ROWS)


def sample(seed):
    rng = np.random.default_rng(seed)
    labels = [np.arange(ROWS), rng.permutation(ROWS) * 3, [f"r{i}" for i in range(ROWS)]][seed % 3]
    X = pd.DataFrame(rng.random((ROWS, 2)), labels, ["a", "b"])
    return rng, X, 2 * X.a + rng.normal(0, 0.1, ROWS), X.b + 0.5


def model_of(X, y):
    return fg.fit(np.asarray(X), np.asarray(y), degree=1).model


def diagnosed(X, y, **options):
    return fg.diagnose(LinearRegression(), X, y, time_budget=0, **options).test.mse


def checked(predicted, actual, weights=None):
    return fg.check({"predicted": predicted, "actual": actual, "split": SIDES}, weights=weights)


# Each takes features, a target, and a third series where it has a use for one.
LABELLED = {
    "fit": lambda X, y, w: fg.fit(X, y, weights=w, degree=1),
    "fit to a mapping": lambda X, y, w: fg.fit({"a": X.a, "w": w}, y, degree=1),
    "fit's test rows": lambda X, y, w: fg.fit(
        {"a": X.a, "w": X.b}, X.a**2, test=({"a": X.a, "w": w}, y), degree=1
    ),
    "check": lambda X, y, w: checked(X.a, y, w),
    "diagnose": lambda X, y, w: diagnosed(X, y, sample_weight=w),
    "diagnose's groups": lambda X, y, w: diagnosed(X, y, groups=w.round(1)),
    "diagnose's test rows": lambda X, y, w: diagnosed(
        X, X.a, X_test=X, y_test=y, sample_weight_test=w
    ),
    "estimator": lambda X, y, w: fg.PolynomialRegressor(1).fit(X, y, w),
    "score": lambda X, y, w: fg.PolynomialRegressor(1).fit(X, X.a).score(X, y, w),
    "mse": lambda X, y, w: fg.mse(X.a, y, w),
    "rmse": lambda X, y, w: fg.rmse(X.a, y, w),
    "rsq": lambda X, y, w: fg.rsq(X.a, y, w),
    "sweep": lambda X, y, w: (fg.sweep(X, y), fg.sweep(X, w)),
    "split": lambda X, y, w: (fg.train_test_split(X, y), fg.train_test_split(X, w)),
    "Model.predict": lambda X, y, w: model_of(X, X.a).predict({"x1": y, "x2": w}),
    "predict": lambda X, y, w: fg.predict(model_of(X, X.a), {"x1": y, "x2": w}),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", LABELLED)
def test_labels_in_another_order_are_refused(name, seed):
    rng, X, y, w = sample(seed)
    LABELLED[name](X, y, w)
    order = rng.permutation(ROWS)
    for arguments in ((X, y.iloc[order], w), (X, y, w.iloc[order])):
        with pytest.raises(fg.FitgaugeError, match="labels in different orders"):
            LABELLED[name](*arguments)


MASKED = {
    "fit": lambda X, y, w: fg.fit(X, y, weights=w, degree=1).model.coefficients,
    "fit's test rows": lambda X, y, w: fg.fit(np.eye(9, 2), np.arange(9), test=(X, y)).test.mse,
    "check": lambda X, y, w: checked([row[0] for row in X], y, w).test.mse,
    "diagnose": lambda X, y, w: diagnosed(X, y, sample_weight=w),
    "estimator": lambda X, y, w: fg.PolynomialRegressor(1).fit(X, y, w).model_.coefficients,
    "choosing estimator": lambda X, y, w: fg.PolynomialRegressor().fit(X, y, w).predict(X).sum(),
    "rsq": lambda X, y, w: fg.rsq(y, w, w),
    "sweep": lambda X, y, w: fg.sweep(X, y, max_degree=1).train_mse,
    "split": lambda X, y, w: fg.mse(*fg.train_test_split(y, w, 0.5, random_state=0)[::2]),
    "Model.predict": lambda X, y, w: model_of(*sample(0)[1:3]).predict(X).tolist(),
    "predict": lambda X, y, w: fg.predict(model_of(*sample(0)[1:3]), X).prediction.tolist(),
    "estimator's predict": lambda X, y, w: (
        fg.PolynomialRegressor().fit(sample(0)[1].to_numpy(), sample(0)[2]).predict(X).tolist()
    ),
}


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except fg.FitgaugeError as error:
        return f"refused: {error}"


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", MASKED)
def test_a_masked_value_is_a_gap(name, seed):
    rng, *arrays = sample(seed)
    gapped, masked = ([array.to_numpy().copy() for array in arrays] for _ in range(2))
    place = seed % 3
    hidden = rng.random(gapped[place].shape) < 0.15
    gapped[place][hidden], masked[place][hidden] = np.nan, 1e6
    masked[place] = np.ma.array(masked[place], mask=hidden)
    if seed == 3:
        masked[0] = list(masked[0])
    assert outcome(MASKED[name], *masked) == outcome(MASKED[name], *gapped)


def test_masks_hide_dates_and_words_too(rng):
    hidden, y = np.arange(ROWS) % 7 == 0, rng.random(ROWS)
    columns = {"day": np.arange(ROWS).astype("M8[D]"), "town": rng.choice(["a", "b"], ROWS)}
    for name, values in columns.items():
        model = fg.fit({name: values}, y, degree=1).model
        predicted = model.predict({name: np.ma.array(values, mask=hidden)})
        assert np.isnan(predicted).tolist() == hidden.tolist()


@pytest.fixture
def table(tmp_path):
    _, X, y, _ = sample(0)
    X.assign(actual=y, predicted=2 * X.a, split=SIDES).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def fitted(data, **options):
    return fg.fit(data, "actual", features="a", degree=1, **options)


def frame():
    return sample(1)[1].assign(actual=sample(1)[2])


SOURCES = {
    "path": lambda path: path,
    "bytes": lambda path: open(path, "rb"),  # noqa: SIM115
    "text": lambda path: open(path, encoding="utf-8"),  # noqa: SIM115
    "descriptor": lambda path: open(os.open(path, os.O_RDONLY), "rb"),  # noqa: SIM115
}
WRITES = {
    "save": lambda data, path: fitted(data).model.save(path),
    "page": lambda data, path: fitted(data).to_html(path),
    "test table": lambda data, path: fitted(frame(), test=data).model.save(path),
    "test pair": lambda data, path: fitted(frame(), test=(data, np.arange(ROWS))).to_html(path),
    "check": lambda data, path: fg.check(data).to_html(path),
    "predictions": lambda data, path: fg.predict_file(fitted(frame()).model, data, path),
    "training table": lambda data, path: fg.predict_file(
        fitted(data).model, io.StringIO("a\n1\n"), path
    ),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("name", WRITES)
def test_no_output_replaces_an_input(name, source, table):
    if source == "descriptor" and sys.platform != "linux":
        pytest.skip("only Linux names the file behind a descriptor")
    before, data = table.read_bytes(), SOURCES[source](table)
    with ExitStack() as stack:
        if source != "path":
            stack.enter_context(data)
        with pytest.raises(fg.FitgaugeError, match="is an input"):
            WRITES[name](data, table)
    assert table.read_bytes() == before


def test_an_open_output_may_not_be_the_input(table):
    before = table.read_bytes()
    with table.open("ab") as output, pytest.raises(fg.FitgaugeError, match="is an input"):
        fg.predict_file(fitted(frame()).model, table, output)
    assert table.read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [
        "fit TABLE --target actual --save TABLE",
        "fit OTHER --target actual --test TABLE --report TABLE",
        "check TABLE --report TABLE",
        "predict MODEL TABLE --output TABLE",
        "predict MODEL TABLE --output MODEL",
        "export MODEL --format sql --output MODEL",
    ],
)
def test_no_command_replaces_an_input(command, table):
    paths = {"TABLE": table, "OTHER": table.with_name("o.csv"), "MODEL": table.with_name("model")}
    frame().to_csv(paths["OTHER"])
    fitted(table).model.save(paths["MODEL"])
    before = [path.read_bytes() for path in paths.values()]
    result = CliRunner().invoke(app, [str(paths.get(word, word)) for word in command.split()])
    assert (result.exit_code, "is an input" in result.output) == (2, True)
    assert [path.read_bytes() for path in paths.values()] == before


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437", "utf-8"])
def test_results_print_in_any_encoding(encoding):
    _, X, y, _ = sample(0)
    report = fg.fit({"Δt": X.a}, y)
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)) as stream:
        print(report, report.model, report.verdict, fg.diagnose_scores(0.9, 0.5), [report])
    stream.seek(0)
    text = stream.read()
    assert ("R²" in text, "Δt" in text) == (encoding == "utf-8",) * 2
    assert report.verdict.kind in text


@pytest.mark.parametrize("fault", ["clash", "cell", "closed"])
def test_a_refused_long_predict_leaves_nothing(fault, write, tmp_path, monkeypatch):
    small_pieces(monkeypatch)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    text = f"a,{'prediction' if fault == 'clash' else 'b'}\n" + "0.5,1\n" * 30_000
    path = write(gzip.compress(text.encode() + b"oops,1\n" * (fault == "cell")))
    output = tmp_path / "out.csv"
    if fault == "closed":
        output = io.BufferedReader(io.BytesIO())
    # The error is kept, as in a notebook, so nothing is left to the garbage collector.
    with pytest.raises((fg.FitgaugeError, io.UnsupportedOperation)) as kept:
        fg.predict_file(fitted(frame()).model, path, output)
    assert kept.type is (io.UnsupportedOperation if fault == "closed" else fg.FitgaugeError)
    assert sorted(tmp_path.rglob("*")) == [scratch, path]


def test_a_refused_long_predict_in_memory_leaves_nothing(write, tmp_path, monkeypatch):
    small_pieces(monkeypatch)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    path, model = write(gzip.compress(b"a\n" + b"0.5\n" * 30_000)), fitted(frame()).model
    for call in (
        lambda: model.predict_interval(path, 7),
        lambda: fg.predict(model, path, interval=7),
    ):
        with pytest.raises(fg.FitgaugeError) as kept:
            call()
        assert "7" in str(kept.value)
        assert list(scratch.iterdir()) == []


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize("redirect", ["- <&-", "TABLE >&-"])
def test_a_closed_standard_stream_is_one_message(redirect, table):
    line = f'"$0" -m fitgauge check {redirect}'.replace("TABLE", '"$1"')
    result = subprocess.run(["sh", "-c", line, sys.executable, table], capture_output=True)
    assert (result.returncode, result.stderr.count(b"\n")) == (2, 1)
    assert b"closed" in result.stderr
