"""Folders that lath wrote, opened by their path in other programs, also after writes that failed or were killed."""

import json
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

from interop.cli import LATH, ROOT, LathError, lath

Ids = Callable[[Path], list[int]]
"""Opens a folder of Parquet, and gives its column `id`."""


@pytest.fixture(params=["Polars", "pandas", "pyarrow", "DuckDB", "Spark"])
def peer(request: pytest.FixtureRequest) -> Ids:
    if request.param == "Spark":
        spark: SparkSession = request.getfixturevalue("spark")
        return lambda folder: sorted(row.id for row in spark.read.parquet(str(folder)).select("id").collect())
    readers: dict[str, Ids] = {
        "Polars": lambda folder: pl.read_parquet(folder, columns=["id"])["id"].to_list(),
        "pandas": lambda folder: pd.read_parquet(folder, columns=["id"])["id"].tolist(),
        "pyarrow": lambda folder: pq.read_table(folder, columns=["id"])["id"].to_pylist(),
        "DuckDB": lambda folder: [number for (number,) in duckdb.read_parquet(str(folder))["id"].fetchall()],
    }
    return readers[request.param]


def ids(*inputs: object) -> list[int]:
    lines = lath("cat", *inputs, "--columns", "id", "--format", "jsonl").splitlines()
    return [json.loads(line)["id"] for line in lines]


def shards(folder: Path, numbers: Iterable[int]) -> Path:
    folder.mkdir()
    for number in numbers:
        pq.write_table(pa.table({"id": [number]}), folder / f"{number:03}.parquet")
    return folder


def test_a_folder_opens_in_order_after_each_kind_of_write(peer: Ids, tmp_path: Path) -> None:
    out = tmp_path / "out"
    for name, numbers, mode, expected in [
        ("a", range(3), [], range(3)),
        ("b", range(12), ["--overwrite"], range(12)),
        ("c", range(12, 14), ["--append"], range(14)),
    ]:
        lath("convert", shards(tmp_path / name, numbers), f"{out}/", "--files-per-partition", 1, *mode)
        assert peer(out) == list(expected)
    assert ids(*sorted(out.iterdir())) == list(range(14)), "a shell's out/* gives the same"


def test_a_folder_of_json_lines_opens(tmp_path: Path, spark: SparkSession) -> None:
    out = tmp_path / "out"
    lath("convert", shards(tmp_path / "in", range(3)), f"{out}/", "--to", "jsonl", "--files-per-partition", 1)
    assert pl.scan_ndjson(out).collect()["id"].to_list() == [0, 1, 2]
    assert ds.dataset(out, format="json").to_table()["id"].to_pylist() == [0, 1, 2]
    assert duckdb.read_json(f"{out}/*.jsonl").fetchall() == [(0,), (1,), (2,)]
    assert sorted(row.id for row in spark.read.json(str(out)).collect()) == [0, 1, 2]


def test_a_released_folder_opens_once_it_has_been_written_to(peer: Ids, tmp_path: Path) -> None:
    out = Path(shutil.copytree(ROOT / "testdata/released/folders-0.1.0/parquet", tmp_path / "out"))
    old = ids(out)
    lath("convert", shutil.copy(min(out.glob("*.parquet")), tmp_path), f"{out}/", "--append", "--limit", 3)
    assert sorted(peer(out)) == sorted(old + old[:3])


def test_a_refused_append_changes_nothing(peer: Ids, tmp_path: Path) -> None:
    out = tmp_path / "out"
    lath("convert", shards(tmp_path / "in", range(2)), f"{out}/")
    pq.write_table(pa.table({"id": ["text"]}), tmp_path / "text.parquet")
    with pytest.raises(LathError, match="string"):
        lath("convert", tmp_path / "text.parquet", f"{out}/", "--append")
    assert peer(out) == [0, 1]


def test_the_parts_of_an_unfinished_write_are_not_taken_for_data(peer: Ids, tmp_path: Path) -> None:
    out, new = tmp_path / "out", shards(tmp_path / "new", range(2, 5))
    lath("convert", shards(tmp_path / "old", range(2)), f"{out}/")
    # With a sound footer and a damaged page, the last task fails after the others have finished.
    with open(new / "004.parquet", "r+b") as damaged:
        damaged.write(b"PAR1" + b"\xff" * 16)
    with pytest.raises(LathError):
        lath("convert", new, f"{out}/", "--append", "--files-per-partition", 1, "--threads", 1)
    assert len(list(out.glob("*.staged"))) == 2
    try:
        assert peer(out) == [0, 1]
    except pl.exceptions.InvalidOperationError as refusal:
        # Polars knows no hidden files, and treats the folder of a Spark job that is under way the same.
        assert "different file extensions" in str(refusal)
    lath("convert", new / "002.parquet", f"{out}/", "--append")
    assert peer(out) == [0, 1, 2]


def test_appends_that_race_leave_only_the_rows_of_those_that_succeed(peer: Ids, tmp_path: Path) -> None:
    out, inputs = tmp_path / "out", sorted(shards(tmp_path / "in", range(6)).iterdir())
    racers = [subprocess.Popen([LATH, "convert", file, f"{out}/", "--append"]) for file in inputs]
    succeeded = [number for number, racer in enumerate(racers) if racer.wait() == 0]
    assert sorted(peer(out)) == sorted(ids(out)) == succeeded


@pytest.mark.parametrize("files_before_the_kill", [5, 40, 200])
def test_a_killed_overwrite_reads_as_old_or_new_and_resumes(files_before_the_kill: int, tmp_path: Path) -> None:
    out, old, new = tmp_path / "out", range(2), range(100, 200)
    lath("convert", shards(tmp_path / "old", old), f"{out}/")
    command = ["convert", str(shards(tmp_path / "new", new)), f"{out}/", "--files-per-partition", "1"]
    with subprocess.Popen([LATH, *command, "--overwrite"]) as process:
        while process.poll() is None and len(list(out.glob(".part-*"))) <= files_before_the_kill:
            time.sleep(0.001)
        process.kill()
    assert ids(out) in (list(old), list(new))
    lath(*command, "--resume")
    assert pl.read_parquet(out)["id"].to_list() == list(new)
    assert sum(file.stat().st_size > 0 for file in out.iterdir()) == len(new)
