"""Many files: read as one, divided among processes, and written as folders."""

import gzip
import json
import multiprocessing
import pickle
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lath

ROWS = [
    {"id": 0, "text": "a", "score": None, "lang": "en"},
    {"id": 1, "text": "b", "score": None, "lang": "en"},
    {"id": 2**53 + 1, "text": None, "score": 0.5, "lang": "no"},
]


@pytest.fixture
def corpus(tmp_path: Path) -> Path:
    """`ROWS`, in two formats, under hive folders and with different columns."""
    for name in "en", "no":
        (tmp_path / f"corpus/lang={name}").mkdir(parents=True)
    table = pa.table({"id": pa.array([0, 1], pa.int8()), "text": ["a", "b"]})
    pq.write_table(table, tmp_path / "corpus/lang=en/0.parquet")
    (tmp_path / "corpus/lang=no/1.jsonl.gz").write_bytes(gzip.compress(b'{"id": 9007199254740993, "score": 0.5}\n'))
    return tmp_path / "corpus"


def test_files_merge_to_one_schema(corpus: Path) -> None:
    rows = lath.dataset(corpus)
    assert pa.table(rows).to_pylist() == pl.DataFrame(rows).to_dicts() == rows.read().to_pylist() == ROWS
    chosen = lath.dataset(
        corpus, columns=iter(["id"]), filter="lang = 'en' and id > 0", schema_overrides={"id": pa.uint8()}
    )
    [batch] = chosen
    assert pa.table(batch) == pa.table({"id": pa.array([1], pa.uint8())})
    assert batch.origins == [{"file": str(corpus / "lang=en/0.parquet"), "rows": [1], "first_byte": 0}]
    assert lath.dataset(corpus, schema={"text": "string"}, limit=1).read().to_pylist() == [{"text": "a"}]


def test_bad_lines_fail_or_are_reported_once(tmp_path: Path) -> None:
    (tmp_path / "a.jsonl").write_text('{"x": 1}\n{"x": \n{"x": "three"}\n')
    with pytest.raises(lath.Error, match="line 2"):
        lath.dataset(tmp_path).read()
    skipped: list[lath.Error] = []
    with pytest.warns(UserWarning, match="kept as JSON text"):
        assert len(pl.DataFrame(lath.dataset(tmp_path, on_bad_line=skipped.append).read())) == 2
    assert [error.line for error in skipped] == [2]


def copy(writer: lath.FolderWriter, partition: lath.Partition) -> str:
    return writer.write(partition.index, partition)


def test_partitions_are_read_and_written_in_other_processes(corpus: Path, tmp_path: Path) -> None:
    rows = lath.dataset(corpus, filter=lath.col("id") >= 0, storage_options={"key": "secret"})
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        partitions = rows.partitions(files_per_partition=1, map=pool.map)
        writer = lath.FolderWriter(tmp_path / "out", partitions)
        parts = writer.commit(pool.map(copy, [writer] * 2, partitions))
    assert [part.rows for part in parts] == [2, 1]
    assert pq.read_table(tmp_path / "out").to_pylist() == ROWS
    assert pickle.loads(pickle.dumps(partitions[0])).schema == rows.schema
    assert "secret" not in repr([rows, partitions, writer])


def test_a_resume_skips_finished_tasks(corpus: Path, tmp_path: Path) -> None:
    def untouched() -> Iterator[pa.Table]:
        yield pytest.fail("a finished task was run again")

    partitions = lath.dataset(corpus).partitions(files_per_partition=1)
    copy(lath.FolderWriter(tmp_path / "out", partitions), partitions[0])
    with pytest.raises(lath.Error, match="cannot be resumed"):
        lath.FolderWriter(tmp_path / "out", partitions, mode="resume", fingerprint="another pipeline")
    writer = lath.FolderWriter(tmp_path / "out", partitions, mode="resume")
    writer.commit([writer.write(0, untouched()), copy(writer, partitions[1])])
    assert pq.read_table(tmp_path / "out").to_pylist() == ROWS


def test_a_folder_is_replaced_only_on_request(corpus: Path, tmp_path: Path) -> None:
    out = tmp_path / "out"
    lath.write_dataset(out, pa.table({"old": [1]}))
    with pytest.raises(lath.Error, match="already holds data"):
        lath.write_dataset(out, lath.dataset(corpus))
    lath.write_dataset(out, [], mode="append", columns=["old"])
    lath.write_dataset(out, lath.dataset(corpus), mode="overwrite", format="jsonl", codec="gzip", columns=["id"])
    lines = [line for part in sorted(out.glob("part-*")) for line in gzip.decompress(part.read_bytes()).splitlines()]
    assert list(map(json.loads, lines)) == [{"id": row["id"]} for row in ROWS]


def test_interleaved_samples_stay_whole(tmp_path: Path) -> None:
    for name, ids in ("A", "aab"), ("B", "bcc"):
        table = pa.table({"sample_id": list(ids), "position": [0, 1, 2], "modality": ["image"] * 3})
        pq.write_table(table.append_column("binary_content", [[b"x" * 100] * 3]), tmp_path / f"{name}.parquet")
    samples = lath.interleaved(tmp_path / "*.parquet", max_batch_bytes=1)
    batches = list(samples)
    assert ["".join(pa.table(batch)["sample_id"].to_pylist()) for batch in batches] == ["aa", "bb", "cc"]
    assert batches[1].source_files == [f"{tmp_path}/{name}.parquet::split_00001" for name in "AB"]
    assert batches[1].oversize and pa.schema(samples.schema).field("binary_content").type == pa.large_binary()
    parts = lath.write_dataset(tmp_path / "out", samples, max_file_bytes=1)
    assert [part.rows for part in parts] == [2, 2, 2]


@pytest.mark.parametrize("limit", [None, 2])
def test_a_folder_is_kept_apart_from_its_input(corpus: Path, tmp_path: Path, limit: int | None) -> None:
    out = tmp_path / "out"
    lath.write_dataset(out, lath.dataset(corpus, limit=limit))
    with pytest.raises(lath.Error, match="holds the input"):
        lath.write_dataset(out, lath.dataset(out, limit=limit), mode="overwrite")
    with pytest.raises(lath.Error, match="inside an input"):
        lath.write_dataset(corpus / "out", lath.dataset(corpus, limit=limit))
    assert pq.read_table(out, columns=["id"])["id"].to_pylist() == [row["id"] for row in ROWS[:limit]]
