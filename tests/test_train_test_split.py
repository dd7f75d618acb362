import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import model_selection

import fitgauge as fg


@given(st.integers(2, 300), st.integers(0, 2**32 - 1), st.booleans(), st.data())
def test_the_rows_are_scikit_learns(rows, seed, shuffle, data):
    options = {"test_size": data.draw(st.integers(1, rows - 1)), "shuffle": shuffle}
    X, y = np.arange(2 * rows).reshape(rows, 2), np.arange(rows)
    ours = fg.train_test_split(X, y, random_state=seed, **options)
    theirs = model_selection.train_test_split(X, y, random_state=seed, **options)
    for own, other in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(own, other)


def test_fractions_round_up_exactly():
    for rows in (100, 37):
        for percent in range(1, 98):
            test = fg.train_test_split(range(rows), range(rows), percent / 100)[1]
            assert len(test) == -(-percent * rows // 100)
    assert len(fg.train_test_split(range(9), range(9), 1 / 3)[1]) == 3
    assert len(fg.train_test_split(range(10), range(10), 1 - 0.7)[1]) == 3
    assert len(fg.train_test_split(range(10), range(10), 1e-15)[1]) == 1


def test_no_seed_is_random_and_leaves_numpys_own_generator_alone():
    before = np.random.get_state()[1].copy()
    first, second = (fg.train_test_split(range(100), range(100))[1] for _ in range(2))
    assert first != second
    np.testing.assert_array_equal(np.random.get_state()[1], before)


@pytest.mark.parametrize(
    ("make", "values"),
    [
        (list, list),
        (tuple, list),
        (np.array, list),
        (lambda v: np.asfortranarray([v, v]).T, lambda a: list(a[:, 0])),
        (pd.Series, list),
        (lambda v: pd.DataFrame({"a": v}, index=v[::-1]), lambda t: list(t["a"])),
        (pl.Series, list),
        (lambda v: pl.DataFrame({"a": v}), lambda t: list(t["a"])),
        (pa.array, lambda a: a.to_pylist()),
        (lambda v: pa.table({"a": v}), lambda t: t["a"].to_pylist()),
        (lambda v: sparse.coo_matrix(np.c_[v]), lambda m: list(m.toarray()[:, 0])),
        (lambda v: sparse.csc_array(np.c_[v]), lambda m: list(m.toarray()[:, 0])),
    ],
)
def test_containers_keep_their_type(make, values):
    rows = list(range(10))
    X = make(rows)
    X_train, X_test, y_train, y_test = fg.train_test_split(X, rows, random_state=1)
    assert type(X_train) is type(X_test) is type(X)
    assert (values(X_train), values(X_test)) == (y_train, y_test)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"y": [1]}, "lengths differ"),
        ({"X": [], "y": []}, "0 of the 0 rows"),
        ({"X": 5}, "not int"),
        ({"test_size": 0}, "at least one row"),
        ({"test_size": 4}, "at least one row"),
        ({"test_size": 1.5}, "fraction"),
        ({"test_size": -1}, "fraction"),
        ({"test_size": True}, "fraction"),
        ({"random_state": -1}, "seed"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.train_test_split(**{"X": [1, 2, 3, 4], "y": [1, 2, 3, 4], **options})
