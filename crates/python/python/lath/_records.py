"""The plain values that lath gives: its exception, the report of a validation, and what inspection finds."""

from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

Kind = Literal[
    "io", "not_parquet", "truncated", "encrypted", "corrupt", "unsupported", "limit", "schema", "value", "usage"
]


@dataclass(eq=False)
class Error(ValueError):
    """Bad data or a bad setting, and where. Every number but the line counts from 0. Storage raises `OSError`."""

    __module__ = "lath"

    text: str
    kind: Kind = "usage"
    file: str | None = None
    row_group: int | None = None
    line: int | None = None
    column: str | None = None
    row: int | None = None
    page: int | None = None
    byte: int | None = None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Report:
    """What `validate` found. It is true if there is no error."""

    errors: list[Error]
    warnings: list[Error]

    def __bool__(self) -> bool:
        return not self.errors

    def __str__(self) -> str:
        found = [f"error: {error}" for error in self.errors] + [f"warning: {warning}" for warning in self.warnings]
        return "\n".join(found) or "valid"


class Field(TypedDict):
    name: str
    type: str
    nullable: bool
    id: int | None
    meaning: NotRequired[str]
    """What its writer meant beyond the type, such as "duration in us"."""


class Leaf(TypedDict):
    """A primitive column, as it is stored."""

    column: str
    type: str
    physical: str
    max_definition_level: int
    max_repetition_level: int


class SortKey(TypedDict):
    column: str | None
    descending: bool
    nulls_first: bool


class RowGroup(TypedDict):
    first_row: int
    rows: int
    sorted_by: list[SortKey]


class Chunk(TypedDict):
    """The part of one leaf that lies in one row group."""

    row_group: int
    column: str
    codec: str
    encodings: list[str]
    values: int
    offset: int
    stored: int
    uncompressed: int
    bloom_filter: bool
    page_index: bool


class Statistics(TypedDict):
    """None is what the writer left out. `distrusted` says why the bounds prove nothing, if they do not."""

    row_group: int
    column: str
    min: Any
    max: Any
    nulls: int | None
    nans: int | None
    distinct: int | None
    distrusted: str | None


class Page(Statistics):
    """A data page. Its rows count from the start of the row group."""

    first_row: int
    rows: int
    offset: int
    stored: int


class Plan(TypedDict):
    """What a read would look at and fetch. `skipped` gives what ruled each row group out."""

    row_groups: list[int]
    skipped: dict[int, str | None]
    rows: int
    byte_ranges: list[tuple[int, int]]


class Origin(TypedDict):
    """The rows that a batch has from one file, counted from `first_byte`."""

    file: str
    rows: range | list[int]
    first_byte: int


@dataclass(frozen=True)
class Part:
    """One file of a folder that was written."""

    name: str
    rows: int
    size: int
