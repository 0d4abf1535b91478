"""A table as pandas, Polars and NumPy see it, against what their own readers give."""

import datetime as dt
import io
import pickle
import random
from base64 import b64encode
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import lath
from lath._pandas import FEWEST_ROWS

ROWS = FEWEST_ROWS + 1000
POINT = pa.struct([("n", pa.int32()), ("x", pa.float32()), ("s", pa.string()), ("b", pa.bool_()), ("d", pa.date32())])
POINTS = [{"n": 1, "x": 0.1, "s": "a", "b": True, "d": dt.date(2020, 1, 2)}, {"n": -2, "x": 2.0, "s": "", "b": False}]
# Each type with the values that its rows are drawn from.
KINDS: list[tuple[pa.DataType, list[Any]]] = [
    (pa.decimal128(9, 2), [Decimal(n).scaleb(-2) for n in range(-3000, 3000, 7)]),
    (pa.decimal128(38, 10), [Decimal(0), Decimal("-1e27"), Decimal("1e-10")]),
    (pa.decimal256(60, 0), [Decimal(10**59), Decimal(0)]),
    (pa.date32(), [dt.date.min, dt.date(1582, 10, 10), dt.date(2024, 2, 29), dt.date.max]),
    (pa.list_(pa.int64()), [[], [1, 2], [2**62]]),
    (pa.list_(pa.int16()), [[], [1, None]]),
    (pa.large_list(pa.float32()), [[0.1, None], [float("inf")]]),
    (pa.list_(pa.float16()), [[np.float16(0.5)]]),
    (pa.list_(pa.float32(), 2), [[1.0, 2.0], [0.1, 0.2]]),
    (pa.list_(pa.int8(), 1), [[1]]),
    (pa.dictionary(pa.int8(), pa.string()), [""]),
    (pa.dictionary(pa.int8(), pa.string()), [None]),
    (pa.list_(pa.bool_()), [[True, False], []]),
    (pa.list_(pa.bool_()), [[True, None]]),
    (pa.list_(pa.string()), [["a", None, "é" * 20], [""]]),
    (pa.list_(pa.binary()), [[b"\xff", b""], [None]]),
    (pa.list_(pa.list_(pa.uint8())), [[[1], []], [None]]),
    (pa.list_(pa.timestamp("us", "Asia/Tokyo")), [[0], [1]]),
    (pa.list_(pa.duration("s")), [[1]]),
    (POINT, POINTS),
    (pa.list_(POINT), [POINTS, []]),
    (pa.struct([pa.field("n", pa.int64(), nullable=False), ("l", pa.list_(pa.int8()))]), [{"n": 1, "l": [1]}]),
    (pa.map_(pa.string(), pa.int8()), [[("a", 1)], []]),
    (pa.dictionary(pa.int8(), pa.string()), ["b", "a"]),
    (pa.dictionary(pa.int32(), pa.string(), ordered=True), [str(n) for n in range(300)]),
    (pa.string(), ["", "short", "long enough to lie outside its view"]),
]


def saved(table: pa.Table, **options: Any) -> bytes:
    pq.write_table(table, out := io.BytesIO(), **options)
    return out.getvalue()


def drawn(kind: pa.DataType, values: list[Any], nulls: bool) -> pa.Table:
    rows = random.Random(0).choices([*values, None] if nulls else values, k=ROWS)
    return pa.table({"id": range(ROWS), "value": pa.array(rows, kind), "text": ["x"] * ROWS})


def spelled(value: Any) -> Any:
    """A value with the exact types of all its parts."""
    if isinstance(value, np.ndarray):
        return value.dtype, [spelled(item) for item in value]
    if isinstance(value, dict):
        return [(key, spelled(item)) for key, item in value.items()]
    return repr(value)


