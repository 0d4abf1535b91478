"""Other readers use the statistics, page index and bloom filters that lath writes, and lose no rows by them.

To show that a reader skips some pages, those are overwritten with zeros: only a query that needs them may fail.
"""

import math
import struct
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions

from interop import generate
from interop.cli import write
from interop.peers import arrow_rs, connect
from interop.values import assert_same, columns, plain

ROWS = 3000
# Even numbers only, so that an odd one lies within the bounds and is absent.
EVEN = pa.table(
    {
        "number": [2 * row for row in range(ROWS)],
        "real": [2.0 * row for row in range(ROWS)],
        "text": [f"é{2 * row:05}" for row in range(ROWS)],
        "long_text": [f"{2 * row:05}" + "語" * 40 for row in range(ROWS)],
    }
)
# Counts the rows of a file in which a column equals a value.
Count = Callable[[Path, str, Any], int]


def count_with_duckdb(path: Path, column: str, value: Any) -> int:
    with connect() as db:
        return len(
            db.read_parquet(str(path))
            .filter(duckdb.ColumnExpression(column) == duckdb.ConstantExpression(value))
            .fetchall()
        )


@pytest.fixture
def count(request: pytest.FixtureRequest) -> Count:
    counters: dict[str, Count] = {
        "pyarrow": lambda path, column, value: len(pq.read_table(path, filters=[(column, "==", value)])),
        "duckdb": count_with_duckdb,
        "polars": lambda path, column, value: len(pl.scan_parquet(path).filter(pl.col(column) == value).collect()),
        "spark": lambda path, column, value: len(
            request.getfixturevalue("spark").read.parquet(str(path)).filter(functions.col(column) == value).collect()
        ),
    }
    return counters[request.param]


def erase(path: Path, group: int, share: float = 1) -> None:
    """Zeroes the first `share` of each chunk's data pages in a row group."""
    chunks = pq.read_metadata(path).row_group(group)
    with path.open("r+b") as file:
        for chunk in map(chunks.column, range(chunks.num_columns)):
            assert not chunk.has_dictionary_page
            file.seek(chunk.data_page_offset)
            file.write(bytes(int(share * chunk.total_compressed_size)))


def assert_needs_erased_pages(count: Count, path: Path) -> None:
    with pytest.raises(Exception, match=r"(?i)thrift|TProtocol|page|FAILED_READ_FILE"):
        count(path, "number", 0)


# Polars ignores bounds that were cut short.
@pytest.mark.parametrize(
    ("count", "usable"), [("pyarrow", 4), ("duckdb", 4), ("polars", 3), ("spark", 4)], indirect=["count"]
)
def test_statistics_skip_row_groups(count: Count, usable: int, tmp_path: Path) -> None:
    path = write(EVEN, tmp_path, "--row-group-rows=1000", "--encoding=plain")
    erase(path, 0)
    erase(path, 2)
    for column in EVEN.column_names[:usable]:
        assert [count(path, column, EVEN[column][row].as_py()) for row in (1000, 1999)] == [1, 1], column
    assert_needs_erased_pages(count, path)


@pytest.mark.parametrize("count", ["spark"], indirect=True)
def test_the_page_index_skips_pages(count: Count, tmp_path: Path) -> None:
    path = write(EVEN, tmp_path, "--page-rows=100", "--encoding=plain", "--codec=none")
    erase(path, 0, share=0.5)
    for column in EVEN.column_names:
        assert [count(path, column, EVEN[column][row].as_py()) for row in (2000, 2099)] == [1, 1], column
    assert_needs_erased_pages(count, path)


@pytest.mark.parametrize("count", ["duckdb", "spark"], indirect=True)
def test_bloom_filters_skip_row_groups(count: Count, tmp_path: Path) -> None:
    path = write(EVEN, tmp_path, "--bloom=number,real,text", "--bloom-rate=0.00001", "--encoding=plain")
    assert [count(path, column, EVEN[column][77].as_py()) for column in EVEN.column_names] == [1] * 4
    erase(path, 0)
    assert [count(path, *absent) for absent in [("number", 77), ("real", 77.0), ("text", "é00077")]] == [0] * 3
    assert_needs_erased_pages(count, path)


@pytest.mark.parametrize("encoding", ["plain", "rle_dictionary"])
def test_arrow_rs_finds_each_value_in_its_bloom_filter_and_few_others(encoding: str, tmp_path: Path) -> None:
    path = write(EVEN, tmp_path, "--bloom=number,text", "--encoding", encoding)
    numbers = range(2 * ROWS)
    for leaf, probes in [(0, [struct.pack("<q", n) for n in numbers]), (2, [f"é{n:05}".encode() for n in numbers])]:
        maybe = arrow_rs("bloom", path, leaf, given=pa.table({"probe": probes}))[0].to_pylist()
        assert all(maybe[::2]) and sum(maybe[1::2]) < 0.02 * ROWS


def test_arrow_rs_reads_each_pages_bounds(tmp_path: Path) -> None:
    types = {name: kind for name, kind in generate.EVERY.items() if name != "null"}
    table = generate.table(Random(1), generate.flat(types), 600)
    path = write(table, tmp_path, "--page-rows=200")
    for name in types:
        pages = [plain(table[name][start : start + 200]) for start in (0, 200, 400)]
        ordered = [
            [v for v in page if v is not None and not (isinstance(v, float) and math.isnan(v))] for page in pages
        ]
        assert columns(arrow_rs("pages", path, name)) == {
            "min": [min(page, default=None) for page in ordered],
            "max": [max(page, default=None) for page in ordered],
            "nulls": [page.count(None) for page in pages],
            "rows": [200] * 3,
        }, name


@pytest.mark.parametrize("pages", [[], ["--v2-pages"]], ids=["v1", "v2"])
def test_arrow_rs_seeks_by_the_offset_index(pages: list[str], tmp_path: Path) -> None:
    table = generate.table(Random(1), generate.three_ways(generate.PHYSICAL), 600, distinct=20)
    path = write(table, tmp_path, "--page-rows=50", *pages)
    assert_same(columns(arrow_rs("read", path, 333)), columns(table.slice(333)))
