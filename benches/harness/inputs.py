"""The input files for one scale and seed, each made when it is first asked for."""

import atexit
import functools
import shutil
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import HOME
from harness.packages import cached
from harness.tables import TABLES

CODECS = ("none", "snappy", "zstd")


@functools.cache
def scratch() -> Path:
    """This process's folder for outputs: in memory where the system has such a place, so that no disk is timed."""
    memory = Path("/dev/shm")
    roomy = memory.is_dir() and shutil.disk_usage(memory).free > 4e9
    folder = tempfile.mkdtemp(prefix="lath-bench-", dir=memory if roomy else None)
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


@dataclass(frozen=True)
class Inputs:
    scale: float
    seed: int

    @property
    def folder(self) -> Path:
        return HOME / f"scale-{self.scale:g}-seed-{self.seed}"

    def rng(self, name: str) -> np.random.Generator:
        """A generator that depends on the seed and `name` alone, so inputs can be made in any order."""
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def file(self, name: str, write: Callable[[Path], object]) -> Path:
        """The file `name`, which `write` makes if it is missing."""
        return cached(self.folder / name, write)

    def parquet(self, name: str, table: Callable[[], pa.Table], **options: Any) -> Path:
        """`table` as pyarrow writes it, with its defaults but for `options`."""
        return self.file(f"{name}.parquet", lambda out: pq.write_table(table(), out, **options))

    def standard(self, name: str, codec: str = "snappy") -> Path:
        """One of the five tables, or "lineitem-part", which is a quarter the size, written with pyarrow's defaults."""
        if codec == "snappy":
            table, scale = ("lineitem", self.scale / 4) if name == "lineitem-part" else (name, self.scale)
            return self.parquet(f"{name}-snappy", lambda: TABLES[table](scale, self.rng(name)))
        return self.parquet(f"{name}-{codec}", lambda: self.table(name), compression=codec)

    def table(self, name: str) -> pa.Table:
        """A standard table, in memory."""
        return pq.read_table(self.standard(name))
