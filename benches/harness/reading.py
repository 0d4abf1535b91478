"""The entrants of a read, which most suites share: lath, the floor, and each peer at the settings that can win."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow.parquet as pq

from harness.cases import FLOOR, LATH, Contest, Entrant
from harness.digest import Digest, digest
from harness.entrants import Options, Python, Rust, combinations, thread_count

Job = Callable[[], Any]


def expected(file: Path, columns: list[str] | None = None) -> Callable[[], Digest]:
    """The values that pyarrow reads."""
    return lambda: digest(pq.ParquetFile(file).iter_batches(columns=columns))


@functools.cache
def duckdb_connection() -> duckdb.DuckDBPyConnection:
    # With its file cache on, a second run would not read the file.
    config: dict[str, Any] = {"enable_external_file_cache": False, "autoinstall_known_extensions": False}
    connection = duckdb.connect(config=config | {"threads": thread_count()})
    connection.execute("set enable_progress_bar = false")
    connection.execute("set arrow_output_version = '1.5'; set produce_arrow_string_view = true")
    return connection


def polars_read(file: Path, how: str, columns: list[str] | None = None, where: str = "", parallel: Any = "auto") -> Job:
    condition = pl.sql_expr(where) if where else None

    def plan() -> pl.LazyFrame:
        frame = pl.scan_parquet(file, parallel=parallel)
        frame = frame if condition is None else frame.filter(condition)
        return frame.select(columns) if columns else frame

    jobs: dict[str, Job] = {
        "read_parquet": lambda: pl.read_parquet(file, columns=columns, parallel=parallel),
        "streaming": lambda: plan().collect(engine="streaming"),
        "in-memory": lambda: plan().collect(engine="in-memory"),
        "batches": lambda: iter(plan().collect_batches()),
    }
    return jobs[how]


def pyarrow_read(file: Path, columns: list[str] | None = None) -> Job:
    return lambda: pq.ParquetFile(file, memory_map=True).iter_batches(columns=columns, use_threads=thread_count() > 1)


def duckdb_read(file: Path, columns: list[str] | None = None, where: str = "") -> Job:
    def job() -> Any:
        rows = duckdb_connection().read_parquet(str(file))
        rows = rows.filter(where) if where else rows
        return iter((rows.select(*columns) if columns else rows).to_arrow_reader(16384))

    return job


POLARS_WHOLE: list[Options] = combinations(how=["read_parquet"], parallel=["auto", "columns"])


def scan(file: Path, threads: int, columns: list[str] | None = None, *, floor: bool = True) -> Contest:
    """Opens `file` and decodes `columns`, or all. Batches may be dropped as they come."""
    chosen = {"columns": ",".join(columns) if columns else None}
    sources = ["file", "mmap"]
    splits = ["none"] if threads == 1 else ["row-groups", "columns"]
    arrow = combinations(strings=["views", "offsets"], source=["mmap"], split=splits)
    polars = [{"how": "batches"}, *POLARS_WHOLE]
    entrants: list[Entrant] = [
        Rust(LATH, "scan", file, chosen),
        Rust(f"{LATH}, mapped", "scan", file, chosen | {"source": "mmap"}),
        *(Rust("arrow-rs", "scan", file, chosen, settings) for settings in arrow),
        *(Python("Polars", polars_read, file, {"columns": columns}, settings) for settings in polars),
        Python("pyarrow", pyarrow_read, file, {"columns": columns}),
        Python("DuckDB", duckdb_read, file, {"columns": columns}),
        *(Rust(FLOOR, "floor", file, settings=settings) for settings in combinations(source=sources) if floor),
    ]
    return Contest(entrants, expected(file, columns))
