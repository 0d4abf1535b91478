"""pandas sees its own dtypes, index, column names and attrs after every operation."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from interop.meaning import refusals
from interop.meaning.makers import PANDAS
from interop.meaning.matrix import (
    OPERATIONS,
    READS,
    Operation,
    Read,
    Sample,
    append_frame_to_folder,
    append_to_folder,
    check,
)

UNITS = ["s", "ms", "us", "ns"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
WORDS = ["hi", None, "lo", "naïve"]
GRADES = ["hi", None, "mid", "lo"]
MOMENTS = [datetime(2024, 3, 31, 12), None, datetime(1969, 12, 31, 23, 59, 59), datetime(2024, 11, 3, 12)]
SPANS = [timedelta(seconds=1), None, timedelta(days=-400), timedelta(0)]
DAYS = [date(2024, 2, 29), None, date(1, 1, 1), date(9999, 12, 31)]
PRICES = [Decimal("1.50"), None, Decimal("-9.99"), Decimal("0.00")]


def frame(columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({"id": np.arange(4, dtype="int32"), "spare": pd.array([1, None, 3, 4], "Int8")} | columns)


def extremes(dtype: str, second: int | None) -> list[int | None]:
    return [int(np.iinfo(dtype).max), second, int(np.iinfo(dtype).min), 1]


def backed(values: list[Any], kind: pa.DataType) -> Any:
    return pd.array(values, pd.ArrowDtype(kind))


def moments(unit: str, zone: str | None = None) -> pd.Series:
    return pd.Series(MOMENTS, dtype=f"datetime64[{unit}]").dt.tz_localize(zone)


FAR = pd.Series([datetime(9999, 12, 30, 23, 59, 59, 999999), None, datetime(1500, 1, 2), MOMENTS[0]], dtype="M8[us]")
DTYPES: dict[str, dict[str, Any]] = {
    "numpy": {name: np.array(extremes(name, 0), name) for name in INTEGERS}
    | {f"float{bits}": np.array([1.5, np.nan, -np.inf, 0], f"float{bits}") for bits in (16, 32, 64)}
    | {"bool": [True, False, False, True]},
    "nullable": {name: pd.array(extremes(name, None), name.title().replace("Ui", "UI")) for name in INTEGERS}
    | {name: pd.array([1.5, None, -2.0, 0.0], name) for name in ("Float32", "Float64")}
    | {"boolean": pd.array([True, None, False, True], "boolean")},
    "text": {name: pd.array(WORDS, name) for name in ("str", "string[python]", "string[pyarrow]")},
    "objects": {
        "text": pd.Series(WORDS, dtype=object),
        "bytes": [b"\xff", None, b"", b"a"],
        "flag": [True, None, False, True],
        "date": DAYS,
        "time": [time(1, 2, 3, 4), None, time(0), time(23, 59)],
        "decimal": PRICES,
        "list": [[1, 2], None, [], [3]],
        "dict": [{"a": 1.5, "b": "x"}, None, {"a": 2.5, "b": None}, {"a": 0.0, "b": "y"}],
    },
    "nulls": {
        "none": [None] * 4,
        "nan": [np.nan] * 4,
        "nat": pd.Series([None] * 4, dtype="datetime64[us, Asia/Tokyo]"),
        "na": pd.array([None] * 4, "Int64"),
        "no_category": pd.Categorical([None] * 4, ["lo", "hi"], ordered=True),
    },
    # pandas cannot read its own files of Arrow-backed lists, structs and dictionaries.
    "arrow-backed": {
        "decimal": backed(PRICES, pa.decimal128(7, 2)),
        "int64": backed([2**53 + 1, None, -1, 0], pa.int64()),
        "float32": backed([1.5, None, -1, 0], pa.float32()),
        "bool": backed([True, None, False, True], pa.bool_()),
        "string": backed(WORDS, pa.string()),
        "large_string": backed(WORDS, pa.large_string()),
        "binary": backed(WORDS, pa.binary()),
        "date32": backed(DAYS, pa.date32()),
        "zoned": backed(MOMENTS, pa.timestamp("us", "Asia/Tokyo")),
        "duration": backed(SPANS, pa.duration("ms")),
        "time": backed([time(1, 2, 3, 4), None, time(0), time(23, 59)], pa.time64("us")),
    },
    "categories": {
        "unordered": pd.Categorical(GRADES, ["mid", "lo", "hi"]),
        "ordered": pd.Categorical(GRADES, ["lo", "mid", "hi"], ordered=True),
        "unused": pd.Categorical(GRADES, ["none", "lo", "mid", "hi", "top"], ordered=True),
        "many": pd.Categorical(["299", "0", None, "150"], [str(n) for n in reversed(range(300))]),
    },
    "categories-of-numbers": {
        "integers": pd.Categorical([3, 1, 2, 3], [3, 9, 2, 1], ordered=True),
        "floats": pd.Categorical([1.5, None, 2.5, 1.5]),
        "days": pd.Categorical(moments("us")),
    },
    "periods": {freq: moments("us").dt.to_period(freq) for freq in ("Y", "Q", "M", "D", "h")},
    "intervals": {
        "of_integers": pd.arrays.IntervalArray.from_breaks([0, 1, 2, 5, 9], closed="left"),
        "of_floats": pd.arrays.IntervalArray.from_tuples([(0.5, 1.0), None, (2.0, 3.0), (3.0, 4.0)], closed="both"),
        "of_days": pd.interval_range(pd.Timestamp("2024-01-01"), periods=4),
    },
    "durations": {unit: pd.Series(SPANS, dtype=f"timedelta64[{unit}]") for unit in UNITS},
    "datetimes": {unit: moments(unit) for unit in UNITS},
    "zones": {unit: moments(unit, "Asia/Tokyo") for unit in UNITS}
    | {"utc": moments("us", "UTC"), "summer": moments("us", "America/New_York"), "offset": moments("us", "+05:30")},
    "year-9999": {"naive": FAR, "zoned": FAR.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")},
}
# pandas stores these in the footer alone.
RANGES = {
    "offset": pd.RangeIndex(10, 14),
    "stepped": pd.RangeIndex(20, 0, -5),
    "named": pd.RangeIndex(100, 104, name="row"),
}
INDEXES = {
    "unnamed-integers": pd.Index([7, 3, 9, 3]),
    "named-text": pd.Index(["d", "a", "c", "b"], name="key"),
    "named-as-a-column": pd.Index([7, 3, 9, 3], name="big"),
    "datetimes": pd.DatetimeIndex(moments("us", "Asia/Tokyo"), name="when"),
    "durations": pd.TimedeltaIndex(SPANS, name="after"),
    "periods": pd.period_range("2024-01", periods=4, freq="M", name="month"),
    "intervals": pd.interval_range(0, 4, name="bin"),
    "categories": pd.CategoricalIndex(["hi", "lo", "mid", "lo"], ["lo", "mid", "hi"], ordered=True, name="grade"),
    "multi": pd.MultiIndex.from_arrays([["a", "a", "b", "b"], [1, 2, 1, 2]], names=["key", None]),
}
COLUMN_NAMES = {
    "integers": pd.Index([10, 20, 30]),
    "named": pd.Index(["a", "b", "c"], name="field"),
    "datetimes": pd.DatetimeIndex(["2024-01-01", "2024-01-02", "2024-01-03"]),
    "multi": pd.MultiIndex.from_tuples([("a", "x"), ("a", "y"), ("b", "x")], names=["upper", "lower"]),
}


def small() -> pd.DataFrame:
    return frame({"big": pd.array([2**53 + 1, None, 3, 4], "Int64")})


def with_attrs() -> pd.DataFrame:
    data = small()
    data.attrs = {"source": "gauge 7", "scale": [1, 2.5]}
    return data


FRAMES = (
    {name: frame(columns) for name, columns in DTYPES.items()}
    | {f"index-{name}": small().set_axis(index) for name, index in INDEXES.items()}
    | {f"names-{name}": small().set_axis(names, axis="columns") for name, names in COLUMN_NAMES.items()}
    | {"attrs": with_attrs()}
)


RANGED = {f"range-{name}": small().set_axis(index) for name, index in RANGES.items()}
FOLDER_APPENDS: list[Operation] = [append_to_folder, append_frame_to_folder]


@pytest.fixture(scope="module")
def samples(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Sample]:
    return {name: Sample(PANDAS, data, tmp_path_factory.mktemp("pandas")) for name, data in (FRAMES | RANGED).items()}


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize("name", FRAMES | RANGED)
def test_a_read_gives_pandas_its_own_frame(samples: dict[str, Sample], name: str, read: Read) -> None:
    table, variant = read(samples[name])
    PANDAS.assert_same(table.to_pandas(), samples[name].expected(variant))
    PANDAS.assert_same(pa.table(table).to_pandas(), samples[name].expected(variant))


@pytest.mark.parametrize(
    ("name", "operation"),
    [*product(FRAMES, OPERATIONS), *product(RANGED, (each for each in OPERATIONS if each not in FOLDER_APPENDS))],
)
def test_pandas_reads_its_own_frame(
    samples: dict[str, Sample], name: str, operation: Operation, tmp_path: Path
) -> None:
    check(samples[name], operation, tmp_path)


@pytest.mark.parametrize("combine", refusals.FOLDER_APPENDS)
@pytest.mark.parametrize("name", RANGED)
def test_a_folder_with_a_range_index_cannot_grow(
    samples: dict[str, Sample], name: str, combine: refusals.Combine, out: Path
) -> None:
    """pandas takes the range from the first part, which an append leaves as it is, and drops one that is too short."""
    refusals.assert_refused(combine, samples[name].file("first"), samples[name].file("second"), out, "RangeIndex")
