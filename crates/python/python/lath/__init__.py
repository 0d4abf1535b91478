"""Reads and writes Parquet and JSON Lines, for any library that speaks the Arrow PyCapsule protocol.

table = pyarrow.table(lath.read("trips.parquet", columns=["fare"], filter="fare > 50"))
lath.write("dear.parquet", table, codec="zstd")
"""

from typing import IO, Any, Unpack

from lath import _lath, _options
from lath._dataset import Dataset, Partition, dataset, interleaved
from lath._folder import FolderWriter, write_dataset
from lath._lath import Batch, Column, Expr, File, Scan, Schema, Table, Writer, col
from lath._records import Error, Part, Report

__version__ = _lath.VERSION
# `open` is left out, so that `from lath import *` does not hide Python's own.
__all__ = [
    "Batch",
    "Column",
    "Dataset",
    "Error",
    "Expr",
    "File",
    "FolderWriter",
    "Part",
    "Partition",
    "Report",
    "Scan",
    "Schema",
    "Table",
    "Writer",
    "col",
    "dataset",
    "interleaved",
    "read",
    "validate",
    "write",
    "write_dataset",
]


def open(source: _options.Source, **options: Unpack[_options.Open]) -> File:
    """Opens a Parquet file at a path or URL, in bytes, or in a binary file that can seek."""
    return File(source, **options)


def read(source: _options.Source, **options: Unpack[_options.Read]) -> Table:
    """Reads a Parquet file into memory, or only some of its `columns` and the rows that pass a `filter`."""
    scan: dict[str, Any] = dict(options)
    opening = {name: scan.pop(name) for name in _options.Open.__optional_keys__ & scan.keys()}
    return File(source, **opening).read(**scan)


def write(target: _options.Path | IO[bytes], data: _options.Data, **options: Unpack[_options.Write]) -> None:
    """Writes a frame, Arrow data, columns or rows as one file. A path keeps what it had unless all goes well."""
    with Writer(target, **options) as writer:
        writer.write(data)


def validate(
    source: _options.Source,
    *,
    deep: bool = False,
    threads: int | None = None,
    limits: _options.Limits | None = None,
    **storage: Unpack[_options.Storage],
) -> Report:
    """Checks a file's footer and indexes or, if `deep`, every page. Only a failure of storage raises."""
    found = _lath.validate(source, deep=deep, threads=threads, limits=limits, **storage)
    return Report([each for each, is_error in found if is_error], [each for each, is_error in found if not is_error])
