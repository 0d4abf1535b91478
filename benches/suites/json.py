"""Reads JSON Lines into memory, inferring the types, and writes it from memory."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.json

from harness import reading
from harness.cases import LATH, Case, Contest, Table
from harness.digest import Digest, digest
from harness.entrants import Python, Rust, thread_count
from harness.inputs import Inputs, scratch
from harness.writing import duckdb_copy
from suites.cli import read_json_lines

ORDER = 11
READ = Table("JSON Lines into memory, with inference", target=2)
WRITE = Table("JSON Lines from memory", target=2)


def pyarrow_read(file: Path, block_size: int) -> reading.Job:
    options = pyarrow.json.ReadOptions(use_threads=thread_count() > 1, block_size=block_size)
    return lambda: pyarrow.json.read_json(file, options)


def polars_read(file: Path, rows_to_infer_from: int | None) -> reading.Job:
    return lambda: pl.read_ndjson(file, infer_schema_length=rows_to_infer_from)


def duckdb_read(file: Path) -> reading.Job:
    def job() -> pa.Table:
        rows = reading.duckdb_connection().read_json(str(file), format="newline_delimited")
        # It infers 128 bits for integers of both signs, which would reach Arrow as decimals.
        casts = ["::bigint" if str(kind) == "HUGEINT" else "" for kind in rows.types]
        return rows.select(", ".join(f'"{name}"{cast}' for name, cast in zip(rows.columns, casts))).to_arrow_table()

    return job


def polars_write(file: Path) -> reading.Job:
    frame, out = pl.read_parquet(file).rechunk(), scratch() / "polars.jsonl"

    def job() -> Path:
        frame.write_ndjson(out)
        return out

    return job


def duckdb_write(file: Path) -> reading.Job:
    reading.duckdb_connection().execute("create or replace table source as from read_parquet(?)", [str(file)])
    return duckdb_copy("source", "format json")


def as_json_has_it(table: pa.Table) -> pa.Table:
    """JSON has no timestamps, and only some readers guess them from text, so they get a spelling that none would."""
    frame = pl.DataFrame(table).with_columns(pl.selectors.datetime().dt.to_string("%Y-%m-%d at %H:%M:%S"))
    return frame.to_arrow()


def cases(inputs: Inputs) -> Iterator[Case]:
    def read(name: str, _threads: int) -> Contest:
        def make(out: Path) -> None:
            duckdb.from_arrow(as_json_has_it(inputs.table(name))).query("rows", f"copy rows to '{out}' (format json)")

        def expected() -> Digest:
            return digest([pyarrow.json.read_json(file)])

        file = inputs.file(f"{name}.jsonl", make)
        peers = [
            *(Python("pyarrow", pyarrow_read, file, settings={"block_size": size}) for size in (1 << 20, 8 << 20)),
            *(Python("Polars", polars_read, file, settings={"rows_to_infer_from": rows}) for rows in (100, None)),
            Python("DuckDB", duckdb_read, file),
        ]
        two_passes = Rust(f"{LATH}, two passes", "json-read", file, {"passes": 2})
        return Contest([Rust(LATH, "json-read", file), two_passes, *peers], expected)

    def write(name: str, _threads: int) -> Contest:
        file = inputs.standard(name)
        entrants = (
            Rust(LATH, "json-write", file),
            Python("Polars", polars_write, file),
            Python("DuckDB", duckdb_write, file),
        )
        return Contest(entrants, reading.expected(file), partial(read_json_lines, file))

    for name in ("flights", "text", "nested"):
        yield Case(f"read-{name}", [READ], partial(read, name))
        yield Case(f"write-{name}", [WRITE], partial(write, name))