@pytest.mark.parametrize("groups", [1, 3])
@pytest.mark.parametrize("nulls", [False, True])
@pytest.mark.parametrize(("kind", "values"), KINDS, ids=lambda each: "" if isinstance(each, list) else str(each))
def test_frames_equal_their_own_readers(kind: pa.DataType, values: list[Any], nulls: bool, groups: int) -> None:
    file = saved(drawn(kind, values, nulls), row_group_size=ROWS // groups)
    table = lath.read(file, batch_rows=1500)
    ours, theirs = table.to_pandas(), pd.read_parquet(io.BytesIO(file))
    pd.testing.assert_series_equal(ours.dtypes, theirs.dtypes)
    pd.testing.assert_frame_equal(ours.drop(columns="value"), theirs.drop(columns="value"))
    assert [spelled(value) for value in ours["value"]] == [spelled(value) for value in theirs["value"]]
    if kind != pa.decimal256(60, 0):
        assert_frame_equal(table.to_polars(), pl.read_parquet(file))


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 5 + 2 * ROWS, 2, name="row"),
        pd.Index([dt.date(2020, 1, 1)] * ROWS, name="day"),
        pd.MultiIndex.from_arrays([pd.Categorical(["a"] * ROWS), range(ROWS)]),
    ],
    ids=["range", "repeated", "levels"],
)
@pytest.mark.parametrize(
    "labels", [["a", "b"], [7, 3], pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])], ids=["text", "numbers", "levels"]
)
def test_a_large_frame_keeps_its_index_and_labels_and_can_be_changed(index: pd.Index, labels: Any) -> None:
    level = pd.Categorical(["lo", None] * (ROWS // 2), ["lo", "unused", "hi"], ordered=True)
    frame = pd.DataFrame({"price": [Decimal("1.50")] * ROWS, "level": level}, index=index).set_axis(labels, axis=1)
    file = frame.to_parquet()
    ours = lath.read(file).to_pandas()
    pd.testing.assert_frame_equal(ours, pd.read_parquet(io.BytesIO(file)))
    ours.iloc[0, 0], ours.iloc[0, 1] = None, "hi"
    assert ours.iloc[0].tolist() == [None, "hi"]


def test_numpy_shares_numbers_and_stacks_lists_of_one_length() -> None:
    rows = {"n": [1, 2], "gap": [2**53 + 1, None], "x": [0.5, None], "pair": [[1, 2], [3, 4]], "ragged": [[1], []]}
    table = lath.read(saved(pa.table(rows)))
    assert np.shares_memory(table.to_numpy("n"), table["n"].to_numpy())
    assert not table.to_numpy("n").flags.writeable
    assert table.to_numpy("gap").tolist() == [2**53 + 1, None]
    np.testing.assert_array_equal(table.to_numpy("x"), [0.5, np.nan])
    np.testing.assert_array_equal(table.to_numpy("pair"), np.array([[1, 2], [3, 4]]), strict=True)
    assert table.to_numpy(-1).tolist() == [[1], []]
    assert np.asarray(table["gap"]).tolist() == [2**53 + 1, None]


def test_numpy_does_not_pad_many_null_lists_to_the_length_of_one() -> None:
    file = saved(pa.table({"l": [[0] * 50_000] + [None] * 50_000}))
    assert lath.read(file).to_numpy("l").shape == (50_001,)


def test_null_lists_of_a_huge_fixed_size_are_refused() -> None:
    claimed = pa.schema({"l": pa.list_(pa.binary(100_000), 2**24)})
    table = pa.table({"l": pa.array([None], pa.list_(pa.binary(100_000)))})
    with pq.ParquetWriter(out := io.BytesIO(), table.schema, store_schema=False) as writer:
        writer.write(table)
        writer.add_key_value_metadata({"ARROW:schema": b64encode(claimed.serialize())})
    with pytest.raises(lath.Error, match="null lists"):
        lath.read(out.getvalue())
    assert lath.read(out.getvalue(), stored_types=True).to_pylist() == [{"l": None}]


def test_columns_are_found_by_name_and_position() -> None:
    table = lath.read(saved(pa.table({"a": [1, None, 3], "b": ["x", "y", "z"]})), batch_rows=2)
    assert (len(table), table.column_names, "a" in table, "c" in table) == (3, ["a", "b"], True, False)
    assert (list(table["a"]), table[1][-1], len(table.column("b"))) == ([1, None, 3], "z", 3)
    assert pa.chunked_array(table["a"]).to_pylist() == [1, None, 3]
    with pytest.raises(KeyError):
        table["c"]
    with pytest.raises(IndexError):
        table["a"][3]


def test_tables_and_datasets_pickle(tmp_path: Path) -> None:
    level = pd.Categorical(["hi", "lo"], ["lo", "mid", "hi"], ordered=True)
    frame = pd.DataFrame({"level": level, "wait": pd.to_timedelta([1, 2], "s")}, pd.RangeIndex(4, 6, name="row"))
    frame.to_parquet(path := tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(lath.read(path))).to_pandas(), frame)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(lath.dataset(path))).read().to_pandas(), frame)
    assert len(pickle.loads(pickle.dumps(lath.read(path, columns=[])))) == 2


def test_a_read_gives_dictionaries_or_stored_types_when_asked() -> None:
    wait = pa.array([1500], pa.duration("ms"))
    file = saved(pa.table({"s": ["a"], "wait": wait, "at": pa.array([0], pa.timestamp("us", "Asia/Tokyo"))}))
    assert pa.schema(lath.read(file, dictionary=["s"]).schema).types[0] == pa.dictionary(pa.int32(), pa.string())
    stored = [pa.string(), pa.int64(), pa.timestamp("us", "UTC")]
    assert pa.schema(lath.read(file, stored_types=True).schema).types == stored
    assert repr(lath.read(file).to_pylist()) == repr(pq.read_table(io.BytesIO(file)).to_pylist())


def test_a_batch_is_divided_where_its_codes_are_too_narrow() -> None:
    kind = pa.dictionary(pa.int8(), pa.string())
    words = [str(n) for n in range(1000)]
    with pq.ParquetWriter(out := io.BytesIO(), pa.schema({"w": pa.string()}), store_schema=False) as writer:
        writer.write(pa.table({"w": words}))
        writer.add_key_value_metadata({"ARROW:schema": b64encode(pa.schema({"w": kind}).serialize())})
    column = pa.table(lath.read(out.getvalue()))["w"]
    assert (column.type, column.to_pylist()) == (kind, words)
