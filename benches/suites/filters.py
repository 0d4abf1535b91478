"""Filters lineitem, which has a page index and a bloom filter, and reads every column of the rows that pass."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness.cases import FLOOR, LATH, Case, Contest, Entrant, Table
from harness.digest import digest
from harness.entrants import Python, Rust, combinations
from harness.inputs import Inputs
from harness.reading import duckdb_read, polars_read

ORDER = 6
LOOKUP = Table("Point lookup", target=5)
FILTER = Table("Filter on an unsorted column", target=2)


def indexed(inputs: Inputs, codec: str = "snappy") -> Path:
    """lineitem with a column of random even numbers, in which only a bloom filter can rule out an odd one."""

    def write(out: Path) -> None:
        table = inputs.table("lineitem")
        table = table.append_column("l_serial", pa.array(2 * inputs.rng("serial").integers(0, 2**40, len(table))))
        blooms = {"l_serial": {"ndv": min(len(table), 2**20), "fpp": 0.01}}
        pq.write_table(table, out, compression=codec, write_page_index=True, bloom_filter_options=blooms)

    return inputs.file(f"lineitem-indexed-{codec}.parquet", write)


def between(file: Path, column: str, low: int, high: int) -> Contest:
    where = f"{column} = {low}" if low == high else f"{column} >= {low} and {column} <= {high}"
    bounds = {"column": column, "min": low, "max": high}
    arrow = combinations(pushdown=[True, False], page_index=[True, False], source=["mmap"])
    polars = combinations(how=["streaming", "in-memory", "batches"], parallel=["auto", "prefiltered"])
    entrants: list[Entrant] = [
        Rust(LATH, "scan", file, {"where": where}),
        *(Rust("arrow-rs", "filter", file, bounds, settings) for settings in arrow),
        *(Python("Polars", polars_read, file, {"where": where}, settings) for settings in polars),
        Python("DuckDB", duckdb_read, file, {"where": where}),
        # A range of an unsorted column has rows in every page.
        *(
            Rust(FLOOR, "floor", file, settings=settings)
            for settings in combinations(source=["file", "mmap"])
            if low < high
        ),
    ]
    return Contest(entrants, lambda: digest([pq.read_table(file, filters=[(column, ">=", low), (column, "<=", high)])]))


def cases(inputs: Inputs) -> Iterator[Case]:
    def value_at(column: str, share: float) -> int:
        values = pq.read_table(indexed(inputs), columns=[column])[column].to_numpy()
        return int(np.quantile(values, share, method="nearest"))

    def lookup(codec: str, column: str, offset: int, _threads: int) -> Contest:
        key = value_at(column, 0.37) + offset
        return between(indexed(inputs, codec), column, key, key)

    def share(codec: str, size: float, _threads: int) -> Contest:
        low, high = value_at("l_partkey", 0.25), value_at("l_partkey", 0.25 + size)
        return between(indexed(inputs, codec), "l_partkey", low, high)

    yield Case("bloom-miss", [Table("Bloom filter miss", target=2)], partial(lookup, "snappy", "l_serial", 1))
    for codec in ("snappy", "none"):
        yield Case(f"sorted-key-{codec}", [LOOKUP], partial(lookup, codec, "l_orderkey", 0))
        yield Case(f"1-percent-{codec}", [FILTER], partial(share, codec, 0.01))
        yield Case(f"50-percent-{codec}", [FILTER], partial(share, codec, 0.5))
