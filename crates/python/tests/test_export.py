"""What pyarrow, Polars and DuckDB get from lath, against what they read themselves."""

import datetime as dt
import math
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import lath

TESTDATA = Path(__file__).parents[3] / "testdata"
# pyarrow gives intervals as bytes, and cannot read the other two.
LEFT_OUT = ("special", "alp", "portable.duckdb-v2")
FILES = [file for file in sorted(TESTDATA.glob("*.parquet")) if not file.name.startswith(LEFT_OUT)]


def comparable(value: Any) -> Any:
    """The value with each NaN made equal to itself."""
    if isinstance(value, pa.ChunkedArray):
        return comparable((value.cast(pa.int64()) if getattr(value.type, "unit", "") == "ns" else value).to_pylist())
    if isinstance(value, list | tuple):
        return [comparable(item) for item in value]
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    return "NaN" if isinstance(value, float) and math.isnan(value) else value


def stored(path: Path, table: pa.Table, **options: Any) -> Path:
    pq.write_table(table, path, store_schema=False, **options)
    return path


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_pyarrow_gets_what_it_reads_itself(file: Path) -> None:
    theirs, ours = pq.read_table(file), pa.table(lath.read(file, batch_rows=50))
    ours.validate(full=True)
    if "fastparquet" in file.name:
        # pyarrow passes over the categories that fastparquet records.
        assert pa.table(lath.read(file, stored_types=True)).schema == theirs.schema
    else:
        assert ours.schema == theirs.schema
    assert ours.column_names == theirs.column_names
    for name in theirs.column_names:
        assert ours[name].equals(theirs[name]) or comparable(ours[name]) == comparable(theirs[name]), name


@pytest.mark.parametrize("strings", ["offsets", "large", "views"])
@pytest.mark.parametrize("name", ["trips", "nested.duckdb", "portable.polars"])
def test_polars_and_duckdb_get_what_they_read_themselves(name: str, strings: Any) -> None:
    file = TESTDATA / f"{name}.parquet"
    for rows in lath.read(file, strings=strings), lath.open(file).batches(strings=strings, batch_rows=33):
        assert_frame_equal(pl.DataFrame(rows), pl.read_parquet(file))
        ours, theirs = pa.table(duckdb.sql("from rows")), pa.table(duckdb.sql(f"from '{file}'"))
        assert comparable(ours.columns) == comparable(theirs.columns)


def test_pyarrow_filters_sorts_and_joins_the_result(trips: Path) -> None:
    def work(table: pa.Table) -> pa.Table:
        names = pa.table({"driver": pc.unique(table["driver"])})
        names = names.append_column("upper", pc.utf8_upper(names["driver"]))
        dear = table.filter(pc.field("fare") > 30).select(["driver", "fare"])
        return dear.join(names, "driver").sort_by([("driver", "descending"), ("fare", "ascending")])

    expected = work(pq.read_table(trips))
    assert expected.num_rows > 0
    assert work(pa.table(lath.read(trips))) == expected


def test_strings_of_every_length_survive_threads_and_batches(out: Path) -> None:
    text = [None if row % 11 == 0 else f"{row % 97}é" * (row % 19) for row in range(200_000)]
    table = pa.table({"mixed": text, "short": [str(row) for row in range(len(text))]})
    stored(out, table, row_group_size=70_000, use_dictionary=["mixed"])
    for strings, kind in ("offsets", pa.string()), ("large", pa.large_string()), ("views", pa.string_view()):
        ours = pa.table(lath.read(out, strings=strings))
        assert ours.schema.types == [kind, kind]
        assert ours.cast(table.schema) == table


def test_a_requested_dictionary_has_each_value_once(out: Path) -> None:
    text = pa.array([None if row % 11 == 0 else f"{row * row % 9973:{row % 2 * 20}}" for row in range(8000)])
    schema = pa.schema({"x": pa.dictionary(pa.int16(), pa.string())})
    ours = pa.table(lath.read(stored(out, pa.table({"x": text})), schema=schema))
    assert ours["x"].chunks == [text.dictionary_encode().cast(schema.types[0])]


@pytest.mark.parametrize("strings", ["offsets", "views"])
@pytest.mark.parametrize("dictionary", [True, False])
@pytest.mark.parametrize("choice", [{"filter": "id != 0"}, {"rows": range(1, 50)}])
def test_no_byte_of_a_removed_row_is_exported(out: Path, strings: Any, dictionary: bool, choice: Any) -> None:
    text = ["the secret of row zero", *(f"a row that anybody may see: {row}" for row in range(49))]
    table = pa.table({"id": range(50), "text": text, "lists": [[each] for each in text]})
    ours = pa.table(lath.read(stored(out, table, use_dictionary=dictionary), strings=strings, **choice))
    memory = b"".join(
        buffer for column in ours.columns for chunk in column.chunks for buffer in chunk.buffers() if buffer
    )
    assert ours["text"].to_pylist() == text[1:]
    assert b"anybody" in memory and b"secret" not in memory


