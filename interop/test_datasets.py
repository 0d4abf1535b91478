"""Folders that other programs wrote."""

import json
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

from interop.cli import LathError, lath

KEYS = ["en", "007", "a/b=c", "50% off", "%41", "a+b c", "é:#?", None]
ROWS = [{"id": number, "key": key} for number, key in enumerate(KEYS)]


def rows(*arguments: object) -> list[dict[str, Any]]:
    return [json.loads(line) for line in lath("cat", *arguments, "--format", "jsonl").splitlines()]


@pytest.mark.parametrize("writer", ["pyarrow", "Polars", "DuckDB", "Spark", "Spark JSON"])
def test_hive_folders_give_back_their_keys(writer: str, tmp_path: Path, request: pytest.FixtureRequest) -> None:
    table, folder = pa.Table.from_pylist(ROWS), tmp_path / "out"
    if writer == "pyarrow":
        pq.write_to_dataset(table, folder, partition_cols=["key"])
    elif writer == "Polars":
        pl.DataFrame(table).write_parquet(folder, partition_by="key")
    elif writer == "DuckDB":
        duckdb.from_arrow(table).write_parquet(str(folder), partition_by=["key"])
    else:
        # Java takes the encoding of file names from the locale, which may be ASCII.
        table = table.filter([key is None or key.isascii() for key in KEYS])
        spark: SparkSession = request.getfixturevalue("spark")
        pq.write_table(table, tmp_path / "source.parquet")
        partitioned = spark.read.parquet(str(tmp_path / "source.parquet")).write.partitionBy("key")
        partitioned.save(str(folder), format="json" if writer == "Spark JSON" else "parquet")
    assert sorted(rows(folder), key=lambda row: row["id"]) == table.to_pylist()
    assert rows(folder, "--where", "key = 'a/b=c'") == [ROWS[2]]


def test_a_spark_stream_is_refused_and_its_files_are_read_on_request(tmp_path: Path, spark: SparkSession) -> None:
    source, out = tmp_path / "source", tmp_path / "out"
    source.mkdir()
    pq.write_table(pa.table({"id": [1, 2]}), source / "a.parquet")
    stream = spark.readStream.schema("id long").parquet(str(source)).writeStream.trigger(availableNow=True)
    stream.start(str(out), format="parquet", checkpointLocation=str(tmp_path / "checkpoint")).awaitTermination()
    with pytest.raises(LathError, match="Spark stream"):
        rows(out)
    assert rows(out, "--ignore-table-log") == [{"id": 1}, {"id": 2}]
