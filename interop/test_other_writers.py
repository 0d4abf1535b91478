"""lath reads fresh files of random shapes and settings from six writers, and gives back what they were given."""

import os
from pathlib import Path
from random import Random

import fastparquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

from interop import generate
from interop.cli import cat, findings
from interop.peers import ENCODINGS, arrow_rs, write_duckdb, write_encoded
from interop.values import assert_same, columns

# A longer search: INTEROP_ROUNDS=20 interop/run -k other_writers
ROUNDS = int(os.environ.get("INTEROP_ROUNDS", "1"))
WIDELY_HELD = generate.PORTABLE | generate.UNSIGNED


def assert_read(path: Path, table: pa.Table, schema: pa.Schema | None = None) -> None:
    """The file gives the table's values, and the validator raises no false alarm about it."""
    assert_same(cat(path, schema=schema), columns(table))
    assert findings(path, "error") == []


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "written.parquet"


@pytest.mark.parametrize("seed", range(50 * ROUNDS))
def test_pyarrow(seed: int, path: Path) -> None:
    rng = Random(f"pyarrow {seed}")
    table = generate.random_table(rng, generate.EVERY)
    options = {
        "compression": rng.choice(["none", "snappy", "gzip", "zstd", "lz4", "brotli"]),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "row_group_size": rng.choice([None, 100, 999]),
        "max_rows_per_page": rng.choice([None, 3, 33, 512]),
        "data_page_size": rng.choice([None, 100]),
        "write_batch_size": rng.choice([None, 10]),
        "dictionary_pagesize_limit": rng.choice([None, 200]),
    }
    flags = ["store_schema", "store_decimal_as_integer", "write_page_index", "write_page_checksum", "write_statistics"]
    options |= {flag: rng.random() < 0.5 for flag in [*flags, "use_compliant_nested_type"]}
    if rng.random() < 0.5:
        write_encoded(table, path, rng.sample(list(ENCODINGS), 4), **options)
    else:
        pq.write_table(table, path, **options)
    assert_read(path, table, table.schema)


@pytest.mark.parametrize("seed", range(20 * ROUNDS))
def test_duckdb(seed: int, path: Path) -> None:
    rng = Random(f"duckdb {seed}")
    table = generate.random_table(rng, WIDELY_HELD | {"time": pa.time64("us"), "nanos": pa.timestamp("ns")})
    options = [
        f"COMPRESSION {rng.choice(['uncompressed', 'snappy', 'gzip', 'zstd', 'lz4_raw', 'brotli'])}",
        f"PARQUET_VERSION v{rng.choice([1, 2])}",
        f"DICTIONARY_SIZE_LIMIT {rng.choice([0, 30, 5000])}",
        f"ROW_GROUP_SIZE {rng.choice([2048, 122880])}",
    ]
    write_duckdb(table, path, ", ".join(options))
    assert_read(path, table)


@pytest.mark.parametrize("seed", range(20 * ROUNDS))
def test_polars(seed: int, path: Path) -> None:
    rng = Random(f"polars {seed}")
    table = generate.random_table(rng, WIDELY_HELD | {"time": pa.time64("ns"), "half": pa.float16()})
    pl.DataFrame(table).write_parquet(
        path,
        compression=rng.choice(["uncompressed", "snappy", "gzip", "zstd", "lz4", "brotli"]),
        row_group_size=rng.choice([None, 100, 999]),
        data_page_size=rng.choice([None, 100, 2000]),
        statistics=rng.random() < 0.5,
    )
    assert_read(path, table)


@pytest.mark.parametrize("seed", range(20 * ROUNDS))
def test_arrow_rs(seed: int, path: Path) -> None:
    rng = Random(f"arrow-rs {seed}")
    alp = ["alp"] if seed % 2 else []
    floats = {"f32": pa.float32(), "f64": pa.float64()}
    types = {name: kind for name, kind in generate.EVERY.items() if not isinstance(kind, pa.BaseExtensionType)}
    table = generate.random_table(rng, floats if alp else types)
    codec = rng.choice(["uncompressed", "snappy", "gzip(1)", "zstd(1)", "lz4", "lz4_raw", "brotli(1)"])
    version, page_rows = rng.choice(["parquet_1_0", "parquet_2_0"]), rng.choice([9, 200, 20000])
    arrow_rs("write", path, codec, version, page_rows, *alp, given=table)
    assert_read(path, table, table.schema)


@pytest.mark.parametrize("seed", range(12 * ROUNDS))
def test_fastparquet(seed: int, path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    rng = Random(f"fastparquet {seed}")
    rows = rng.choice([1, 64, 700])
    nullable = {pa.bool_(): pd.BooleanDtype(), pa.int8(): pd.Int8Dtype(), pa.uint64(): pd.UInt64Dtype()}
    kinds = [*nullable, pa.string(), pa.binary(), pa.float32(), pa.float64()]
    frame = generate.table(rng, pa.schema((f"c{i}", kind) for i, kind in enumerate(kinds)), rows).to_pandas(
        types_mapper=nullable.get
    )
    frame["category"] = pd.Categorical([rng.choice([*generate.WORDS, None]) for _ in range(rows)])
    frame["when"] = pd.to_datetime([generate.scalar(rng, pa.timestamp("ns")) for _ in range(rows)], unit="ns")
    monkeypatch.setattr(fastparquet.writer, "DATAPAGE_VERSION", 1 + seed % 2)
    fastparquet.write(
        str(path),
        frame,
        compression=rng.choice([None, "SNAPPY", "GZIP", "ZSTD", "LZ4", "LZ4_RAW", "BROTLI"]),
        row_group_offsets=rng.choice([50, 1000]),
        times=rng.choice(["int64", "int96"]),
        object_encoding={name: "bytes" if name == "c4" else "utf8" for name in frame.columns},
    )
    # pandas, and so the file, takes a NaN for a null.
    table = pa.Table.from_pandas(frame)
    assert_read(path, table, table.schema)


@pytest.mark.parametrize("seed", range(6 * ROUNDS))
def test_spark(seed: int, path: Path, spark: SparkSession) -> None:
    rng = Random(f"spark {seed}")
    nested = [generate.random_field(rng, f"nested{i}", list(generate.PORTABLE.values()), 3) for i in range(5)]
    table = generate.table(rng, pa.schema([*generate.flat(generate.PORTABLE), *nested]), 400, rng.choice([None, 9]))
    pq.write_table(table, path, data_page_version="1.0")
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", seed % 3 == 0)
    spark.conf.set("spark.sql.parquet.outputTimestampType", "INT96" if seed % 4 < 2 else "TIMESTAMP_MICROS")
    options = {
        "compression": ["uncompressed", "snappy", "gzip", "zstd", "lz4", "lz4_raw"][seed % 6],
        "parquet.writer.version": f"v{1 + seed % 2}",
        "parquet.page.row.count.limit": rng.choice(["100", "20000"]),
        "parquet.dictionary.page.size": rng.choice(["300", "1000000"]),
    }
    folder = path.parent / "spark"
    spark.read.parquet(str(path)).write.options(**options).parquet(str(folder))
    [written] = folder.glob("*.parquet")
    assert_read(written, table)
