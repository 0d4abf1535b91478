"""Python's own values and NumPy's arrays, written by lath and read back by pyarrow."""

import datetime as dt
import io
import uuid
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lath

COLUMNS: list[list[Any]] = [
    [1, None, -(2**63)],
    [1, 0.5, None],
    [True, None],
    ["", "é", None],
    [b"\xff", None],
    [None, None],
    [Decimal("1.5"), Decimal("-10.25"), None],
    [dt.date(1, 1, 1), None],
    [dt.time(1, 2, 3, 4)],
    [dt.datetime(2020, 1, 2, 3, 4, 5, 6), None],
    [dt.datetime(2020, 1, 2, tzinfo=ZoneInfo("Asia/Tokyo"))],
    [dt.timedelta(days=-1, microseconds=1), None],
    [uuid.UUID(int=7)],
    [[1, None], None, []],
    [{"a": 1}, {"b": ["x"]}, None],
    [np.int64(1), 2],
]
ARRAYS = [
    *(np.arange(3).astype(dtype) for dtype in ["i1", "u8", "f2", "f8", "?"]),
    np.arange(6)[::2],
    np.array(["2020-01-01", "NaT"], "M8[ns]"),
    np.array(["2020-01-01", "NaT"], "M8[D]"),
    np.array([1, "NaT"], "m8[s]"),
    np.array(["a", "é"]),
    np.ma.MaskedArray([1, 2], [False, True]),
    pd.Categorical(["b"], ["b", "a"], ordered=True),
    pd.array([2**53 + 1, None], "Int64"),
    pd.Series([0.5]),
]


def written(data: Any, **options: Any) -> pa.Table:
    lath.write(out := io.BytesIO(), data, **options)
    return pq.read_table(out)


@pytest.mark.parametrize("values", COLUMNS, ids=repr)
def test_values_get_the_type_that_pyarrow_gives_them(values: list[Any]) -> None:
    expected = pa.array(values)
    for table in (written({"v": values}), written([{"v": value} for value in values])):
        assert table["v"].to_pylist() == expected.to_pylist()
        if not pa.types.is_decimal(expected.type):
            assert table["v"].type == expected.type


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: str(array.dtype))
def test_an_array_keeps_its_type(array: Any) -> None:
    pq.write_table(pa.table({"v": pa.array(array)}), expected := io.BytesIO())
    assert written({"v": array}) == pq.read_table(expected)


def test_further_dimensions_become_lists_of_a_fixed_size() -> None:
    cube = np.arange(12, dtype="f4").reshape(2, 3, 2).transpose(1, 0, 2)
    column = written({"v": cube})["v"]
    assert (column.type, column.to_pylist()) == (pa.list_(pa.list_(pa.float32(), 2), 2), cube.tolist())


def test_a_row_may_lack_a_key_and_a_schema_may_be_a_dictionary() -> None:
    table = written([{"a": 1}, {"b": "x", "a": 2}], schema={"a": "int8", "b": "string"})
    assert table == pa.table({"a": pa.array([1, 2], pa.int8()), "b": [None, "x"]})


def test_numbers_as_the_names_of_series_become_text() -> None:
    assert written({1: pd.Series([1]), 0: pd.Series([2])}).to_pydict() == {"1": [1], "0": [2]}
    with pytest.raises(TypeError, match="same name"):
        written({1: pd.Series([1]), "1": pd.Series([2])})


def test_a_series_of_polars_is_a_column() -> None:
    assert written({"v": pl.Series([1, None])})["v"].to_pylist() == [1, None]


@pytest.mark.parametrize(
    "data",
    [
        {"v": [1, "a"]},
        {"v": [2**53 + 1, 0.5]},
        {"v": [object()]},
        {"v": "text"},
        {"v": [1], "w": [1, 2]},
        [{"v": 1}, 2],
    ],
    ids=["mixed", "rounded", "object", "text", "lengths", "row"],
)
def test_values_that_no_type_holds_are_refused(data: Any) -> None:
    with pytest.raises((lath.Error, TypeError)):
        written(data)
