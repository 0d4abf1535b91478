"""The keyword arguments that several functions share. None always stands for the default."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypedDict

from lath._records import Error

if TYPE_CHECKING:
    from lath._lath import Expr


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> tuple[object, object]: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | bytes | bytearray | memoryview | IO[bytes]
Data: TypeAlias = ArrowStream | ArrowArray | Mapping[str, Any] | Iterable[ArrowStream | ArrowArray | Mapping[str, Any]]
"""A frame or Arrow data, an iterable of those, a dictionary of columns, or a list of rows."""
Size: TypeAlias = int | str
"""A number of bytes, or text such as "128MB"."""
Names: TypeAlias = str | Iterable[str]
Types: TypeAlias = Mapping[str, str | ArrowSchema]
"""Types by column, as text such as "list<int64>" or as Arrow types."""


class Limits(TypedDict, total=False):
    """Bounds on what a file may make lath allocate."""

    footer_size: Size
    page_size: Size
    depth: int
    decoded_bytes: Size
    """The most that a batch or a table may fill. Default: 4 GiB or 1,000 times the input's size, if that is more."""


class Storage(TypedDict, total=False):
    storage_options: Mapping[str, object] | None
    """For a URL: the region, endpoint, keys and so on. Default: those of the environment."""


class Open(Storage, total=False):
    limits: Limits | None
    verify_checksums: bool | None


class Rows(TypedDict, total=False):
    columns: Names | None
    """The columns to read, in order. "a.b" is a field of a struct."""
    filter: "str | Expr | None"
    """Such as "fare > 50 and city in ('Oslo', 'Lima')", or `lath.col("fare") > 50`."""
    threads: int | None
    """Default: one for each core."""
    dictionary: Names | None
    """Columns to give as dictionaries, which pandas and Polars take as categories."""
    stored_types: bool | None
    """Gives the types that Parquet stores, without the zones, durations and dictionaries that the writer had."""
    strings: Literal["offsets", "large", "views"] | None
    """Default: as the file's writer had them, or else "offsets"."""
    int96_unit: Literal["ns", "us", "ms"] | None


class Batching(TypedDict, total=False):
    batch_rows: int | None
    """Default: 65,536."""
    batch_bytes: Size | None
    """Default: 8 MiB."""


class Select(Rows, Batching, total=False):
    row_groups: Sequence[int] | None
    rows: range | None
    """The rows to read, counted from the start of the file and before the filter."""
    text_as_binary: bool | None


class Scan(Select, total=False):
    schema: ArrowSchema | None
    """The exact Arrow types to give the selected columns. A value that would change is an error."""


class Read(Open, Scan, total=False):
    pass


class Parquet(TypedDict, total=False):
    codec: Literal["none", "snappy", "zstd", "gzip", "lz4", "brotli"] | None
    level: int | None
    compact: bool | None
    """Gives each chunk the smallest of the modern encodings, which older readers lack."""
    dictionary: bool | None
    statistics: bool | None
    page_index: bool | None
    checksums: bool | None
    v2_pages: bool | None
    row_group_rows: int | None
    row_group_bytes: Size | None
    page_rows: int | None
    page_bytes: Size | None
    column_codecs: Mapping[str, str] | None
    column_encodings: Mapping[str, str] | None
    bloom_filters: Names | None
    bloom_filter_rate: float | None
    sorted_by: Names | None
    """Records and checks an order, such as ["city", "fare desc nulls first"]. It does not sort."""
    metadata: Mapping[str, str | bytes] | Mapping[bytes, str | bytes] | None
    threads: int | None


class Write(Parquet, Storage, total=False):
    schema: ArrowSchema | Types | None
    """The file's columns, to which the data is cast. Default: those of the first data."""
    append: bool | None


class Find(TypedDict, total=False):
    format: Literal["parquet", "jsonl"] | None
    extensions: Names | None
    recursive: bool | None
    allow_empty: bool | None
    ignore_table_log: bool | None


class Corpus(Find, Open, Rows, total=False):
    schema: ArrowSchema | Types | None
    """Exactly these columns: values are cast, absent columns are null, and all others are dropped."""
    schema_overrides: Types | None
    missing: Literal["fill_some", "fill_all", "fail"] | None
    hive: bool | None
    """Whether `key=value` folders become columns. Default: true."""
    file_column: str | None
    row_column: str | None
    limit: int | None
    strict: bool | None
    """Whether a JSON field of mixed types is an error, and not kept as JSON text."""
    max_zstd_window: Size | None
    on_bad_line: Callable[[Error], object] | None
    """If given, a bad line of JSON is left out, and its error passed here."""
    on_bad_file: Callable[[Error], object] | None
    """If given, a damaged file is left out, and its error passed here."""


class Dataset(Corpus, Batching, total=False):
    pass


class Interleaved(Corpus, total=False):
    max_batch_bytes: Size | None
    """Each batch holds as many whole samples as fit, and at least one. Default: all rows make one batch."""


class Either(Dataset, Interleaved, total=False):
    pass


class Folder(Parquet, Storage, total=False):
    format: Literal["parquet", "jsonl"] | None
    mode: Literal["create", "append", "resume", "overwrite"] | None
    """What to do about a folder that holds data. The default, "create", refuses it."""
    columns: Names | None
    schema: ArrowSchema | Types | None
    """The columns of every part, to which the data is cast. Default: those of each task's first data."""
    max_file_bytes: Size | None
    whole_batches: bool | None
    """Never divides a batch between parts, so that interleaved samples stay whole."""
    extension: str | None
    ascii: bool | None
    """In JSON Lines, escapes every character outside ASCII."""
    fingerprint: str | None
    """Something else that decides what is written, such as a pipeline's version. To resume, it must be the same."""
