"""Scans other encodings, codecs, writers, page sizes, shares of nulls and types."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from harness import reading
from harness.cases import Case, Contest, Table
from harness.inputs import Inputs
from harness.packages import from_pypi
from harness.tables import lists_of, scaled, with_nulls

ORDER = 4
SHAPES = Table("Scan of other shapes", target=2)

SPARK = """
import sys
from pyspark.sql import SparkSession
builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
builder.getOrCreate().read.parquet(sys.argv[1]).coalesce(1).write.parquet(sys.argv[2])
"""


def nulls(inputs: Inputs, share: float) -> pa.Table:
    rows, rng = scaled(1_000_000, inputs.scale), inputs.rng(f"nulls {share}")
    words = pa.array([f"label number {number}" for number in range(300)])
    return pa.table(
        {
            "code": with_nulls(rng.integers(0, 1000, rows, dtype=np.int32), share, rng),
            "serial": with_nulls(rng.integers(0, 2**62, rows), share, rng),
            "measure": with_nulls(rng.standard_normal(rows), share, rng),
            "label": words.take(with_nulls(rng.integers(0, len(words), rows), share, rng)),
        }
    )


def booleans(inputs: Inputs) -> pa.Table:
    rows, rng = scaled(4_000_000, inputs.scale), inputs.rng("booleans")
    shares = [(true, null) for true in (0.5, 0.05, 0.001) for null in (0, 0.2)]
    return pa.table(
        {f"flag_{n}": with_nulls(rng.random(rows) < true, null, rng) for n, (true, null) in enumerate(shares)}
    )


def decimals(inputs: Inputs) -> pa.Table:
    rows, rng = scaled(1_000_000, inputs.scale), inputs.rng("decimals")

    def column(precision: int, largest: int, share: float) -> pa.Array:
        unscaled = with_nulls(rng.integers(-largest, largest, rows), share, rng).cast(pa.decimal128(38, 0))
        return unscaled.view(pa.decimal128(precision, 2))

    columns = [column(4, 999, 0), column(9, 10**8, 0.1), column(18, 10**17, 0), column(38, 2**62, 0.1)]
    return pa.table({f"decimal_{values.type.precision}": values for values in columns})


def deep(inputs: Inputs) -> pa.Table:
    """Four levels of lists of structs, with nulls and empty lists at each."""
    rng, levels = inputs.rng("deep"), []
    count = scaled(100_000, inputs.scale)
    for _ in range(4):
        missing = rng.random(count) < 0.05
        levels.append((np.where(missing, 0, rng.poisson(2, count)), missing))
        count = int(levels[-1][0].sum())
    column = with_nulls(rng.standard_normal(count), 0.1, rng)
    for lengths, missing in reversed(levels):
        tags = with_nulls(rng.integers(0, 100, len(column), dtype=np.int32), 0.1, rng)
        column = lists_of(pa.StructArray.from_arrays([tags, column], ["tag", "inner"]), lengths, missing)
    return pa.table({"tree": column})


def spark_write(source: Path, out: Path) -> None:
    packages = from_pypi("pyspark", "4.3.0", dependencies=True)
    settings = {"PYTHONPATH": str(packages), "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    with tempfile.TemporaryDirectory() as folder:
        command: list[str | Path] = [sys.executable, "-c", SPARK, source, "written"]
        subprocess.run(command, cwd=folder, env=os.environ | settings, check=True)
        shutil.move(next(Path(folder).glob("written/*.parquet")), out)


def files(inputs: Inputs) -> dict[str, Callable[[], Path]]:
    def lineitem() -> pa.Table:
        return inputs.table("lineitem-part")

    def encoded(name: str, table: Callable[[], pa.Table], encodings: dict[str, str]) -> Path:
        return inputs.parquet(name, table, use_dictionary=False, column_encoding=encodings)

    def delta(name: str, kinds: list[pa.DataType], encoding: str) -> Path:
        names = [field.name for field in pq.read_schema(inputs.standard("lineitem-part")) if field.type in kinds]
        return encoded(name, lambda: lineitem().select(names), dict.fromkeys(names, encoding))

    def written_by(writer: str, write: Callable[[Path, Path], object]) -> Path:
        return inputs.file(f"by-{writer}.parquet", lambda out: write(inputs.standard("lineitem-part"), out))

    floats = dict.fromkeys(["temperature", "pressure", "vibration"], "BYTE_STREAM_SPLIT")
    flights = partial(inputs.table, "flights")
    return {
        "delta-integers": lambda: delta("delta-integers", [pa.int32(), pa.int64(), pa.date32()], "DELTA_BINARY_PACKED"),
        "delta-lengths": lambda: delta("delta-lengths", [pa.string()], "DELTA_LENGTH_BYTE_ARRAY"),
        "delta-strings": lambda: delta("delta-strings", [pa.string()], "DELTA_BYTE_ARRAY"),
        "byte-stream-split": lambda: encoded(
            "byte-stream-split", lambda: inputs.table("sensors").select(floats), floats
        ),
        "gzip": lambda: inputs.standard("flights", "gzip"),
        "lz4": lambda: inputs.standard("lineitem-part", "lz4"),
        "by-duckdb": lambda: written_by(
            "duckdb", lambda source, out: duckdb.read_parquet(str(source)).to_parquet(str(out))
        ),
        "by-polars": lambda: written_by("polars", lambda source, out: pl.read_parquet(source).write_parquet(out)),
        "by-spark": lambda: written_by("spark", spark_write),
        "tiny-pages": lambda: inputs.parquet("tiny-pages", flights, max_rows_per_page=100),
        "nulls-1": lambda: inputs.parquet("nulls-1", lambda: nulls(inputs, 0.01)),
        "nulls-50": lambda: inputs.parquet("nulls-50", lambda: nulls(inputs, 0.5)),
        "nulls-99": lambda: inputs.parquet("nulls-99", lambda: nulls(inputs, 0.99)),
        "booleans": lambda: inputs.parquet("booleans", lambda: booleans(inputs)),
        "decimals": lambda: inputs.parquet("decimals", lambda: decimals(inputs)),
        "deep-nesting": lambda: inputs.parquet("deep-nesting", lambda: deep(inputs)),
    }


def cases(inputs: Inputs) -> Iterator[Case]:
    def contest(file: Callable[[], Path], threads: int) -> Contest:
        return reading.scan(file(), threads)

    for name, file in files(inputs).items():
        if name == "by-spark" and not shutil.which("java"):
            print("Leaving out shapes/by-spark: Spark needs Java.", file=sys.stderr)
        else:
            yield Case(name, [SHAPES], partial(contest, file))
