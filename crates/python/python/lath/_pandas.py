"""Makes the frame that `pandas.read_parquet` would.

pandas builds its frames with pyarrow, which so decides the index, the labels and the dtypes. Only the columns at which
it is slow are filled here: categoricals, and those of Python objects.
"""

import contextlib
import json
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy
import pandas
import pyarrow

if TYPE_CHECKING:
    from lath._lath import Table

# Importing this tells pyarrow about pandas' periods and intervals.
with contextlib.suppress(ImportError):
    import_module("pandas.core.arrays.arrow.extension_types")

# With fewer rows, putting a frame together from parts takes longer than it saves.
FEWEST_ROWS = 4096


def to_pandas(table: "Table") -> Any:
    arrow = pyarrow.table(table)
    frame = from_parts(table, arrow) if len(table) >= FEWEST_ROWS else None
    if frame is None:
        frame = arrow.to_pandas()
    if attrs := (arrow.schema.metadata or {}).get(b"PANDAS_ATTRS"):
        frame.attrs = json.loads(attrs)
    return frame


def is_slow(kind: Any) -> bool:
    types = pyarrow.types
    return any(test(kind) for test in (types.is_dictionary, types.is_decimal, types.is_date32, types.is_nested))


def from_parts(table: "Table", arrow: Any) -> Any:
    """The frame, or None if pyarrow may as well make all of it."""
    if not any(map(is_slow, arrow.schema.types)) or len(set(arrow.column_names)) < arrow.num_columns:
        return None
    index = (arrow.schema.pandas_metadata or {}).get("index_columns", [])
    names = [name for name in arrow.column_names if name not in index]
    empty = arrow.slice(0, 0).to_pandas()
    if len(names) != len(empty.columns):
        return None

    objects, categoricals = {}, {}
    for name, dtype in zip(names, empty.dtypes):
        if isinstance(dtype, pandas.CategoricalDtype):
            if (values := categorical(arrow[name], dtype)) is not None:
                categoricals[name] = values
        elif dtype == "object" and is_slow(arrow[name].type) and (values := table[name]._objects()) is not None:
            objects[name] = values
    if not objects and not categoricals:
        return None

    rest = arrow.drop_columns([*objects, *categoricals]).to_pandas()
    labels, rest.index = rest.index, pandas.RangeIndex(len(table))
    rest.columns = [name for name in names if name not in objects and name not in categoricals]
    parts = [rest, pandas.DataFrame(categoricals, index=rest.index, copy=False)]
    if objects:
        # pandas warns of a frame that lies in many blocks.
        block = numpy.stack(list(objects.values()))
        parts.append(pandas.DataFrame(block.T, columns=list(objects), dtype=object, copy=False))
    frame = pandas.concat(parts, axis=1)[names]
    frame.index, frame.columns = labels, empty.columns
    return frame


def categorical(column: Any, dtype: Any) -> Any:
    """The column's codes as they are, or None unless all its batches have the categories of `dtype`."""
    if not pyarrow.types.is_dictionary(column.type):
        return None
    first = column.chunk(0).dictionary
    shared = {
        tuple(None if buffer is None else buffer.address for buffer in chunk.dictionary.buffers()): chunk
        for chunk in column.chunks
    }
    if len(first) != len(dtype.categories) or not all(chunk.dictionary.equals(first) for chunk in shared.values()):
        return None
    if any(len(chunk.dictionary) != len(first) for chunk in column.chunks):
        return None
    codes, start = numpy.empty(len(column), pandas.Categorical([], dtype=dtype).codes.dtype), 0
    for chunk in column.chunks:
        part, indices = codes[start : start + len(chunk)], chunk.indices
        if indices.null_count:
            indices = indices.cast(pyarrow.from_numpy_dtype(codes.dtype)).fill_null(-1)
        part[:] = indices.to_numpy()
        start += len(chunk)
    return pandas.Categorical.from_codes(codes, dtype=dtype, validate=False)
