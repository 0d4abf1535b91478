"""Writes a folder of parts, in one process or from many."""

import os
from collections.abc import Iterable, Sequence
from typing import Unpack

from lath import _lath, _options
from lath._dataset import Dataset, Partition, reusable
from lath._records import Part


class FolderWriter:
    """One write to a folder, whose readers go on seeing what it held until the `commit`.

    Its tasks may run in any order, more than once, and in any process that the writer is pickled to. If the rows come
    from `inputs`, each of those is the task of its `index`, and they identify the write for a resume.
    """

    def __init__(
        self, path: _options.Path, inputs: Sequence[Partition] = (), **options: Unpack[_options.Folder]
    ) -> None:
        # Other processes have other working directories.
        self._path = text if "://" in (text := os.fspath(path)) else os.path.abspath(text)
        self._options = reusable(options)
        if inputs and inputs[0]._request.interleaved:
            self._options.setdefault("whole_batches", True)
        reading = inputs[0]._request.reading() if inputs else None
        self._ticket = self._folder().begin([partition._text for partition in inputs], reading)

    def _folder(self) -> _lath.Folder:
        return _lath.Folder(self._path, **self._options)

    def write(self, task: int, data: _options.Data) -> str:
        """Writes the parts of a task, and returns its receipt. A resume does not touch the data of a finished task."""
        return self._folder().write(self._ticket, task, data)

    def commit(self, receipts: Iterable[str]) -> list[Part]:
        """Makes the parts of these receipts visible in one step, and deletes what they replace and retries left."""
        return [Part(*part) for part in self._folder().commit(self._ticket, list(receipts))]


def write_dataset(path: _options.Path, data: _options.Data, **options: Unpack[_options.Folder]) -> list[Part]:
    """Writes Arrow data, or an iterable of it, as a folder of parts. A `Dataset` is written a partition at a time."""
    inputs: list[Partition] = []
    if isinstance(data, Dataset):
        options.setdefault("whole_batches", data._request.interleaved)
        inputs = data._undivided() if "limit" in data._request.options else data.partitions()
    writer = FolderWriter(path, inputs, **options)
    tasks: Sequence[_options.Data] = inputs or [data]
    return writer.commit(writer.write(task, rows) for task, rows in enumerate(tasks))
