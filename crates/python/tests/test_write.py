"""What lath writes from pyarrow, Polars and DuckDB, as they read it back."""

import datetime as dt
import io
import pickle
import uuid
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import lath

TESTDATA = Path(__file__).parents[3] / "testdata"
TEXT = ["", None, "short", "é" * 40, "short"]
LISTS = [[1, None], None, [3, 4], [5, 6], [7, 8]]
DECIMALS = [Decimal("-999.99"), None, Decimal("999.99"), Decimal("0.01"), Decimal(0)]
NUMBERS = [-1, None, 0, 7, 86_399]
ARRAYS = [
    pa.nulls(5),
    pa.array([True, None, False, True, True]),
    pa.array([1.5, None, 0, 1, 2], pa.float16()),
    *(pa.array(TEXT, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *(pa.array(TEXT).cast(kind) for kind in (pa.binary(), pa.large_binary(), pa.binary_view())),
    *(pa.array(TEXT, pa.dictionary(kind, pa.string())) for kind in (pa.int8(), pa.uint16(), pa.int32(), pa.int64())),
    pa.DictionaryArray.from_arrays([1, 0, None, 1, 2], LISTS),
    pc.run_end_encode(pa.array(["a", "a", None, None, "b"])),
    *(pa.array(LISTS, kind(pa.int16())) for kind in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)),
    pa.array(LISTS, pa.list_(pa.int16(), 2)),
    pa.ListArray.from_arrays([0, 1, 3, 4, 4, 5], TEXT, mask=pa.array([False, True, False, False, False])),
    pa.array([[("a", 1)], None, [], [("b", None), ("c", 3)], []], pa.map_(pa.string(), pa.int8())),
    pa.StructArray.from_arrays([TEXT, LISTS], ["a", "b"], mask=pa.array([False, False, True, False, False])),
    *(pa.array(DECIMALS, kind(5, 2)) for kind in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)),
    pa.array(DECIMALS, pa.decimal256(76, 70)),
    *(pa.array(NUMBERS, pa.timestamp(unit, zone)) for unit in ("s", "us") for zone in (None, "Asia/Tokyo")),
    pa.array([1, None, 0, 7, 86_399], pa.time32("s")),
    pa.array([dt.date(1969, 1, day) for day in range(1, 6)], pa.date64()),
    pa.array([uuid.UUID(int=row).bytes for row in range(5)], pa.uuid()),
    pa.array(["{}", None, "1", "[]", "null"], pa.json_()),
]


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: str(array.type))
def test_every_layout_is_written_whole_and_sliced(out: Path, array: pa.Array) -> None:
    parts = [array, array[1:], array[3:4], array[2:2]]
    lath.write(out, [pa.record_batch({"x": part}) for part in parts])
    assert pq.read_table(out)["x"].to_pylist() == [value for part in parts for value in part.to_pylist()]
    assert lath.validate(out, deep=True)


WORDS = pa.array([None if row % 9 == 0 else f"é{row:{row % 20}}" for row in range(400)])
SHARED = [
    *(
        pa.DictionaryArray.from_arrays([None if row % 5 == 0 else row * 7 % 399 for row in range(300)], words[1:])
        for words in (WORDS, WORDS.cast(pa.large_binary()))
    ),
    pa.ListViewArray.from_arrays([row * 7 % 390 for row in range(300)], [row % 9 for row in range(300)], WORDS),
    pc.run_end_encode(WORDS.take([row * row // 900 for row in range(300)])),
]


@pytest.mark.parametrize("array", SHARED, ids=lambda array: str(array.type))
def test_small_batches_take_their_own_part_of_what_they_share(out: Path, array: pa.Array) -> None:
    lath.write(out, pa.table({"x": array}).to_batches(7))
    assert pq.read_table(out)["x"].to_pylist() == array.to_pylist()


@pytest.mark.parametrize("name", ["trips", "nested.polars", "portable.polars"])
def test_the_frames_of_polars_and_duckdb_are_written(out: Path, name: str) -> None:
    file = TESTDATA / f"{name}.parquet"
    frame = pl.read_parquet(file)[3:]
    lath.write(out, frame)
    assert_frame_equal(pl.read_parquet(out).cast(frame.schema), frame)
    lath.write(out, duckdb.sql(f"from '{file}'"))
    assert (
        duckdb.sql(
            f"(from '{file}' except all from '{out}') union all (from '{out}' except all from '{file}')"
        ).fetchall()
        == []
    )


@pytest.mark.parametrize("name", ["types.pyarrow", "nested.duckdb", "special.duckdb", "empty.polars"])
def test_types_survive_the_way_out_and_back(out: Path, name: str) -> None:
    file = lath.open(TESTDATA / f"{name}.parquet")
    lath.write(out, file)
    assert lath.open(out).schema == file.schema == pickle.loads(pickle.dumps(file.schema))
    assert repr(lath.read(out).to_pylist()) == repr(file.read().to_pylist())


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (pa.array([b"a", b"\xff"]).view(pa.string()), 'column "x", row 1: .*UTF-8'),
        (pa.DictionaryArray.from_arrays([7], pa.array([b"\xff"] * 99).view(pa.string())), "UTF-8"),
        (pa.DictionaryArray.from_arrays([0, 1], ["a"], safe=False), "row 1: index 1"),
        (pa.array([Decimal(1000)], pa.decimal128(20)).view(pa.decimal128(3)), "more digits"),
        (pa.array([Decimal(-(10**50))], pa.decimal256(60)).view(pa.decimal256(50)), "more digits"),
        (pa.array([2**62], pa.timestamp("s")), "out of the range"),
        (pa.array([1]).view(pa.date64()), "no whole date"),
        (pa.array([(0, -1, 0)], pa.month_day_nano_interval()), "negative"),
        (pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])]), 'column "x": Parquet has no type'),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_written_exactly_leaves_the_old_file(out: Path, array: pa.Array, message: str) -> None:
    out.write_text("old")
    with pytest.raises(lath.Error, match=message):
        lath.write(out, pa.table({"x": array}))
    assert [file.read_text() for file in out.parent.iterdir()] == ["old"]


