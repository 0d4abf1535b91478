"""The programs that make data and then judge it: how each writes, reads, divides and compares its own frames."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pyarrow.parquet as pq


class Maker(ABC):
    read_options: Mapping[str, Any] = MappingProxyType({})
    """What lath's reads need for this program's files."""

    @abstractmethod
    def write(self, data: Any, path: Path) -> None: ...

    @abstractmethod
    def read(self, path: Path) -> Any:
        """What the program sees in a file or folder."""

    @abstractmethod
    def halves(self, data: Any) -> tuple[Any, Any]:
        """The first two rows and the last two."""

    @abstractmethod
    def select(self, data: Any) -> Any:
        """The data without its second column, and with its first at the end."""

    @abstractmethod
    def widen(self, data: Any) -> Any:
        """The data with its first column as int64."""

    @abstractmethod
    def assert_same(self, actual: Any, expected: Any) -> None: ...

    def stored_names(self, path: Path) -> list[str]:
        """The file's columns, with those that hold an index or that the program hides."""
        return list(pq.read_schema(path).names)

    def for_lath(self, data: Any) -> Any:
        """What a user of this program would pass to `lath.write`."""
        return data


class Pandas(Maker):
    def write(self, data: pd.DataFrame, path: Path) -> None:
        data.to_parquet(path)

    def read(self, path: Path) -> pd.DataFrame:
        return pd.read_parquet(path)

    def halves(self, data: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        # Frames with the default index each count from 0. Any other index goes on from the first half.
        is_default = data.index.identical(pd.RangeIndex(len(data)))
        return data.iloc[:2], data.iloc[2:].reset_index(drop=True) if is_default else data.iloc[2:]

    def select(self, data: pd.DataFrame) -> pd.DataFrame:
        return data.iloc[:, [*range(2, data.shape[1]), 0]]

    def widen(self, data: pd.DataFrame) -> pd.DataFrame:
        return data.astype({data.columns[0]: "int64"})

    def assert_same(self, actual: pd.DataFrame, expected: pd.DataFrame) -> None:
        assert list(map(repr, actual.dtypes)) == list(map(repr, expected.dtypes))
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)
        assert actual.attrs == expected.attrs


class Polars(Maker):
    def write(self, data: pl.DataFrame, path: Path) -> None:
        data.write_parquet(path)

    def read(self, path: Path) -> pl.DataFrame:
        return pl.read_parquet(path)

    def stored_names(self, path: Path) -> list[str]:
        # pyarrow cannot open a file that has a 128-bit integer.
        return list(pl.read_parquet_schema(path))

    def halves(self, data: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        return data[:2], data[2:]

    def select(self, data: pl.DataFrame) -> pl.DataFrame:
        return data.select(*data.columns[2:], data.columns[0])

    def widen(self, data: pl.DataFrame) -> pl.DataFrame:
        return data.cast({data.columns[0]: pl.Int64})

    def assert_same(self, actual: pl.DataFrame, expected: pl.DataFrame) -> None:
        assert dict(actual.schema) == dict(expected.schema)
        polars.testing.assert_frame_equal(actual, expected, check_exact=True)


class Arrow(Maker):
    def write(self, data: pa.Table, path: Path) -> None:
        pq.write_table(data, path)

    def read(self, path: Path) -> pa.Table:
        return pq.read_table(path)

    def halves(self, data: pa.Table) -> tuple[pa.Table, pa.Table]:
        return data.slice(0, 2), data.slice(2)

    def select(self, data: pa.Table) -> pa.Table:
        return data.select([*range(2, data.num_columns), 0])

    def widen(self, data: pa.Table) -> pa.Table:
        return data.set_column(0, data.field(0).with_type(pa.int64()), data.column(0).cast(pa.int64()))

    def assert_same(self, actual: pa.Table, expected: pa.Table) -> None:
        actual.validate(full=True)
        assert actual.column_names == expected.column_names
        assert {f.name: f.type for f in actual.schema} == {f.name: f.type for f in expected.schema}
        assert list(map(annotations, actual.schema)) == list(map(annotations, expected.schema))
        assert (actual.schema.metadata or {}) == (expected.schema.metadata or {})
        assert actual.to_pydict() == expected.to_pydict()
        assert ordered_categories(actual) == ordered_categories(expected)


def annotations(field: pa.Field) -> tuple[bool, dict[bytes, bytes], list[Any]]:
    """The nullability and metadata of a field and of those inside it, which `==` on types leaves out."""
    children = [field.type.field(child) for child in range(field.type.num_fields)]
    return field.nullable, field.metadata or {}, list(map(annotations, children))


def ordered_categories(table: pa.Table) -> dict[str, list[Any]]:
    ordered = [field.name for field in table.schema if pa.types.is_dictionary(field.type) and field.type.ordered]
    return {name: table[name].combine_chunks().dictionary.to_pylist() for name in ordered}


PANDAS, POLARS, ARROW = Pandas(), Polars(), Arrow()