@pytest.mark.parametrize(
    ("values", "natural", "requested"),
    [
        (["a", None, "b" * 20, "a"], pa.string(), pa.string_view()),
        (["a", None, "b" * 20, "a"], pa.string(), pa.dictionary(pa.int8(), pa.large_string())),
        ([b"a", None], pa.binary(), pa.large_string()),
        ([1, None, -3], pa.int64(), pa.int8()),
        ([1, None, -3], pa.int64(), pa.duration("ms")),
        ([Decimal("-1.25"), None], pa.decimal128(5, 2), pa.decimal32(5, 2)),
        ([Decimal("-1.25"), None], pa.decimal128(5, 2), pa.decimal256(50, 4)),
        ([1000, None], pa.timestamp("ms", "UTC"), pa.timestamp("s", "Europe/Oslo")),
        ([1000, None], pa.time32("ms"), pa.time32("s")),
        ([3, None], pa.date32(), pa.date64()),
        ([["a"], None, []], pa.list_(pa.string()), pa.large_list(pa.large_string())),
        ([[1.0, 2.0], None, [3.0, None]], pa.list_(pa.float32()), pa.list_(pa.float64(), 2)),
        ([[("k", 1)], None], pa.map_(pa.string(), pa.int64()), pa.map_(pa.large_string(), pa.int16())),
        ([{"a": "x"}, None], pa.struct({"a": pa.string()}), pa.struct({"a": pa.string_view()})),
        ([None, None], pa.null(), pa.string()),
    ],
    ids=str,
)
def test_a_requested_schema_is_honoured(out: Path, values: list[Any], natural: Any, requested: Any) -> None:
    table, schema = pa.table({"x": pa.array(values, natural)}), pa.schema({"x": requested})
    file = lath.open(stored(out, table))
    streams = [rows.__arrow_c_stream__(schema.__arrow_c_schema__()) for rows in (file, file.read())]
    batch = next(iter(file.batches())).__arrow_c_array__(schema.__arrow_c_schema__())
    results = [pa.RecordBatchReader._import_from_c_capsule(stream).read_all() for stream in streams]
    for ours in *results, pa.RecordBatch._import_from_c_capsule(*batch), pa.table(file.read(schema=schema)):
        ours.validate(full=True)
        assert ours.schema == schema
        assert ours.to_pylist() == table.cast(schema).to_pylist()


@pytest.mark.parametrize(
    ("values", "field", "message"),
    [
        ([1, 2, 300], pa.field("x", pa.int8()), 'column "x", row 2'),
        ([[1], [2], [3, 300]], pa.field("x", pa.list_(pa.int8())), 'column "x.item", row 2'),
        ([1, None], pa.field("x", pa.int64(), nullable=False), "null"),
        ([[1], [2, 3]], pa.field("x", pa.list_(pa.int64(), 1)), "row 1"),
        ([b"\xff"], pa.field("x", pa.string()), "UTF-8"),
        ([1], pa.field("y", pa.int64()), "the columns"),
    ],
)
def test_a_request_never_changes_a_value(out: Path, values: list[Any], field: Any, message: str) -> None:
    with pytest.raises(lath.Error, match=message):
        lath.read(stored(out, pa.table({"x": values})), schema=pa.schema([field]), batch_rows=2)


def test_int96_takes_the_unit_that_is_asked_for(out: Path) -> None:
    far = pa.table({"at": [dt.datetime(2020, 1, 2), None, dt.datetime(9999, 12, 31, 1, 2, 3, 4)]})
    stored(out, far, use_deprecated_int96_timestamps=True)
    assert pa.table(lath.read(out, int96_unit="us")) == far
    with pytest.raises(lath.Error, match=r'out\.parquet: column "at", row 2: .* int96_unit to a coarser'):
        lath.read(out)
    with pytest.raises(lath.Error, match="int96_unit to a finer"):
        lath.read(out, int96_unit="ms")


def test_intervals_cross_both_ways(out: Path, tmp_path: Path) -> None:
    rows = duckdb.sql("from values (interval '14 months 3 days 1.5 seconds'), (null) as t(span)")
    duckdb.execute(f"copy (from rows) to '{out}'")
    assert pa.table(lath.read(out))["span"].to_pylist() == [(14, 3, 1_500_000_000), None]
    lath.write(tmp_path / "again.parquet", rows)
    assert pa.table(duckdb.sql(f"from '{tmp_path}/again.parquet'")) == pa.table(rows)


def test_metadata_that_describes_the_columns_goes_when_they_change(out: Path) -> None:
    pq.write_table(pa.table({"a": [1], "b": [2]}, metadata={"pandas": "{}", "mine": "kept", "raw": b"\xff"}), out)
    assert pa.table(lath.read(out)).schema.metadata == {b"pandas": b"{}", b"mine": b"kept"}
    assert pa.table(lath.read(out, columns="a")).schema.metadata == {b"mine": b"kept"}
    assert lath.open(out).metadata[b"raw"] == b"\xff"


def test_a_dictionary_cannot_expand_past_the_limit(out: Path) -> None:
    stored(out, pa.table({"x": pa.DictionaryArray.from_arrays([0] * 10_000, ["x" * 1000])}))
    with pytest.raises(lath.Error, match="decoded_bytes"):
        lath.read(out, limits={"decoded_bytes": "4MB"})
    assert len(lath.read(out, limits={"decoded_bytes": "4MB"}, strings="views")) == 10_000
