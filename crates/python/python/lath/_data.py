"""Python's side of converting values and frames. No package is imported here that the caller has not imported."""

import contextlib
import functools
import io
import json
import sys
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo


def _is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_of_pandas(column: object) -> bool:
    classes = [("pandas", "Series"), ("pandas", "Index"), ("pandas.api.extensions", "ExtensionArray")]
    return any(_is_instance(column, module, name) for module, name in classes)


def is_polars(data: object) -> bool:
    return _is_instance(data, "polars", "DataFrame") or _is_instance(data, "polars", "Series")


def from_frame(data: Any, for_folder: bool) -> Any:
    """A frame as Arrow data with all that its own `to_parquet` would record. Anything else stays as it is."""
    if _is_instance(data, "polars", "LazyFrame"):
        return data.collect()
    if _is_instance(data, "datasets", "Dataset"):
        return data.with_format("arrow")[:]
    if isinstance(data, Mapping) and any(map(_is_of_pandas, data.values())):
        return _with_dtypes(data)
    if not _is_instance(data, "pandas", "DataFrame"):
        return data
    # A range describes one run of rows, and a folder can grow.
    is_named_range = _is_instance(data.index, "pandas", "RangeIndex") and data.index.name is not None
    index = True if for_folder and is_named_range else None
    if _is_instance(data, "geopandas", "GeoDataFrame"):
        from lath._lath import File

        # geopandas makes its metadata for no other public method.
        data.to_parquet(file := io.BytesIO(), index=index, compression=None)
        return File(file.getvalue()).batches()
    import pyarrow

    table = pyarrow.Table.from_pandas(data, preserve_index=index)
    if not data.attrs:
        return table
    return table.replace_schema_metadata({**table.schema.metadata, "PANDAS_ATTRS": json.dumps(data.attrs)})


def _with_dtypes(columns: Mapping[str, Any]) -> Any:
    """Columns of which some are pandas', as Arrow data. Only a frame records a dtype such as Int64, or a CRS."""
    import pandas
    import pyarrow

    from lath._lath import table_of

    if len(set(map(str, columns))) < len(columns):
        raise TypeError("two columns have the same name as text")
    columns = {str(name): column for name, column in columns.items()}
    own = {name: pandas.Series(column).array for name, column in columns.items() if _is_of_pandas(column)}
    frame = pandas.DataFrame(own)
    if geometries := list(frame.select_dtypes("geometry").columns) if "geopandas" in sys.modules else []:
        frame = sys.modules["geopandas"].GeoDataFrame(frame, geometry=geometries[0])
    described = pyarrow.table(from_frame(frame, for_folder=False))
    rest = pyarrow.table(table_of({name: column for name, column in columns.items() if name not in own}))
    sources = {name: described if name in own else rest for name in columns}
    fields = [source.field(name) for name, source in sources.items()]
    metadata = {**(rest.schema.metadata or {}), **described.schema.metadata}
    return pyarrow.table([source[name] for name, source in sources.items()], schema=pyarrow.schema(fields, metadata))


def values_of(column: Any) -> list[Any]:
    """The values of a column that is neither Arrow data nor an array of numbers."""
    if isinstance(column, str | bytes | Mapping) or not hasattr(column, "__iter__"):
        raise TypeError(f"a column is a sequence of values, not {type(column).__name__}")
    return column if isinstance(column, list) else list(column)


def plain(value: Any) -> Any:
    """Python's own value for one of NumPy's or pandas', or for any other mapping."""
    if isinstance(value, Mapping):
        return dict(value)
    if _is_instance(value, "numpy", "datetime64") or _is_instance(value, "numpy", "timedelta64"):
        if value != value:
            return None
        # NumPy gives an integer for what Python's own types cannot hold.
        if not isinstance(item := value.item(), int):
            return item
        if not isinstance(item := (micros := value.astype(f"{value.dtype.kind}8[us]")).item(), int) and micros == value:
            return item
        raise TypeError(f"{value!r} is too fine or too far for a Python value; give the column as one array")
    if _is_instance(value, "numpy.ma.core", "MaskedConstant") or _is_instance(value, "pandas.api.typing", "NAType"):
        return None
    if _is_instance(value, "numpy", "ndarray"):
        return list(value) if value.ndim > 1 or value.dtype.kind in "mM" else value.tolist()
    if _is_instance(value, "numpy", "generic") and not isinstance(item := value.item(), type(value)):
        return item
    raise TypeError(f"lath has no type for a value of {type(value).__name__}")


def zone_of(moment: datetime) -> str:
    """Arrow's name for the zone of an aware time."""
    if name := getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None):
        return str(name)
    minutes, rest = divmod(moment.utcoffset() or timedelta(), timedelta(minutes=1))
    if minutes == 0 or rest:
        return "UTC"
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


@functools.lru_cache(maxsize=256)
def _zone(name: str) -> tzinfo:
    """The zone that Arrow calls so, or UTC if this machine does not know it."""
    with contextlib.suppress(ValueError, KeyError, OSError):
        return (datetime.strptime(name, "%z").tzinfo or UTC) if name[0] in "+-" else ZoneInfo(name)
    return UTC


def in_zone(moment: datetime | str, zone: str) -> datetime | str:
    """The same instant on the clock of a zone, if Python can hold it there."""
    with contextlib.suppress(OverflowError):
        return moment if isinstance(moment, str) else moment.astimezone(_zone(zone))
    return moment
