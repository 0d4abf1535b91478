"""Reads and writes Rust structs on one thread, against serde_arrow, parquet_derive and arrow-rs's row iterator."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa

from harness import reading
from harness.cases import LATH, Case, Contest, Table
from harness.entrants import Rust, combinations
from harness.inputs import Inputs

ORDER = 10
LIBRARIES = ("serde_arrow", "parquet_derive")
READ = Table("Read structs, dropping each", target=2, against=LIBRARIES)
ROWS = Table("Read structs, against arrow-rs's row iterator", target=8, against=("row iterator",))
KEEP = Table("Read structs into one Vec", target=2)
WRITE = Table("Write structs", target=2)


def without_nulls(table: pa.Table) -> pa.Table:
    """parquet_derive reads no `Option`, so it gets the rows that have no null, in required columns."""
    return table.drop_null().cast(pa.schema(field.with_nullable(False) for field in table.schema))


def cases(inputs: Inputs) -> Iterator[Case]:
    def file_of(rows: str) -> Path:
        if rows == "flights-complete":
            return inputs.parquet(rows, lambda: without_nulls(inputs.table("flights")))
        return inputs.standard(rows)

    def read(rows: str, keep: bool, _threads: int) -> Contest:
        file, options = file_of(rows), {"rows": rows, "keep": keep}
        arrow = combinations(strings=["views", "offsets"], batch=[1024, 8192], source=["mmap"])
        entrants = [Rust(LATH, "read-structs", file, options)]
        entrants += [Rust("serde_arrow", "read-structs", file, options, settings) for settings in arrow]
        if rows == "flights-complete":
            entrants.append(Rust("parquet_derive", "read-structs", file, options | {"with": "parquet_derive"}))
        if not keep:
            entrants.append(Rust("row iterator", "read-structs", file, {"with": "rows"}))
        return Contest(entrants, reading.expected(file))

    def write(rows: str, _threads: int) -> Contest:
        file, options = file_of(rows), {"rows": rows}
        entrants = [Rust(LATH, "write-structs", file, options)]
        entrants += [Rust("serde_arrow", "write-structs", file, options, {"batch": size}) for size in (1024, 8192)]
        if rows != "nested":
            derived, sizes = options | {"with": "parquet_derive"}, combinations(rows_per_group=[1 << 16, 1 << 20])
            entrants += [Rust("parquet_derive", "write-structs", file, derived, settings) for settings in sizes]
        return Contest(entrants, reading.expected(file))

    for rows in ("flights", "flights-complete", "nested"):
        yield Case(f"read-{rows}", [READ, ROWS], partial(read, rows, False), threads=1)
        yield Case(f"keep-{rows}", [KEEP], partial(read, rows, True), threads=1)
        yield Case(f"write-{rows}", [WRITE], partial(write, rows), threads=1)
