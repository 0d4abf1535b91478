"""The entrants of a write. Each loads the table into its own form first, and that is not timed."""

import io
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.parquet as pq

from harness.cases import LATH, Contest, Entrant, Table
from harness.entrants import Python, Rust, combinations
from harness.inputs import scratch
from harness.reading import Job, duckdb_connection, expected

SIZE = Table("Size by default, against pyarrow and arrow-rs", 1 / 1.02, "bytes", against=("pyarrow", "arrow-rs"))


def level(codec: str) -> int | None:
    return 1 if codec == "zstd" else None


def polars_write(file: Path, codec: Any, rows_per_group: int | None, to: str) -> Job:
    frame = pl.read_parquet(file).rechunk()

    def job() -> io.BytesIO | Path:
        out = io.BytesIO() if to == "BytesIO" else scratch() / "polars.parquet"
        frame.write_parquet(out, compression=codec, compression_level=level(codec), row_group_size=rows_per_group)
        return out

    return job


def pyarrow_write(file: Path, codec: str, rows_per_group: int | None) -> Job:
    table = pq.read_table(file)

    def job() -> io.BytesIO:
        out = io.BytesIO()
        pq.write_table(table, out, rows_per_group, compression=codec, compression_level=level(codec))
        return out

    return job


def duckdb_copy(source: str, options: str) -> Job:
    """`source` is a table's name or a quoted path."""
    out = scratch() / "duckdb"

    def job() -> Path:
        duckdb_connection().execute(f"copy (from {source}) to ? ({options})", [str(out)])
        return out

    return job


def duckdb_write(file: Path, codec: str) -> Job:
    duckdb_connection().execute("create or replace table source as from read_parquet(?)", [str(file)])
    setting = f", compression_level {level(codec)}" if level(codec) else ""
    return duckdb_copy("source", f"format parquet, parquet_version v2, compression {codec}{setting}")


def write(file: Path, codec: str, rows_per_group: int | None = None) -> Contest:
    """Writes the table in `file` to memory, with each writer's defaults but for the codec. zstd is at level 1."""
    options = {"codec": codec, "rows_per_group": rows_per_group}
    entrants: list[Entrant] = [
        Rust(LATH, "write", file, options),
        *(Rust("arrow-rs", "write", file, options, each) for each in combinations(strings=["views", "offsets"])),
        *(Python("Polars", polars_write, file, options, each) for each in combinations(to=["BytesIO", "file"])),
        Python("pyarrow", pyarrow_write, file, options),
    ]
    if rows_per_group is None:  # DuckDB rounds a row group up to 2,048 rows.
        entrants.append(Python("DuckDB", duckdb_write, file, {"codec": codec}))
    return Contest(entrants, expected(file))
