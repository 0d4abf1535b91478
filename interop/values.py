"""Turns Arrow data into plain values and exact text, so that any two readers can be compared.

Dates become days, and times and timestamps nanoseconds, whatever their unit. A struct is a dict, and a map is a list
of (key, value) tuples. tests/support/text.rs writes the same text from `lath::Value`.
"""

import re
from decimal import Decimal
from itertools import pairwise
from typing import Any

import pyarrow as pa

NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def plain(array: pa.Array | pa.ChunkedArray) -> list[Any]:
    """The values of a column, one per row."""
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in plain(chunk)]
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return plain(array.storage)
    if pa.types.is_dictionary(kind):
        return plain(array.dictionary_decode())
    if pa.types.is_nested(kind):
        return [value if valid else None for value, valid in zip(nested(array), array.is_valid().to_pylist())]
    if pa.types.is_interval(kind):
        return [value and list(value) for value in array.to_pylist()]
    if pa.types.is_temporal(kind):
        scale = NANOS[kind.unit] if pa.types.is_time(kind) or pa.types.is_timestamp(kind) else 1
        counts = array.view(pa.int32() if kind.bit_width == 32 else pa.int64()).to_pylist()
        return [None if count is None else count * scale for count in counts]
    return list(array.to_pylist())


def nested(array: pa.Array) -> list[Any]:
    """The values of a struct, list or map column, with something arbitrary in place of a null."""
    kind = array.type
    if pa.types.is_struct(kind):
        return [dict(zip(kind.names, row)) for row in zip(*map(plain, array.flatten()))]
    if pa.types.is_fixed_size_list(kind):
        return nested(array.cast(pa.list_(kind.value_field)))
    items = list(zip(*map(plain, array.values.flatten()))) if pa.types.is_map(kind) else plain(array.values)
    return [items[start:end] for start, end in pairwise(array.offsets.to_pylist())] if len(array) else []


def text(value: Any) -> str:
    """A plain value on one line. Unlike `==`, this tells -0.0 from 0.0 and 1 from 1.0, and NaN equals NaN."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case float():
            # Python and Rust may differ in the last of 16 or 17 shortest digits, but they round alike.
            digits = repr(value) if float(f"{value:.14e}") == value else f"{value:.16e}"
            return re.sub(r"e\+?(-?)0?", r"e\1", digits).replace("nan", "NaN")
        case Decimal():
            return f"{value:f}"
        case str():
            return '"' + "".join(f"\\{ord(c):02x}" if c < " " or c in '"\\' else c for c in value) + '"'
        case bytes():
            return "x" + value.hex()
        case list():
            return "[" + ", ".join(map(text, value)) + "]"
        case tuple():
            return " => ".join(map(text, value))
        case dict():
            return "{" + ", ".join(f"{name}: {text(field)}" for name, field in value.items()) + "}"
        case int():
            return str(value)
    raise TypeError(f"not a plain value: {value!r}")


def columns(table: pa.Table) -> dict[str, list[Any]]:
    """Each column's plain values, by name."""
    return {name: plain(column) for name, column in zip(table.column_names, table.columns)}


def assert_same(actual: dict[str, list[Any]], expected: dict[str, list[Any]]) -> None:
    """Fails at the first cell that differs, naming its column and row."""
    assert list(actual) == list(expected), f"columns {list(actual)}, expected {list(expected)}"
    for name, wanted in expected.items():
        found = actual[name]
        assert len(found) == len(wanted), f"{name} has {len(found)} rows, expected {len(wanted)}"
        if repr(found) != repr(wanted):
            for row, (left, right) in enumerate(zip(map(text, found), map(text, wanted))):
                assert left == right, f"{name}, row {row}: {left[:300]}, expected {right[:300]}"
