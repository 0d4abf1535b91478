"""The Ray source and sink, on a cluster of two nodes."""

import json
import os
import signal
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from nodes import two_nodes

import lath

FILES, ROWS = 6, 1000


@pytest.fixture(scope="module")
def ray() -> Iterator[Any]:
    with two_nodes():
        import ray

        import_module("lath.ray")

        yield ray


@pytest.fixture
def corpus(tmp_path: Path) -> Path:
    (folder := tmp_path / "corpus").mkdir()
    for file in range(FILES):
        ids = range(file * ROWS, (file + 1) * ROWS)
        pq.write_table(pa.table({"id": ids, "text": [f"document {id}" for id in ids]}), folder / f"{file}.parquet")
    return folder


def by_id(rows: Any) -> pa.Table:
    return pa.concat_tables(rows.iter_batches(batch_format="pyarrow")).sort_by("id")


def test_it_reads_what_read_parquet_does_with_a_task_a_partition(ray: Any, corpus: Path) -> None:
    ours = lath.ray.read(corpus, files_per_partition=2).materialize()
    assert "3 tasks executed, 3 blocks produced" in ours.stats()
    assert by_id(ours) == by_id(ray.data.read_parquet(str(corpus))) == pq.read_table(corpus)
    assert lath.ray.read(corpus, limit=5).count() == 5
    assert lath.ray.read(corpus, filter="id < 0").count() == 0


def test_one_node_reads_and_the_other_writes(ray: Any, corpus: Path, tmp_path: Path) -> None:
    rows = lath.ray.read(corpus, files_per_partition=1, filter=lath.col("id") >= 1500, resources={"worker": 1})
    parts = lath.ray.write(rows, tmp_path / "out", codec="zstd", resources={"head": 1})
    assert sum(part.rows for part in parts) == FILES * ROWS - 1500
    assert pq.read_table(tmp_path / "out").sort_by("id") == pq.read_table(corpus)[1500:]


def test_a_job_on_json_lines_has_one_schema(ray: Any, tmp_path: Path) -> None:
    rows = [{"id": 2**53 + 1, "text": "long enough", "tags": None}, {"id": 1, "text": "no", "tags": ["a"]}]
    for number, row in enumerate(rows):
        (tmp_path / f"{number}.jsonl").write_text(json.dumps(row))

    def keep_long(batch: pa.Table) -> pa.Table:
        assert batch.schema.field("tags").type == pa.list_(pa.string())
        return batch.filter(pc.greater(pc.utf8_length(batch["text"]), 5))

    documents = lath.ray.read(tmp_path / "*.jsonl", files_per_partition=1)
    [part] = lath.ray.write(documents.map_batches(keep_long, batch_format="pyarrow"), tmp_path / "out", format="jsonl")
    assert json.loads((tmp_path / "out" / part.name).read_text()) == rows[0]


def test_a_worker_that_is_killed_in_a_write_leaves_nothing_behind(
    ray: Any, corpus: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    out, note = tmp_path / "out", tmp_path / "left-by-the-killed"

    class Dying(lath.FolderWriter):
        def write(self, task: int, data: Any) -> str:
            def tables() -> Iterator[pa.Table]:
                yield from data
                if task == 2 and not note.exists():
                    # More rows than the retry will have, so that it does not replace every part.
                    yield from data * 4
                    note.write_text("\n".join(name for name in os.listdir(out) if "part-00002" in name))
                    os.kill(os.getpid(), signal.SIGKILL)

            return super().write(task, tables())

    monkeypatch.setattr(lath.ray, "FolderWriter", Dying)
    parts = lath.ray.write(lath.ray.read(corpus, files_per_partition=1), out, max_file_bytes="12kB")
    left, kept = set(note.read_text().splitlines()), {part.name for part in parts}
    assert {name.endswith(".tmp") for name in left - kept} == {True, False}, "it left whole and partial files"
    assert {name for name in os.listdir(out) if "part-" in name} == kept
    assert pq.read_table(out).sort_by("id") == pq.read_table(corpus)


def test_a_failed_job_leaves_the_old_data(ray: Any, corpus: Path, tmp_path: Path) -> None:
    def fail_late(batch: pa.Table) -> pa.Table:
        return batch if pc.max(batch["id"]).as_py() < (FILES - 1) * ROWS else 1 / 0

    lath.write_dataset(tmp_path / "out", pa.table({"id": [-1]}))
    rows = lath.ray.read(corpus, files_per_partition=1).map_batches(fail_late, batch_format="pyarrow")
    with pytest.raises(Exception, match="division by zero"):
        lath.ray.write(rows, tmp_path / "out", mode="overwrite")
    assert lath.dataset(tmp_path / "out").read().to_pylist() == [{"id": -1}]


def test_a_copy_keeps_what_pandas_meant(ray: Any, tmp_path: Path) -> None:
    rows = pd.DataFrame(
        {
            "level": pd.Categorical(["hi", "lo"], ["lo", "mid", "hi"], ordered=True),
            "count": pd.array([2**53 + 1, None], "Int64"),
            "wait": pd.to_timedelta([1, 2], "s"),
            "at": pd.date_range("2020-01-01", periods=2, tz="Asia/Tokyo"),
        }
    )
    files = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for file in files:
        rows.to_parquet(file)
    lath.ray.write(lath.ray.read(files, files_per_partition=1), tmp_path / "out")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), pd.concat([rows, rows], ignore_index=True))
