"""Folders that other programs wrote, lath's folders in other programs, and writes that are killed."""

import json
import subprocess
import time
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

from interop.cli import LATH, lath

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


def shards(folder: Path, ids: range) -> Path:
    folder.mkdir()
    for number in ids:
        pq.write_table(pa.table({"id": [number]}), folder / f"{number:03}.parquet")
    return folder


def test_other_programs_read_a_written_folder_in_order(tmp_path: Path, spark: SparkSession) -> None:
    out = tmp_path / "out"
    for name, ids, mode in [
        ("a", range(3), "--append"),
        ("b", range(12), "--overwrite"),
        ("c", range(12, 14), "--append"),
    ]:
        lath("convert", shards(tmp_path / name, ids), f"{out}/", "--files-per-partition", 1, mode)
    expected = list(range(14))
    assert pq.read_table(out)["id"].to_pylist() == expected
    assert pl.read_parquet(out / "*.parquet")["id"].to_list() == expected
    assert [number for (number,) in duckdb.read_parquet(f"{out}/*.parquet").fetchall()] == expected
    assert sorted(row.id for row in spark.read.parquet(str(out)).collect()) == expected


@pytest.mark.parametrize("files_before_the_kill", [5, 40, 200])
def test_a_killed_overwrite_reads_as_old_or_new_and_resumes(files_before_the_kill: int, tmp_path: Path) -> None:
    out, old, new = tmp_path / "out", range(2), range(100, 200)
    lath("convert", shards(tmp_path / "old", old), f"{out}/")
    command = ["convert", str(shards(tmp_path / "new", new)), f"{out}/", "--files-per-partition", "1"]
    with subprocess.Popen([LATH, *command, "--overwrite"]) as process:
        while process.poll() is None and len(list(out.iterdir())) <= files_before_the_kill:
            time.sleep(0.001)
        process.kill()
    assert [row["id"] for row in rows(out)] in (list(old), list(new))
    lath(*command, "--resume")
    assert pq.read_table(out)["id"].to_pylist() == list(new)
    assert len(list(out.iterdir())) == len(new) + 1
