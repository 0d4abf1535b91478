"""Opening, selecting, inspecting and validating one file."""

import datetime as dt
import io
import pickle
import threading
import uuid
from decimal import Decimal
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import lath
from lath import col


def test_every_kind_of_source_gives_the_same_rows(trips: Path) -> None:
    content, expected = trips.read_bytes(), pq.read_table(trips).to_pylist()
    with trips.open("rb", buffering=0) as file:
        for source in str(trips), f"file://{trips}", content, bytearray(content), io.BytesIO(content), file:
            assert lath.read(source).to_pylist() == expected
        assert len(pl.DataFrame(lath.open(file))) == len(expected)
    assert pickle.loads(pickle.dumps(lath.open(trips))).read().to_pylist() == expected


def test_a_scan_outlives_its_file(trips: Path) -> None:
    with lath.open(trips) as file:
        scan = file.batches(filter=col("fare") > np.float32(50))
    assert pa.table(scan) == pq.read_table(trips, filters=[("fare", ">", 50)])
    with pytest.raises(lath.Error, match="closed"):
        file.read()


def test_a_url_is_read_with_its_options(trips: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    class Handler(SimpleHTTPRequestHandler):
        def send_head(self) -> Any:
            return super().send_head() if self.headers["Authorization"] == "Bearer dummy" else self.send_error(403)

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=trips.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        base, signed = f"http://127.0.0.1:{server.server_port}", {"storage_options": {"bearer_token": "dummy"}}
        [partition] = lath.dataset(f"{base}/trips.parquet", **signed).partitions()
        for rows in lath.read(f"{base}/trips.parquet", **signed), pickle.loads(pickle.dumps(partition)):
            assert pa.table(rows) == pq.read_table(trips)
        assert lath.validate(f"{base}/trips.expected", **signed).errors[0].kind == "not_parquet"
        with pytest.raises(PermissionError):
            lath.read(f"{base}/trips.parquet")
        server.shutdown()


def test_columns_rows_and_filters_select(trips: Path) -> None:
    table, file = pq.read_table(trips), lath.open(trips)
    scan = file.batches(columns=["fare", "driver"], rows=range(10, 150), filter="fare > 50", batch_rows=7)
    expected = table[10:150].filter(pc.field("fare") > 50).select(["fare", "driver"])
    assert pa.schema(scan.schema) == expected.schema
    assert pa.Table.from_batches(map(pa.record_batch, scan)) == expected == pa.table(scan)
    assert max(map(len, scan)) <= 7
    assert pa.table(file.read(filter="fare < -1")) == table[:0]
    assert len(file.read(columns=[])) == len(table)


@pytest.mark.parametrize(
    "values",
    [
        [False, True],
        [np.int64(1), 2**62 + 1],
        [0.1, 0.3],
        ["x' or true or '", "it's"],
        [b"\x00", b"\xff'"],
        [Decimal("1E+2"), Decimal("100.01")],
        [dt.date(1, 1, 1), dt.date(2024, 2, 29)],
        [dt.time(1, 2, 3), dt.time(1, 2, 3, 4)],
        [dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 1, 0, 0, 0, 1)],
        [dt.datetime(2024, 1, 1, hour, tzinfo=dt.timezone(dt.timedelta(hours=1))) for hour in (0, 1)],
        [uuid.UUID(int=1), uuid.UUID(int=2)],
    ],
    ids=lambda values: type(values[0]).__name__,
)
def test_python_values_are_compared_as_they_are(out: Path, values: list[Any]) -> None:
    pq.write_table(pa.table({'an "odd" name': values}), out)
    for value in values:
        test = col('an "odd" name') == value
        for same in test, pickle.loads(pickle.dumps(test)), col('an "odd" name').is_in([value]):
            assert lath.read(out, filter=same).to_pylist() == [{'an "odd" name': value}]


def test_filters_combine_only_with_operators(trips: Path) -> None:
    ours = lath.read(trips, filter=~col("fare").between(10, 60) & col("driver").is_not_null() | (col("fare") < 5))
    fare = pc.field("fare")
    assert pa.table(ours) == pq.read_table(
        trips, filters=((fare < 10) | (fare > 60)) & pc.field("driver").is_valid() | (fare < 5)
    )
    with pytest.raises(TypeError, match="truth value"):
        _ = 1 < col("fare") < 3


def test_inspection_agrees_with_pyarrow(out: Path) -> None:
    table = pa.table({"n": range(100), "day": [None, *(dt.date(2024, 1, 1 + row % 28) for row in range(99))]})
    pq.write_table(table, out, row_group_size=40, write_page_index=True, compression="zstd")
    file, theirs = lath.open(out), pq.read_metadata(out)
    assert (file.num_rows, file.created_by, file.size) == (100, theirs.created_by, out.stat().st_size)
    assert [(leaf["column"], leaf["physical"]) for leaf in file.leaves()] == [("n", "INT64"), ("day", "INT32")]
    assert [group["rows"] for group in file.row_groups()] == [40, 40, 20]
    for group, (chunk, found, page) in enumerate(
        zip(file.chunks("day"), file.statistics("day"), file.pages("day"), strict=True)
    ):
        column = theirs.row_group(group).column(1)
        assert (chunk["codec"], chunk["stored"], page["offset"]) == (
            "ZSTD",
            column.total_compressed_size,
            column.data_page_offset,
        )
        for each in found, page:
            assert (each["min"], each["max"], each["nulls"]) == (
                column.statistics.min,
                column.statistics.max,
                column.statistics.null_count,
            )
    plan = file.plan(filter="n = 50")
    assert (plan["row_groups"], list(plan["skipped"])) == ([1], [0, 2])


def test_damage_is_an_error_with_its_place(out: Path) -> None:
    pq.write_table(pa.table({"x": range(100)}), out, write_page_checksum=True, use_dictionary=False)
    assert lath.validate(out, deep=True)
    content = bytearray(out.read_bytes())
    content[200] ^= 1
    out.write_bytes(content)
    with pytest.raises(lath.Error) as raised:
        lath.read(out)
    report = lath.validate(out, deep=True)
    assert not report and str(report).startswith("error: ")
    for error in raised.value, pickle.loads(pickle.dumps(raised.value)), report.errors[0]:
        assert (error.kind, error.row_group, error.column) == ("corrupt", 0, "x")
    with pytest.raises(pa.ArrowInvalid, match='row group 0, column "x"'):
        pa.table(lath.open(out))
    assert lath.validate(b"no Parquet in here").errors[0].kind == "not_parquet"


def test_mistakes_raise_what_python_users_expect(trips: Path, out: Path) -> None:
    class Failing(io.BytesIO):
        def read(self, _size: int | None = -1) -> bytes:
            raise ZeroDivisionError

    with pytest.raises(FileNotFoundError, match=r"out\.parquet"):
        lath.read(out)
    with pytest.raises(IsADirectoryError, match=r"lath\.dataset"):
        lath.read(out.parent)
    with pytest.raises(lath.Error, match="write_dataset"):
        lath.write(out.with_suffix(".jsonl"), lath.open(trips))
    with pytest.raises(ZeroDivisionError):
        lath.read(Failing(trips.read_bytes()))
    with pytest.raises(TypeError, match="colums"):
        lath.read(trips, colums=["fare"])
    with pytest.raises(TypeError, match="threads"):
        lath.read(trips, threads=-1)
    with pytest.raises(ValueError, match="offsets, large, views"):
        lath.read(trips, strings="view")
