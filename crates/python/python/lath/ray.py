"""A source and a sink for Ray Data. It needs the extra `lath[ray]`, on every node.

rows = lath.ray.read("s3://corpus/raw", blocksize="256MB")
lath.ray.write(rows.map_batches(clean, batch_format="pyarrow"), "s3://corpus/clean")
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import pyarrow as pa
import ray
from ray.data import Datasink, Datasource, ReadTask
from ray.data.block import Block, BlockAccessor, BlockMetadata
from ray.data.datasource import WriteResult

from lath import _options
from lath._dataset import Dataset, Partition
from lath._folder import FolderWriter
from lath._records import Error, Part

__all__ = ["read", "write"]


def _senders(partitions: list[Partition]) -> list[Callable[[], Partition]]:
    """What each task needs to get its partition. What all share grows with the dataset, so it is stored only once."""
    shared = ray.put(replace(partitions[0], _text="")) if partitions else None
    return [partial(_received, shared, each.index, each._text) for each in partitions]


def _received(shared: Any, index: int, text: str) -> Partition:
    template: Partition = ray.get(shared)
    return replace(template, index=index, _text=text)


def _map_on_cluster(survey: Callable[[Partition], str], partitions: list[Partition]) -> list[str]:
    task = ray.remote(lambda receive: survey(receive()))
    return list(ray.get([task.remote(receive) for receive in _senders(partitions)]))


def _blocksize(total: int) -> int:
    """128 MB, or less if the cluster would otherwise have fewer than two tasks for each core."""
    if not ray.is_initialized():
        ray.init()
    cores = max(int(ray.cluster_resources().get("CPU", 0)), 1)
    return min(max(total // (2 * cores), 1_000_000), 128_000_000)


def _blocks(receive: Callable[[], Partition]) -> Iterator[pa.Table]:
    partition, is_empty = receive(), True
    for batch in partition:
        is_empty = False
        yield pa.table(batch)
    if is_empty:
        yield pa.schema(partition.schema).empty_table()


class LathDatasource(Datasource):  # type: ignore[misc]
    """One task for each partition."""

    def __init__(self, partitions: list[Partition]) -> None:
        super().__init__()
        self._schema = pa.schema(partitions[0].schema) if partitions else None
        self._tasks = [
            (receive, BlockMetadata(num_rows=None, size_bytes=each.size, exec_stats=None, input_files=each.files))
            for receive, each in zip(_senders(partitions), partitions, strict=True)
        ]

    def estimate_inmemory_data_size(self) -> int:
        return sum(metadata.size_bytes for _, metadata in self._tasks)

    def get_read_tasks(self, parallelism: int, per_task_row_limit: int | None = None, **_: Any) -> list[ReadTask]:
        return [
            ReadTask(partial(_blocks, receive), metadata, self._schema, per_task_row_limit)
            for receive, metadata in self._tasks
        ]


class LathDatasink(Datasink):  # type: ignore[misc]
    """A retry writes its task's names again, and the commit keeps only the parts of the attempts that Ray accepted."""

    def __init__(self, writer: FolderWriter) -> None:
        self._writer = writer
        self.parts: list[Part] = []

    def write(self, blocks: Iterable[Block], ctx: Any) -> str:
        tables = [BlockAccessor.for_block(block).to_arrow() for block in blocks]
        if len(tables) > 1:
            # Ray infers each block's types alone, so the first may lack a column, or have only nulls in it.
            schema = pa.unify_schemas([table.schema for table in tables], promote_options="permissive")
            tables.insert(0, schema.empty_table())
        return self._writer.write(ctx.task_idx, tables)

    def on_write_complete(self, write_result: WriteResult) -> None:
        self.parts = self._writer.commit(write_result.write_returns)


def read(
    inputs: _options.Path | Iterable[_options.Path],
    *,
    blocksize: _options.Size | None = None,
    files_per_partition: int | None = None,
    partition_limit: int | None = None,
    interleaved: bool = False,
    num_cpus: float = 1,
    resources: dict[str, float] | None = None,
    **options: Unpack[_options.Either],
) -> ray.data.Dataset:
    """Reads what `lath.dataset` or `lath.interleaved` would, with one task for each partition.

    The files are found here and surveyed on the cluster, so that every block has the same schema.
    """
    limit = options.pop("limit", None)
    found = Dataset(inputs, interleaved, {"threads": max(int(num_cpus), 1), **options})
    if blocksize is None and files_per_partition is None:
        blocksize = _blocksize(found.size)
    division: dict[str, Any] = {"blocksize": blocksize, "files_per_partition": files_per_partition}
    partitions = found.partitions(**division, limit=partition_limit, map=_map_on_cluster)
    # Ray would otherwise cut the blocks of few partitions into many.
    blocks = max(len(partitions), 1)
    rows = ray.data.read_datasource(
        LathDatasource(partitions), override_num_blocks=blocks, num_cpus=num_cpus, resources=resources
    )
    return rows if limit is None else rows.limit(limit)


def write(
    rows: ray.data.Dataset,
    path: _options.Path,
    *,
    num_cpus: float = 1,
    resources: dict[str, float] | None = None,
    **options: Unpack[_options.Folder],
) -> list[Part]:
    """Runs `rows` into a folder of parts that every node can reach. They become visible once all are written."""
    if options.get("mode") == "resume":
        raise Error("Ray numbers its tasks anew in each run, so it cannot resume; use lath.FolderWriter in Ray tasks")
    options.setdefault("threads", max(int(num_cpus), 1))
    sink = LathDatasink(FolderWriter(path, **options))
    rows.write_datasink(sink, ray_remote_args={"num_cpus": num_cpus, "resources": resources or {}})
    return sink.parts
