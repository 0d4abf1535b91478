"""Joins and appends of columns that mean different things: united where no value changes, and otherwise refused."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lath
from interop import cli
from interop.meaning.makers import PANDAS, POLARS
from interop.meaning.refusals import APPENDS, FILE_APPENDS, JOINS, Combine, assert_refused, refused
from interop.peers import connect

SECOND = timedelta(seconds=1)


def files(folder: Path, *columns: Any) -> list[Path]:
    """A file for each column, named "reading" in all, and written by the program whose type the column has."""
    paths = [folder / f"{number}.parquet" for number in range(len(columns))]
    for path, column in zip(paths, columns):
        if isinstance(column, pl.Series):
            pl.DataFrame({"reading": column}).write_parquet(path)
        elif isinstance(column, pa.Array):
            pq.write_table(pa.table({"reading": column}), path)
        else:
            pd.DataFrame({"reading": column}).to_parquet(path)
    return paths


def combined(combine: Combine, out: Path, *columns: Any) -> Path:
    first, second = files(out.parent, *columns)
    combine(first, second, out)()
    return out


def spans(unit: str, *values: object) -> pd.Series:
    return pd.Series(values, dtype=f"timedelta64[{unit}]")


def ordered(*categories: str) -> pd.Categorical:
    """Each category once, from the last to the first, so that the order of appearance is the wrong one."""
    return pd.Categorical(categories[::-1], categories, ordered=True)


def enum(*categories: str) -> pl.Series:
    return pl.Series(categories[::-1], dtype=pl.Enum(categories))


def assert_pandas_reads(path: Path, column: Any) -> None:
    PANDAS.assert_same(pd.read_parquet(path), pd.DataFrame({"reading": column}))


def opaque(name: str) -> pa.Array:
    return pa.ExtensionArray.from_storage(pa.opaque(pa.int8(), name, "example"), pa.array([1], pa.int8()))


# Two columns, and the words that must describe them.
CONFLICTS: dict[str, tuple[Any, Any, list[str]]] = {
    "zones": (
        pa.array([0], pa.timestamp("us", "Asia/Tokyo")),
        pa.array([0], pa.timestamp("us", "Europe/Oslo")),
        ["Asia/Tokyo", "Europe/Oslo"],
    ),
    "extension-types": (pa.array([1], pa.bool8()), opaque("level"), ["arrow.bool8", "arrow.opaque"]),
    "extension-parameters": (opaque("level"), opaque("floor"), ["level", "floor"]),
    "periods": (pd.period_range("2024", periods=1, freq="M"), pd.period_range("2024", periods=1, freq="D"), ["M", "D"]),
    "category-orders": (ordered("lo", "hi"), ordered("hi", "lo"), ["lo", "hi"]),
    "enum-orders": (enum("lo", "hi"), enum("hi", "lo"), ["lo", "hi"]),
    "duration-and-integer": (spans("us", SECOND), pd.Series([1]), ["duration", "int64"]),
    "integer-and-duration": (pd.Series([1]), spans("us", SECOND), ["duration", "int64"]),
    "nested-zones": (
        pa.array([[0]], pa.list_(pa.timestamp("us", "Asia/Tokyo"))),
        pa.array([[0]], pa.list_(pa.timestamp("us", "Europe/Oslo"))),
        ["Asia/Tokyo", "Europe/Oslo"],
    ),
}


@pytest.mark.parametrize("combine", JOINS + APPENDS)
@pytest.mark.parametrize("conflict", CONFLICTS)
def test_two_meanings_are_refused(conflict: str, combine: Combine, tmp_path: Path, out: Path) -> None:
    *columns, meanings = CONFLICTS[conflict]
    first, second = files(tmp_path, *columns)
    assert_refused(combine, first, second, out, "reading", *meanings)


@pytest.mark.parametrize("combine", JOINS)
@pytest.mark.parametrize(("dtype", "meaning"), [("category", "(?<!ordered )dictionary|unordered"), ("str", "string")])
def test_ordered_categories_are_not_joined_with_text_that_has_no_order(
    dtype: str, meaning: str, combine: Combine, tmp_path: Path, out: Path
) -> None:
    first, second = files(tmp_path, ordered("lo", "hi"), pd.Series(["lo", "hi"], dtype=dtype))
    assert_refused(combine, first, second, out, "reading", "ordered", meaning)


@pytest.mark.parametrize("combine", APPENDS)
@pytest.mark.parametrize("dtype", ["category", "str"])
def test_appended_text_takes_the_targets_order(dtype: str, combine: Combine, out: Path) -> None:
    combined(combine, out, ordered("lo", "hi"), pd.Series(["hi", "lo"], dtype=dtype))
    assert_pandas_reads(out, pd.Categorical(["hi", "lo"] * 2, ["lo", "hi"], ordered=True))


@pytest.mark.parametrize("combine", APPENDS)
@pytest.mark.parametrize("dtype", ["category", "str"])
def test_text_with_no_place_in_the_order_is_not_appended(
    dtype: str, combine: Combine, tmp_path: Path, out: Path
) -> None:
    first, second = files(tmp_path, ordered("lo", "hi"), pd.Series(["mid"], dtype=dtype))
    assert_refused(combine, first, second, out, "reading", "lo", "hi", "mid")


def test_a_given_type_settles_ordered_categories_beside_text(tmp_path: Path, out: Path) -> None:
    inputs = files(tmp_path, ordered("lo", "hi"), pd.Series(["mid"]))
    cli.lath("convert", *inputs, out, "--type=reading=string")
    assert_pandas_reads(out, ["hi", "lo", "mid"])


@pytest.mark.parametrize("conflict", ["extension-types", "periods", "duration-and-integer"])
def test_a_given_integer_type_settles_a_conflict(conflict: str, tmp_path: Path, out: Path) -> None:
    inputs = files(tmp_path, *CONFLICTS[conflict][:2])
    cli.lath("convert", *inputs, out, "--type=reading=int64")
    with connect() as db:
        stored = [db.read_parquet(str(path)).fetchall()[0][0] for path in inputs]
    found = pd.read_parquet(out)["reading"]
    assert found.dtype in ("int64", "Int64")
    assert found.tolist() == stored


def test_a_schema_override_settles_two_zones(tmp_path: Path) -> None:
    inputs, lima = files(tmp_path, *CONFLICTS["zones"][:2]), pa.timestamp("us", "America/Lima")
    found = pa.table(lath.dataset(inputs, schema_overrides={"reading": lima}))
    assert found["reading"].combine_chunks() == pa.array([0, 0], lima)


def test_a_dataset_gives_durations_in_the_finest_unit(tmp_path: Path) -> None:
    inputs = files(tmp_path, spans("us", SECOND), spans("ns", SECOND), spans("s", SECOND))
    expected = pd.concat(map(pd.read_parquet, inputs), ignore_index=True)
    PANDAS.assert_same(lath.dataset(inputs).read().to_pandas(), expected)


@pytest.mark.parametrize("combine", JOINS)
def test_a_join_gives_durations_in_the_finest_unit(combine: Combine, out: Path) -> None:
    combined(combine, out, spans("us", SECOND), spans("ns", SECOND))
    assert_pandas_reads(out, spans("ns", SECOND, SECOND))


@pytest.mark.parametrize("combine", JOINS)
def test_a_duration_too_long_for_the_finest_unit_is_refused(combine: Combine, tmp_path: Path, out: Path) -> None:
    first, second = files(tmp_path, spans("s", timedelta(days=365_000)), spans("ns", SECOND))
    assert_refused(combine, first, second, out, "reading", "s|seconds", "ns|nanoseconds")


@pytest.mark.parametrize("combine", APPENDS)
@pytest.mark.parametrize(("target", "added"), [("us", "ns"), ("ns", "us")])
def test_an_appended_second_stays_one_second(target: str, added: str, combine: Combine, out: Path) -> None:
    combined(combine, out, spans(target, SECOND), spans(added, SECOND))
    assert_pandas_reads(out, spans(target, SECOND, SECOND))


@pytest.mark.parametrize("combine", APPENDS)
def test_an_appended_duration_is_never_rounded(combine: Combine, tmp_path: Path, out: Path) -> None:
    first, second = files(tmp_path, spans("us", SECOND), spans("ns", 1500))
    assert_refused(combine, first, second, out, "reading", "us|microseconds", "ns|nanoseconds")


def test_a_requested_duration_unit_converts_the_number(tmp_path: Path) -> None:
    whole, fraction = files(tmp_path, spans("ns", SECOND), spans("ns", 1500))
    schema = pa.schema({"reading": pa.duration("us")})
    assert pa.table(lath.read(whole, schema=schema)).equals(pq.read_table(whole).cast(schema))
    with refused(fraction, "reading", "us|microseconds", "ns|nanoseconds"):
        pa.table(lath.read(fraction, schema=schema))


@pytest.mark.parametrize("combine", JOINS + APPENDS)
def test_ordered_categories_grow_at_the_end(combine: Combine, out: Path) -> None:
    combined(combine, out, ordered("lo", "mid"), ordered("lo", "mid", "hi"))
    assert_pandas_reads(out, pd.Categorical(["mid", "lo", "hi", "mid", "lo"], ["lo", "mid", "hi"], ordered=True))


@pytest.mark.parametrize("combine", JOINS)
def test_a_join_puts_a_category_between_two_others(combine: Combine, out: Path) -> None:
    combined(combine, out, ordered("lo", "hi"), ordered("lo", "mid", "hi"))
    assert_pandas_reads(out, pd.Categorical(["hi", "lo", "hi", "mid", "lo"], ["lo", "mid", "hi"], ordered=True))


@pytest.mark.parametrize("combine", APPENDS)
def test_an_append_cannot_put_a_category_between_two_others(combine: Combine, tmp_path: Path, out: Path) -> None:
    first, second = files(tmp_path, ordered("lo", "hi"), ordered("lo", "mid", "hi"))
    assert_refused(combine, first, second, out, "reading", "mid", "hi")


@pytest.mark.parametrize("combine", APPENDS)
def test_a_value_outside_an_enum_is_not_appended(combine: Combine, tmp_path: Path, out: Path) -> None:
    first, second = files(tmp_path, enum("lo", "mid"), enum("lo", "mid", "top"))
    assert_refused(combine, first, second, out, "reading", "mid", "top")


def test_text_outside_an_enum_is_not_appended(tmp_path: Path) -> None:
    (target,) = files(tmp_path, enum("lo", "mid"))
    with refused(target, "reading", "mid", "top"):
        lath.write(target, pl.DataFrame({"reading": ["top"]}), append=True)


@pytest.mark.parametrize("combine", JOINS)
def test_a_join_unites_enums(combine: Combine, out: Path) -> None:
    combined(combine, out, enum("lo", "hi"), enum("lo", "mid", "hi"))
    expected = pl.Series(["hi", "lo", "hi", "mid", "lo"], dtype=pl.Enum(["lo", "mid", "hi"]))
    POLARS.assert_same(pl.read_parquet(out), pl.DataFrame({"reading": expected}))


def names(start: int, stop: int) -> list[str]:
    return [f"name {number:03}" for number in range(start, stop)]


@pytest.mark.parametrize("combine", JOINS + FILE_APPENDS)
def test_new_categories_outgrow_8_bit_codes(combine: Combine, out: Path) -> None:
    combined(combine, out, pd.Categorical(names(0, 3)), pd.Categorical(names(3, 203)))
    assert_pandas_reads(out, pd.Categorical(names(0, 203)))


@pytest.mark.parametrize("combine", JOINS + FILE_APPENDS)
def test_two_sets_of_100_categories_outgrow_8_bit_codes(combine: Combine, out: Path) -> None:
    combined(combine, out, pd.Categorical(names(0, 100)), pd.Categorical(names(100, 200)))
    assert_pandas_reads(out, pd.Categorical(names(0, 200)))


@pytest.mark.parametrize("options", [[], ["--default-settings"]], ids=["kept", "merged"])
def test_row_groups_of_100_categories_each_are_converted(options: list[str], tmp_path: Path, out: Path) -> None:
    source = tmp_path / "groups.parquet"
    groups = [pa.table(pd.DataFrame({"reading": pd.Categorical(names(n, n + 100))})) for n in (0, 100)]
    with pq.ParquetWriter(source, groups[0].schema) as writer:
        for group in groups:
            writer.write_table(group)
    cli.lath("convert", source, out, *options)
    assert_pandas_reads(out, pd.Categorical(names(0, 200)))
    PANDAS.assert_same(lath.read(source).to_pandas(), pd.read_parquet(out))


@pytest.mark.parametrize("combine", JOINS + FILE_APPENDS)
def test_a_nullable_integer_beside_a_numpy_one_is_not_rounded(combine: Combine, out: Path) -> None:
    combined(combine, out, pd.Series([2**53 + 1]), pd.array([None], "Int64"))
    assert_pandas_reads(out, pd.array([2**53 + 1, None], "Int64"))


@pytest.mark.parametrize("combine", JOINS)
def test_lists_of_two_fixed_sizes_are_joined_as_lists(combine: Combine, out: Path) -> None:
    combined(combine, out, pa.array([[1, 2]], pa.list_(pa.int8(), 2)), pa.array([[3]], pa.list_(pa.int8(), 1)))
    assert pq.read_table(out)["reading"].to_pylist() == [[1, 2], [3]]


@pytest.mark.parametrize("combine", APPENDS)
def test_a_list_of_another_size_is_not_appended(combine: Combine, tmp_path: Path, out: Path) -> None:
    first, second = files(tmp_path, *(pa.array([[7] * size], pa.list_(pa.int8(), size)) for size in (5, 3)))
    assert_refused(combine, first, second, out, "reading", "5", "3")
