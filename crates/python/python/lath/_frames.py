"""Gives a table to Polars and NumPy. Each is imported only when it is asked for."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lath._lath import Column, Table


def to_polars(table: "Table") -> Any:
    import polars

    return polars.DataFrame(table._for_polars())


def to_numpy(column: "Column") -> Any:
    import numpy

    batches = column._memory()
    arrays = [numpy.asarray(values) for values, _ in batches or ()]
    if not batches or len({(array.shape[1:], array.dtype) for array in arrays}) > 1:
        return numpy.fromiter(column.to_pylist(), dtype=object, count=len(column))
    if all(nulls is None for _, nulls in batches):
        return arrays[0] if len(arrays) == 1 else numpy.concatenate(arrays)
    masks = [numpy.zeros(a.shape, bool) if n is None else numpy.asarray(n) for a, (_, n) in zip(arrays, batches)]
    values, mask = numpy.concatenate(arrays), numpy.concatenate(masks)
    # An integer or boolean has no value to stand for a null, and a float could not hold every integer.
    if values.dtype.kind in "iub":
        return numpy.ma.MaskedArray(values, mask)
    values[mask] = numpy.nan if values.dtype.kind == "f" else "NaT"
    return values


def to_array(column: "Column", dtype: Any, copy: bool | None) -> Any:
    """What `numpy.asarray` gives. It would drop a mask, so nulls in integers come as `None`."""
    import numpy

    values = to_numpy(column)
    if isinstance(values, numpy.ma.MaskedArray):
        values = numpy.where(values.mask, numpy.array(None), values.data.astype(object))
    if copy is False and values.flags.owndata:
        raise ValueError("this column cannot be an array without a copy")
    return numpy.array(values, dtype=dtype, copy=True) if copy else numpy.asarray(values, dtype=dtype)
