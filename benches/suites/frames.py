"""Reads files into pandas and Polars, and reads and writes a categorical column. All engines use their defaults."""

import io
import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from harness import reading
from harness.builds import lath_module
from harness.cases import LATH, Case, Contest, Table
from harness.digest import digest
from harness.entrants import Python
from harness.inputs import Inputs
from harness.tables import TABLES, scaled

ORDER = 14.5
READ = Table("Python: a categorical to `pyarrow.Table`", target=2)
MEMORY = Table("Python: the memory that reading a categorical adds", target=1, metric="peak")
WRITE = Table("Python: a categorical to a file in memory", target=2)
TO_PANDAS = Table("Python: `to_pandas()`, against `pandas.read_parquet`", target=2)
TO_POLARS = Table("Python: `to_polars()`, against `polars.read_parquet`", target=1)


def categorical(inputs: Inputs, categories: int) -> Path:
    """10 million rows, as pandas writes them."""

    def write(out: Path) -> None:
        codes = inputs.rng("categorical").integers(categories, size=scaled(10_000_000, inputs.scale))
        names = [f"category number {index}" for index in range(categories)]
        pd.DataFrame({"name": pd.Categorical.from_codes(codes, names)}).to_parquet(out)

    return inputs.file(f"categorical-{categories}.parquet", write)


def load(folder: Path) -> Any:
    sys.path.insert(0, str(folder))
    return import_module("lath")


def lath_read(file: Path, folder: Path, to: str) -> reading.Job:
    lath = load(folder)
    return lambda: pa.table(lath.read(file)) if to == "pyarrow" else getattr(lath.read(file), f"to_{to}")()


def peer_read(file: Path, to: str) -> reading.Job:
    return partial({"pyarrow": pq.read_table, "pandas": pd.read_parquet, "polars": pl.read_parquet}[to], file)


def write(file: Path, folder: Path | None = None) -> reading.Job:
    table, lath = pq.read_table(file), folder and load(folder)

    def job() -> io.BytesIO:
        out = io.BytesIO()
        lath.write(out, table) if lath else pq.write_table(table, out)
        return out

    return job


def cases(inputs: Inputs) -> Iterator[Case]:
    def read(make: Any, to: str, peer: str, _threads: int, fresh: bool = False) -> Contest:
        file = make()
        ours = Python(LATH, lath_read, file, {"folder": lath_module(), "to": to}, fresh=fresh)
        theirs = Python(peer, peer_read, file, {"to": to}, fresh=fresh)
        return Contest([ours, theirs], lambda: digest([peer_read(file, to)()]), best_by="peak" if fresh else "seconds")

    def written(make: Any, _threads: int) -> Contest:
        file = make()
        entrants = Python(LATH, write, file, {"folder": lath_module()}), Python("pyarrow", write, file)
        return Contest(entrants, reading.expected(file), read_output=lambda output: reading.expected(output)())

    files = {f"categorical-{count}": partial(categorical, inputs, count) for count in (100, 10_000)}
    for name, make in files.items():
        yield Case(f"read-{name}", [READ], partial(read, make, "pyarrow", "pyarrow"))
        yield Case(f"memory-{name}", [MEMORY], partial(read, make, "pyarrow", "pyarrow", fresh=True))
        yield Case(f"write-{name}", [WRITE], partial(written, make))
    for name, make in ({name: partial(inputs.standard, name) for name in TABLES} | files).items():
        yield Case(f"pandas-{name}", [TO_PANDAS], partial(read, make, "pandas", "pandas"))
        yield Case(f"polars-{name}", [TO_POLARS], partial(read, make, "polars", "Polars"))
