import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import CASES, case, flats

import fitgauge as fg
from fitgauge.model.file import checksum

VERSION_1 = Path(__file__).parent / "data" / "models"
FAMILIES = ["plain", "flexible"]
EDITS = 250


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def fixture(family):
    return json.loads((VERSION_1 / f"{family}-v1.json").read_text(), parse_int=float)


def sealed(document):
    """With a checksum that fits, as another program that writes the format would give it."""
    content = {key: value for key, value in document.items() if key != "checksum"}
    return json.dumps(content | {"checksum": checksum(content)})


@pytest.mark.parametrize("name", CASES)
def test_a_loaded_model_is_the_same_to_the_last_bit(name, path):
    model, rows = case(name)
    model.save(path)
    written, loaded = path.read_bytes(), fg.load(path)
    np.testing.assert_equal(*(fg.predict(m, rows, interval=0.9).to_dict() for m in (loaded, model)))
    np.testing.assert_equal(loaded.to_dict(), model.to_dict())
    for format in ("python", "sql", "excel"):
        assert loaded.export(format) == model.export(format)
    loaded.save(path)
    assert path.read_bytes() == written


@pytest.mark.parametrize("family", FAMILIES)
def test_version_1_files_still_predict_as_they_did(family):
    expected = pd.read_csv(VERSION_1 / f"{family}-v1.csv")
    model = fg.load(VERSION_1 / f"{family}-v1.json")
    found = fg.predict(model, VERSION_1 / f"{family}-v1.csv", interval=0.95)
    assert model.plain == (family == "plain")
    for name, values in found.to_dict().items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-10)
    parts = model.explain(VERSION_1 / f"{family}-v1.csv")
    np.testing.assert_allclose(sum(parts.values()), expected.prediction, rtol=1e-10)


def test_the_file_is_strict_json_that_does_not_grow_with_the_rows(path):
    sizes = []
    for rows in (300, 6000):
        fg.fit(flats(rows, seed=0), "rent", degree=1).model.save(path)
        json.loads(path.read_text(encoding="ascii"), parse_constant=pytest.fail)
        sizes.append(path.stat().st_size)
    assert sizes[1] < 1.2 * sizes[0]


def test_every_field_is_documented():
    def keys(value):
        own = list(value) if isinstance(value, dict) else []
        inner = value.values() if own else value if isinstance(value, list) else []
        return {*own, *(key for item in inner for key in keys(item))}

    page = (Path(__file__).parents[1] / "docs" / "model-file.md").read_text(encoding="utf-8")
    assert [key for key in keys(list(map(fixture, FAMILIES))) if f"`{key}`" not in page] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_new_line_ends_indents_and_encodings_do_no_harm(path, encoding):
    text = json.dumps(fixture("flexible"), indent=4, sort_keys=True, ensure_ascii=False)
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert fg.load(path).equation == fg.load(VERSION_1 / "flexible-v1.json").equation


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda text: text.replace('"version": 1', '"version": 3'), "version 3.*Upgrade"),
        (lambda text: text.replace('"rent"', '"cost"'), "edited: its checksum"),
        (lambda text: text.replace('"degree": 2', '"degree": 1e9'), "predictor.degree must be"),
        (lambda text: text.replace('"weights": [', '"weights": [NaN, '), "list of numbers"),
        (lambda text: text[:900], "cut short"),
        (lambda _: '{"a":' * 100_000, "not valid JSON"),
        (lambda _: '{"verdict": {}}', "not a fitgauge model"),
        (lambda _: "x,y\n1,2\n", "not a fitgauge model"),
        (lambda _: "", "not a fitgauge model"),
    ],
)
def test_a_bad_file_gets_its_cause(path, change, problem):
    path.write_text(change((VERSION_1 / "plain-v1.json").read_text()))
    with pytest.raises(fg.FitgaugeError, match=problem):
        fg.load(path)


def test_a_bad_path_gets_its_cause(path):
    for bad in (path, path.parent, None, "a\0b"):
        with pytest.raises(fg.FitgaugeError, match="path"):
            fg.load(bad)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_damaged_byte_never_gives_another_model(family, path):
    original, chance, refused = (VERSION_1 / f"{family}-v1.json").read_bytes(), random.Random(0), 0
    fg.load(VERSION_1 / f"{family}-v1.json").save(path)
    resaved = path.read_bytes()
    for _ in range(200):
        data = bytearray(original)
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        path.write_bytes(data)
        try:
            fg.load(path).save(path)
        except fg.FitgaugeError:
            refused += 1
        else:  # The 17th digit of a number may not matter.
            assert path.read_bytes() == resaved
    assert refused > 180


@pytest.mark.parametrize("family", FAMILIES)
def test_any_value_anywhere_is_refused_or_works(family, path):
    strays = [
        None,
        True,
        "",
        "gap",
        "date",
        [],
        {},
        [[]],
        0.0,
        -1.0,
        1.0,
        0.5,
        99.0,
        1e9,
        1e308,
        1e-308,
    ]
    chance, rows, loaded = random.Random(0), case(family)[1][:10], 0
    for _ in range(EDITS):
        holder = document = fixture(family)
        key = chance.choice([*document, *["polynomial", "inputs", "intervals"] * 4])
        while isinstance(holder[key], dict | list) and holder[key] and chance.random() < 0.9:
            holder = holder[key]
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = chance.choice(strays)
        if chance.random() < 0.1:
            del holder[key]
        path.write_text(sealed(document))
        with suppress(fg.FitgaugeError):
            model = fg.load(path)
            loaded += 1
            fg.predict(model, rows, interval=0.95)
            model.export(chance.choice(["python", "sql", "excel"]))
            model.to_dict()
    assert 0 < loaded < EDITS / 2
