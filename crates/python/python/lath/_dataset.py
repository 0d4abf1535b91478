"""Many files as one dataset, and its division into partitions that other processes can read."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Unpack

from lath import _lath, _options
from lath._lath import Batch, Schema, Table
from lath._records import Error

Mapper = Callable[[Callable[[Any], str], list[Any]], Iterable[str]]


def reusable(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, with a list in place of anything that could be iterated only once."""
    given = ((name, value) for name, value in options.items() if value is not None)
    return {name: list(value) if isinstance(value, Iterator | KeysView) else value for name, value in given}


@dataclass(frozen=True, repr=False)
class Request:
    """What was asked for, in a form that can be pickled. It holds the secrets that a partition's text leaves out."""

    inputs: list[str]
    storage_options: dict[str, object]
    interleaved: bool
    options: dict[str, Any]

    def reading(self, **defaults: Any) -> _lath.Reading:
        return _lath.Reading(self.interleaved, **(defaults | self.options))


class Rows:
    """What a dataset and a partition share. Each use reads anew, and holds only a few batches at a time."""

    _request: Request

    @property
    def _files(self) -> _lath.Files:
        raise NotImplementedError

    @property
    def _survey(self) -> str:
        raise NotImplementedError

    def _scan(self, **defaults: Any) -> _lath.Scan:
        return self._request.reading(**defaults).scan(self._files, self._survey)

    @property
    def files(self) -> list[str]:
        return self._files.paths

    @property
    def size(self) -> int:
        """The bytes that it takes in storage."""
        return self._files.size

    @property
    def schema(self) -> Schema:
        """The one schema of all batches. The first use reads every footer, and each line of JSON unless it is given."""
        return self._scan().schema

    def read(self) -> Table:
        """All rows, in memory."""
        return self._scan().read()

    def __iter__(self) -> Iterator[Batch]:
        return iter(self._scan())

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self._scan().__arrow_c_stream__(requested_schema)


@dataclass(frozen=True, eq=False)
class Partition(Rows):
    """A part of a dataset, with the dataset's schema. Pickled, another process or machine can read it alone."""

    index: int
    total: int
    _request: Request = field(repr=False)
    _text: str = field(repr=False)
    _merged_survey: str = field(repr=False)

    @property
    def _files(self) -> _lath.Files:
        return _lath.Files.parse(self._text, self._request.inputs, self._request.storage_options)

    @property
    def _survey(self) -> str:
        return self._merged_survey


def _survey_of(partition: Partition) -> str:
    return partition._request.reading().survey(partition._files)


def _noted(survey: str) -> str:
    for note in _lath.kept_as_text(survey):
        warnings.warn(note, stacklevel=2)
    return survey


class Dataset(Rows):
    """Parquet and JSON Lines files with one schema. `lath.dataset` and `lath.interleaved` make one."""

    def __init__(
        self, inputs: _options.Path | Iterable[_options.Path], interleaved: bool, options: dict[str, Any]
    ) -> None:
        if options.get("schema") is not None and options.get("schema_overrides"):
            warnings.warn("schema wins over schema_overrides, which is ignored", stacklevel=3)
        paths = [os.fspath(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
        find = {name: options.pop(name) for name in _options.Find.__optional_keys__ & options.keys()}
        storage_options = dict(options.pop("storage_options", None) or {})
        self._request = Request(paths, storage_options, interleaved, reusable(options))
        self._found = _lath.Files.find(paths, storage_options, self._request.reading(), **find)

    @property
    def _files(self) -> _lath.Files:
        return self._found

    @cached_property
    def _survey(self) -> str:
        return _noted(self._request.reading().survey(self._found))

    def partitions(
        self,
        *,
        blocksize: _options.Size | None = None,
        files_per_partition: int | None = None,
        limit: int | None = None,
        map: Mapper = map,
    ) -> list[Partition]:
        """Divides the dataset by size (default: 128MB) or by count, and keeps the first `limit` partitions.

        It surveys each of those to settle their schema. Pass a pool's `map` to spread that work.
        """
        if "limit" in self._request.options:
            raise Error("a dataset with a limit of rows cannot be divided; limit its partitions instead")
        if blocksize is not None and files_per_partition is not None:
            warnings.warn("files_per_partition wins over blocksize, which is ignored", stacklevel=2)
        size = "128MB" if blocksize is None else blocksize
        texts = self._found.divide(self._request.interleaved, blocksize=size, files_per_partition=files_per_partition)

        def with_survey(survey: str) -> list[Partition]:
            return [Partition(at, len(texts), self._request, text, survey) for at, text in enumerate(texts[:limit])]

        return with_survey(_noted(_lath.merge_surveys(list(map(_survey_of, with_survey(""))))))

    def _undivided(self) -> list[Partition]:
        """All files as one partition, within which a limit of rows still holds."""
        texts = self._found.divide(True, files_per_partition=sys.maxsize)
        return [Partition(0, 1, self._request, text, self._survey) for text in texts]

    def __getstate__(self) -> dict[str, Any]:
        """The files as they were found, so that every process reads the same."""
        return self.__dict__ | {"_found": self._found.text()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._found = _lath.Files.parse(state["_found"], self._request.inputs, self._request.storage_options)

    def __repr__(self) -> str:
        return f"lath.Dataset of {len(self.files)} files"


def dataset(inputs: _options.Path | Iterable[_options.Path], **options: Unpack[_options.Dataset]) -> Dataset:
    """Finds the Parquet and JSON Lines files in these files, folders, globs and URLs. No data is read yet."""
    return Dataset(inputs, False, dict(options))


def interleaved(inputs: _options.Path | Iterable[_options.Path], **options: Unpack[_options.Interleaved]) -> Dataset:
    """The same for interleaved samples: runs of rows with one `sample_id`, which no batch or partition cuts."""
    return Dataset(inputs, True, dict(options))
