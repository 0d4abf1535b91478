"""An order-sensitive digest of each column, which `worker/digest.rs` computes too.

A column is a tree of nodes: itself, the items of a list, the fields of a struct. Each node has two CRC-32s. The first
covers a 32-bit integer per slot: -1 for null, the length of a list or string, otherwise 0. The second covers the values
that are not null: integers, booleans, dates and timestamps as 64-bit integers, floats as doubles, decimals unscaled in
128 bits, and strings as their bytes. A node's digest is the sum of these and of its children's, times 1, 3, 5 and
so on.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

Digest = list[int]


def one_layout(kind: pa.DataType) -> pa.DataType:
    """Each engine has its own layout for strings and lists."""
    if types.is_dictionary(kind):
        return one_layout(kind.value_type)
    if types.is_struct(kind):
        return pa.struct([field.with_type(one_layout(field.type)) for field in kind])
    if types.is_nested(kind):
        return pa.large_list(one_layout(kind.value_type))
    return pa.large_binary() if kind in (pa.string(), pa.large_string(), pa.string_view()) else kind


class Node:
    def __init__(self) -> None:
        self.shape = self.values = 0
        self.children: defaultdict[int, Node] = defaultdict(Node)

    def add(self, array: pa.Array) -> None:
        missing = array.is_null().to_numpy(zero_copy_only=False)
        present = array.drop_null() if array.null_count else array
        shape = -missing.astype(np.int32)
        if len(present):
            shape[~missing] = self.add_present(present)
        self.shape = zlib.crc32(shape.data, self.shape)

    def add_present(self, array: pa.Array) -> Any:
        """Adds values that are not null, and returns their lengths."""
        kind = array.type
        lengths: Any = 0
        if types.is_struct(kind):
            for index, field in enumerate(array.flatten()):
                self.children[index].add(field)
            return 0
        if types.is_large_list(kind):
            self.children[0].add(array.flatten())
            return pc.list_value_length(array).to_numpy()
        if types.is_large_binary(kind):
            offsets = np.frombuffer(array.buffers()[1], np.int64, len(array) + 1, 8 * array.offset)
            values, lengths = array.buffers()[2][offsets[0] : offsets[-1]], np.diff(offsets)
        elif types.is_decimal(kind):
            wide = array.cast(pa.decimal128(kind.precision, kind.scale))
            values = wide.buffers()[1].slice(16 * wide.offset, 16 * len(wide))
        else:
            plain = array.view(f"int{kind.bit_width}") if types.is_temporal(kind) else array
            values = plain.cast(pa.float64() if types.is_floating(kind) else pa.int64()).to_numpy()
        self.values = zlib.crc32(values, self.values)
        return lengths

    def finish(self) -> int:
        parts = [self.shape, self.values, *(child.finish() for child in self.children.values())]
        return sum(part * (2 * index + 1) for index, part in enumerate(parts)) % 2**32


def digest(parts: Iterable[Any]) -> Digest:
    """The digest of a table given in parts, each of which `pyarrow.table` accepts. It is empty if there are no rows."""
    columns: defaultdict[int, Node] = defaultdict(Node)
    for part in parts:
        for batch in pa.table(part).to_batches():
            for index, array in enumerate(batch.columns if len(batch) else []):
                if types.is_dictionary(array.type):
                    array = array.dictionary.cast(one_layout(array.type)).take(array.indices)
                columns[index].add(array.cast(one_layout(array.type)))
    return [column.finish() for column in columns.values()]
