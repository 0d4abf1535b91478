"""Polars sees its own types after every operation."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import polars as pl
import pytest

from interop.meaning.makers import POLARS
from interop.meaning.matrix import OPERATIONS, READS, Operation, Read, Sample, check

UNITS: list[Literal["ms", "us", "ns"]] = ["ms", "us", "ns"]
GRADE = pl.Enum(["none", "lo", "mid", "hi", "a;b 3;é"])
GRADES = ["hi", None, "mid", "lo"]
MOMENTS = [datetime(2024, 3, 31, 12), None, datetime(1969, 12, 31, 23, 59, 59), datetime(2024, 11, 3, 12)]
SPANS = [timedelta(seconds=1), None, timedelta(days=-400), timedelta(0)]


def series(values: list[Any], dtype: Any) -> pl.Series:
    return pl.Series(values, dtype=dtype)


def signed(bits: int) -> pl.Series:
    return series([2 ** (bits - 1) - 1, None, -(2 ** (bits - 1)), 0], getattr(pl, f"Int{bits}"))


def unsigned(bits: int) -> pl.Series:
    return series([2**bits - 1, None, 1, 0], getattr(pl, f"UInt{bits}"))


def in_lists(values: list[Any]) -> list[Any]:
    return [values[:2], None, [], values[2:]]


TYPES: dict[str, dict[str, pl.Series]] = {
    "plain": {f"i{bits}": signed(bits) for bits in (8, 16, 32, 64)}
    | {f"u{bits}": unsigned(bits) for bits in (8, 16, 32, 64)}
    | {f"f{bits}": series([1.5, None, float("nan"), -2.0], getattr(pl, f"Float{bits}")) for bits in (16, 32, 64)}
    | {
        "bool": series([True, None, False, True], pl.Boolean),
        "text": series(["", None, "thirteen bytes", "日本語"], pl.String),
        "binary": series([b"\xff", None, b"", b"thirteen bytes"], pl.Binary),
        "decimal_9": series([Decimal("1.50"), None, Decimal("-9.99"), Decimal(0)], pl.Decimal(9, 2)),
        "decimal_38": series([Decimal(10**27), None, Decimal("-9.99"), Decimal(0)], pl.Decimal(38, 10)),
    },
    "128-bits": {
        "i128": signed(128),
        "u128": unsigned(128),
        "list": series(in_lists([2**100] * 4), pl.List(pl.Int128)),
    },
    "temporal": {f"naive_{unit}": series(MOMENTS, pl.Datetime(unit)) for unit in UNITS}
    | {f"tokyo_{unit}": series(MOMENTS, pl.Datetime(unit, "Asia/Tokyo")) for unit in UNITS}
    | {f"duration_{unit}": series(SPANS, pl.Duration(unit)) for unit in UNITS}
    | {
        "utc": series(MOMENTS, pl.Datetime("us", "UTC")),
        "date": series([date(1, 1, 1), None, date(9999, 12, 31), date(1970, 1, 1)], pl.Date),
        "time": series([time(1, 2, 3, 4), None, time(0), time(23, 59)], pl.Time),
    },
    "enum": {"grade": series(GRADES, GRADE), "many": series(["299", "0", None, "7"], pl.Enum(map(str, range(300))))},
    "categorical": {
        "global": series(GRADES, pl.Categorical),
        "named": series(GRADES, pl.Categorical(pl.Categories("grades", "school", pl.UInt8))),
    },
    "array": {
        "vector": series([[1.0, 2.0], [3.0, None], [5.0, 6.0], [7.0, 8.0]], pl.Array(pl.Float32, 2)),
        "with_null": series([[1, 2], None, None, [3, 4]], pl.Array(pl.Int16, 2)),
        "matrix": series([[[1, 2, 3], [4, 5, 6]]] * 4, pl.Array(pl.Int8, (2, 3))),
    },
    "null": {"null": series([None] * 4, pl.Null), "list": series(in_lists([None] * 4), pl.List(pl.Null))},
    "map": {
        "counts": series([{"b": 1, "a": None}, None, {}, {"c": 3}], pl.Map(pl.String, pl.Int64)),
        "spans": series([{1: SPANS[0]}, None, {}, {2: SPANS[2]}], pl.Map(pl.Int32, pl.Duration("ms"))),
    },
    "extension": {
        "metres": series([1.5, None, 2.5, 0.0], pl.Float64).ext.to(pl.Extension("example.length", pl.Float64, "m")),
        "tag": series(GRADES, pl.String).ext.to(pl.Extension("example.tag", pl.String)),
    },
    "nested": {
        "lists": series(in_lists([[1], None, [], [2, 3]]), pl.List(pl.List(pl.Int32))),
        "spans": series(in_lists(SPANS), pl.List(pl.Duration("ms"))),
        "vectors": series(in_lists([[1, 2]] * 4), pl.List(pl.Array(pl.UInt8, 2))),
        "event": series(
            [{"at": at, "took": took} for at, took in zip(MOMENTS, SPANS)],
            pl.Struct({"at": pl.Datetime("ms", "Asia/Tokyo"), "took": pl.Duration("us")}),
        ),
    },
    "nested-categories": {
        "enums": series(in_lists(GRADES), pl.List(GRADE)),
        "categoricals": series(in_lists(GRADES), pl.List(pl.Categorical)),
        "pairs": series([["hi", "lo"]] * 4, pl.Array(GRADE, 2)),
        "struct": series([{"grade": grade} for grade in GRADES], pl.Struct({"grade": GRADE})),
    },
}


@pytest.fixture(scope="module", params=TYPES)
def sample(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Sample:
    columns = {"id": series([0, 1, 2, 3], pl.Int32), "spare": series(GRADES, GRADE)} | TYPES[request.param]
    return Sample(POLARS, pl.DataFrame(columns), tmp_path_factory.mktemp("polars"))


@pytest.mark.parametrize("read", READS)
def test_a_read_gives_polars_its_own_frame(sample: Sample, read: Read) -> None:
    table, variant = read(sample)
    POLARS.assert_same(table.to_polars(), sample.expected(variant))


@pytest.mark.parametrize("operation", OPERATIONS)
def test_polars_reads_its_own_frame(sample: Sample, operation: Operation, tmp_path: Path) -> None:
    check(sample, operation, tmp_path)
