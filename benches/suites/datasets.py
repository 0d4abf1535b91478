"""Reads folders: 10,000 small files as one dataset, and interleaved shards into batches of whole samples."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from harness import reading
from harness.cases import LATH, Case, Contest, Table
from harness.digest import Digest, digest
from harness.entrants import Python, Rust, thread_count
from harness.inputs import Inputs
from harness.tables import scaled

ORDER = 12
SMALL = Table("10,000 small files as one dataset", target=2)
SAMPLES = Table("Interleaved shards into batches of 64 MB", target=2)
PEAK = Table("Peak memory of the interleaved read", metric="peak")

MAX_BATCH_BYTES = 64_000_000


def write_small_files(inputs: Inputs, out: Path) -> None:
    flights, rows = inputs.table("flights"), 100
    out.mkdir()
    for index in range(scaled(10_000, inputs.scale)):
        pq.write_table(flights.slice(index * rows % (len(flights) - rows), rows), out / f"{index:05}.parquet")


def write_shards(inputs: Inputs, out: Path) -> None:
    """16 shards of 125 MB. A sample is a row of metadata, and one to four texts that each have an image."""
    rng, texts = inputs.rng("interleaved"), inputs.table("text")["text"]
    out.mkdir()
    for shard in range(16):
        lengths = 1 + 2 * rng.integers(1, 5, scaled(800, inputs.scale))
        position = np.concatenate([np.arange(-1, length - 1) for length in lengths]).astype(np.int32)
        kind = np.where(position < 0, 0, 1 + position % 2)
        nulls = pa.nulls(len(kind), pa.string())
        images = [rng.bytes(int(rng.integers(10_000, 110_000))) if is_image else None for is_image in kind == 2]
        columns = {
            "sample_id": [f"{shard:02}-{sample:06}" for sample in np.repeat(np.arange(len(lengths)), lengths)],
            "position": position,
            "modality": np.array(["metadata", "text", "image"])[kind],
            "content_type": np.array(["application/json", "text/plain", "image/jpeg"])[kind],
            "text_content": texts.take(pa.array(rng.integers(0, len(texts), len(kind)), mask=kind != 1)),
            "binary_content": pa.array(images, pa.large_binary()),
            "source_ref": nulls,
            "materialize_error": nulls,
        }
        pq.write_table(pa.table(columns), out / f"{shard:02}.parquet")


def pyarrow_folder(folder: Path, how: str) -> reading.Job:
    threads = thread_count() > 1
    jobs: dict[str, reading.Job] = {
        "dataset": lambda: iter(ds.dataset(folder).to_batches(use_threads=threads)),
        "loop": lambda: (pq.ParquetFile(file).read(use_threads=False) for file in sorted(folder.iterdir())),
    }
    return jobs[how]


def polars_folder(folder: Path, engine: str) -> reading.Job:
    return lambda: pl.scan_parquet(folder).collect(engine="streaming" if engine == "streaming" else "in-memory")


def pyarrow_samples(folder: Path, memory_map: bool) -> reading.Job:
    """Reads, concatenates, and slices between samples by the average size of a row."""

    def job() -> Iterator[pa.Table]:
        files = (pq.ParquetFile(file, memory_map=memory_map) for file in sorted(folder.iterdir()))
        table = pa.concat_tables(file.read(use_threads=thread_count() > 1) for file in files)
        ends = pc.run_end_encode(table["sample_id"].combine_chunks()).run_ends.to_numpy()
        step = MAX_BATCH_BYTES * len(table) // table.nbytes
        cuts = [0, *ends[np.searchsorted(ends, np.arange(step, len(table), step))], len(table)]
        return (table.slice(start, end - start) for start, end in pairwise(cuts))

    return job


def values_in(folder: Path) -> Digest:
    return digest(pq.ParquetFile(file).read() for file in sorted(folder.iterdir()))


def cases(inputs: Inputs) -> Iterator[Case]:
    def small(_threads: int) -> Contest:
        folder = inputs.file("small-files", lambda out: write_small_files(inputs, out))
        peers = [
            *(Python("pyarrow", pyarrow_folder, folder, settings={"how": how}) for how in ("dataset", "loop")),
            *(Python("Polars", polars_folder, folder, settings={"engine": name}) for name in ("streaming", "memory")),
            Python("DuckDB", reading.duckdb_read, folder / "*.parquet"),
        ]
        return Contest([Rust(LATH, "dataset", folder), *peers], lambda: values_in(folder))

    def samples(_threads: int) -> Contest:
        folder = inputs.file("interleaved", lambda out: write_shards(inputs, out))
        engines = {"pyarrow": False, "pyarrow, mapped": True}
        peers = [Python(name, pyarrow_samples, folder, {"memory_map": on}) for name, on in engines.items()]
        ours = Rust(LATH, "dataset", folder, {"max_batch_bytes": MAX_BATCH_BYTES}, fresh=True)
        return Contest([ours, *peers], lambda: values_in(folder))

    yield Case("small-files", [SMALL], small)
    yield Case("interleaved", [SAMPLES, PEAK], samples)