def test_a_numpy_array_may_be_filled_anew_after_each_write(out: Path) -> None:
    numbers = np.zeros(100, np.int64)
    with lath.Writer(out) as writer:
        for number in range(3):
            numbers[:] = number
            writer.write(pa.table({"x": numbers}))
    assert pq.read_table(out)["x"].to_pylist() == [0] * 100 + [1] * 100 + [2] * 100


def test_a_large_table_is_written_in_order(out: Path) -> None:
    table = pa.table({"n": range(150_000), "s": [f"row number {row:9}" for row in range(150_000)]})
    lath.write(out, table)
    assert pq.read_table(out) == table


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4", "brotli"])
def test_settings_reach_the_file(codec: Any) -> None:
    table, file = pa.table({"a": range(10), "b": list("jihgfedcba")}, metadata={"own": "1", "k": "old"}), io.BytesIO()
    settings = {"column_encodings": {"a": "delta_binary_packed"}, "column_codecs": {"b": "none"}, "row_group_rows": 4}
    lath.write(file, table, codec=codec, sorted_by="b desc", bloom_filters=["a"], metadata={"k": b"v"}, **settings)
    written = pq.ParquetFile(file)
    group = written.metadata.row_group(0)
    assert written.read() == table and written.num_row_groups == 3
    assert written.metadata.metadata == {b"own": b"1", b"k": b"v"}
    assert group.column(0).compression.startswith(codec.upper()) and group.column(1).compression == "UNCOMPRESSED"
    assert "DELTA_BINARY_PACKED" in group.column(0).encodings
    assert group.sorting_columns == (pq.SortingColumn(1, descending=True),)
    assert lath.open(file).probe("a", 5) == ["absent", "maybe", "absent"]


def test_a_schema_casts_and_an_append_adds(out: Path) -> None:
    lath.write(out, [], schema=pa.schema({"x": pa.int8()}))
    for _ in range(2):
        with lath.Writer(out, schema=pa.schema({"x": pa.int8()}), append=True) as writer:
            writer.write(pa.table({"x": [1, 2]}))
            writer.finish()
    with lath.Writer(out, append=True) as writer:
        writer.write(pa.table({"x": pa.array([3], pa.int8())}))
        writer.abort()
    assert pq.read_table(out) == pa.table({"x": pa.array([1, 2, 1, 2], pa.int8())})


def test_a_failed_writer_makes_no_file(out: Path) -> None:
    def failing() -> Iterator[pa.Table]:
        yield pa.table({"x": [1]})
        raise ZeroDivisionError

    writer = lath.Writer(out)
    with pytest.raises(ZeroDivisionError):
        writer.write(failing())
    with pytest.raises(lath.Error, match="failed"):
        writer.finish()
    with pytest.raises(TypeError, match=r"Arrow data.* not int"):
        lath.write(out, [1])
    with pytest.raises(lath.Error, match="not a table"):
        lath.write(out, pa.chunked_array([[1]]))
    assert list(out.parent.iterdir()) == []
