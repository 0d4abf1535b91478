"""A filter passes the rows that DuckDB passes for the same text, and inspection shows what other readers see."""

import json
import math
import os
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop import generate
from interop.cli import lath
from interop.peers import connect, write_duckdb
from interop.values import NANOS, plain

# A longer search: INTEROP_ROUNDS=20 interop/run -k filters
ROUNDS = int(os.environ.get("INTEROP_ROUNDS", "1"))
ROWS = 1200
TYPES = {name: kind for name, kind in (generate.PORTABLE | generate.UNSIGNED).items() if name != "bytes"}
TYPES |= {"time_us": pa.time64("us")}
FIELDS = {"f64": pa.float64(), "text": pa.string()}


def make_table(rng: Random) -> pa.Table:
    """Every type and a struct, sorted by one column so that bounds have something to rule out."""
    schema = generate.flat(TYPES | {"s": pa.struct(FIELDS)})
    table = generate.table(rng, schema, ROWS, rng.choice([None, 5, 60])).sort_by(rng.choice(list(TYPES)))
    return table.append_column("n", pa.array(range(ROWS)))


def write(writer: str, table: pa.Table, path: Path) -> None:
    if writer == "pyarrow":
        blooms = {name: {"ndv": 300, "fpp": 0.01} for name in TYPES if name != "bool"}
        options = {"row_group_size": 300, "max_rows_per_page": 40, "write_batch_size": 10, "write_page_index": True}
        pq.write_table(table, path, bloom_filter_options=blooms, **options)
    elif writer == "polars":
        pl.DataFrame(table).write_parquet(path, row_group_size=300, data_page_size=256)
    elif writer == "duckdb":
        write_duckdb(table, path)
    else:
        pq.write_table(table, path)
        lath("convert", path, path, "--row-group-rows", 300, "--page-rows", 64, "--bloom", "i8,u32,f32,text,decimal_38")


def literal(rng: Random, kind: pa.DataType, value: Any) -> str:
    """SQL for `value`, or for something beside it that the column's type may be unable to hold."""
    types = pa.types
    if value is None:
        return "null"
    if types.is_boolean(kind):
        return str(value).lower()
    if types.is_string(kind):
        return "'{}'".format(rng.choice([value, value, value[:-1], value + " "]).replace("'", "''"))
    if types.is_floating(kind):
        if not math.isfinite(value):
            return f"'{value}'"
        return rng.choice([f"{value:.17e}", f"{value:.2f}", str(round(value)), "-0.0e0", "'nan'"])
    if types.is_temporal(kind):
        return temporal_literal(rng, kind, value)
    # DuckDB refuses to compare numbers that no decimal of 38 digits holds both of.
    if types.is_decimal(kind) and kind.precision == 38:
        return f"{value:f}"
    return f"{value + rng.choice([0, 0, 0, 1, -1, 300, Decimal('0.5'), Decimal('-0.0000001')]) + Decimal(0):f}"


def temporal_literal(rng: Random, kind: pa.DataType, value: int) -> str:
    if pa.types.is_date(kind):
        return rng.choice(["date '{}'", "'{}'", "timestamp '{} 00:00:01'"]).format(np.datetime64(value, "D"))
    moment = str(np.datetime64(value // NANOS["us"] + rng.choice([0, 0, 1, 1000]), "us"))
    return f"time '{moment[11:]}'" if pa.types.is_time(kind) else f"timestamp '{moment}'"


def condition(rng: Random, columns: dict[str, tuple[pa.DataType, list[Any]]], depth: int) -> str:
    if depth > 0 and rng.random() < 0.6:
        terms = [condition(rng, columns, depth - 1) for _ in range(rng.choice([2, 3]))]
        return rng.choice(["({})", "not ({})"]).format(rng.choice([" and ", " or "]).join(terms))
    name = rng.choice(list(columns))
    kind, values = columns[name]
    first, second = (literal(rng, kind, rng.choice(values)) for _ in range(2))
    negation = rng.choice(["", "not "])
    tests = [f"{name} {sign} {first}" for sign in ("=", "=", "!=", "<", "<=", ">", ">=")]
    tests += [f"{name} is {negation}null", f"{first} < {name}"]
    # DuckDB casts the literals of a list to one type, which rounds where floats mix with other numbers.
    if not pa.types.is_floating(kind):
        tests += [f"{name} {negation}in ({first}, {second})", f"{name} {negation}between {first} and {second}"]
    return rng.choice(tests)


def loaded(table: pa.Table) -> duckdb.DuckDBPyConnection:
    """DuckDB with the rows in its own table `t`, so that no Parquet reader has a say in what passes."""
    db = connect()
    db.register("source", table)
    db.execute("SET TimeZone = 'UTC'; CREATE TABLE t AS FROM source")
    return db


@pytest.mark.parametrize("seed", range(2 * ROUNDS))
@pytest.mark.parametrize("writer", ["pyarrow", "polars", "duckdb", "lath"])
def test_filters_pass_what_duckdb_passes(writer: str, seed: int, tmp_path: Path) -> None:
    rng, path = Random(f"filter {writer} {seed}"), tmp_path / "written.parquet"
    table = make_table(rng)
    write(writer, table, path)
    flat = table.flatten().drop_columns("n")
    columns = {name: (column.type, plain(column)) for name, column in zip(flat.column_names, flat.columns)}
    with loaded(table) as db:
        for _ in range(60):
            where = condition(rng, columns, rng.choice([0, 0, 2]))
            expected = [n for (n,) in db.execute(f"SELECT n FROM t WHERE {where} ORDER BY n").fetchall()]
            lines = lath("cat", path, "--columns", "n", "--where", where).splitlines()
            assert [json.loads(line)["n"] for line in lines] == expected, where


def test_chunks_and_statistics_are_those_that_pyarrow_shows(tmp_path: Path) -> None:
    path = tmp_path / "written.parquet"
    write("pyarrow", make_table(Random("statistics")), path)
    metadata = pq.read_metadata(path)
    chunks = [metadata.row_group(g).column(c) for g in range(4) for c in range(metadata.num_columns)]
    shown = json.loads(lath("inspect", "chunks", path, "--json"))["chunks"]
    statistics = json.loads(lath("inspect", "stats", path, "--json"))["statistics"]
    for theirs, chunk, found in zip(chunks, shown, statistics, strict=True):
        assert (chunk["column"], chunk["values"]) == (theirs.path_in_schema, theirs.num_values)
        assert (chunk["stored"], chunk["codec"]) == (theirs.total_compressed_size, theirs.compression)
        assert found["nulls"] == theirs.statistics.null_count
        if theirs.statistics.has_min_max and isinstance(theirs.statistics.min, int | str | Decimal):
            parse = type(theirs.statistics.min)
            assert (parse(found["min"]), parse(found["max"])) == (theirs.statistics.min, theirs.statistics.max)


@pytest.mark.parametrize("column", ["i32", "i64", "u64", "text"])
def test_bloom_answers_are_those_that_duckdb_gives(column: str, tmp_path: Path) -> None:
    path, table = tmp_path / "written.parquet", generate.table(Random("bloom"), generate.flat(TYPES), ROWS)
    write("pyarrow", table, path)
    values = table[column].drop_null().to_pylist()[::40]
    answers = json.loads(lath("bloom", "--json", path, column, "--", *values))["answers"]
    query = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, ?, ?) ORDER BY row_group_id"
    with connect() as db:
        expected = [
            absent for value in values for (absent,) in db.execute(query, [str(path), column, value]).fetchall()
        ]
    assert [answer["answer"] == "absent" for answer in answers] == expected
    assert any(expected) and not all(expected)
