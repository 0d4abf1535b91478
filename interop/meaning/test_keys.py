"""The footer's keys follow a selection, filter, join or append."""

from datetime import datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lath
from interop import cli
from interop.meaning.makers import PANDAS
from interop.meaning.refusals import FILE_APPENDS, JOINS, Combine, assert_refused
from interop.peers import connect


def saved(rows: pd.DataFrame, path: Path) -> Path:
    rows.to_parquet(path)
    return path


def counts(index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame({"count": range(len(index)), "spare": 0.5}, index=index)


def test_a_selection_keeps_a_large_nullable_integer(tmp_path: Path, out: Path) -> None:
    rows = pd.DataFrame({"big": pd.array([2**53 + 1, None], "Int64"), "spare": [1, 2]})
    source = saved(rows, tmp_path / "a.parquet")
    cli.lath("convert", source, out, "--columns=big")
    PANDAS.assert_same(pd.read_parquet(out), rows[["big"]])
    PANDAS.assert_same(lath.read(source, columns=["big"]).to_pandas(), rows[["big"]])


def test_a_selection_leaves_out_an_index_that_it_does_not_name(tmp_path: Path, out: Path) -> None:
    rows = counts(pd.MultiIndex.from_tuples([("a", 7), ("b", 3)], names=["key", "part"]))
    source = saved(rows, tmp_path / "a.parquet")
    cli.lath("convert", source, out, "--columns=count")
    PANDAS.assert_same(pd.read_parquet(out), rows[["count"]].reset_index(drop=True))
    PANDAS.assert_same(lath.read(source, columns=["count", "key"]).to_pandas(), rows[["count"]].droplevel("part"))


@pytest.mark.parametrize(("dtype", "given", "expected"), [("Int32", "int64", "Int64"), ("period[M]", "int64", "Int64")])
def test_a_cast_column_has_its_new_dtype(dtype: str, given: str, expected: str, tmp_path: Path, out: Path) -> None:
    rows = pd.DataFrame({"x": pd.array([1, None] if dtype == "Int32" else ["2024-01"], dtype)})
    cli.lath("convert", saved(rows, tmp_path / "a.parquet"), out, f"--type=x={given}")
    PANDAS.assert_same(pd.read_parquet(out), (rows if dtype == "Int32" else rows.astype(given)).astype(expected))


def test_a_folder_keeps_a_named_range_index(tmp_path: Path) -> None:
    rows = counts(pd.RangeIndex(100, 104, name="row"))
    lath.write_dataset(tmp_path / "folder", rows)
    PANDAS.assert_same(pd.read_parquet(tmp_path / "folder"), rows)


def test_a_folder_of_many_parts_keeps_a_named_range_index(tmp_path: Path) -> None:
    rows = counts(pd.RangeIndex(100, 20_100, name="row"))
    assert len(lath.write_dataset(tmp_path / "folder", rows, max_file_bytes="40KB")) > 1
    PANDAS.assert_same(pd.read_parquet(tmp_path / "folder"), rows)


def test_a_filter_drops_a_range_index(tmp_path: Path, out: Path) -> None:
    source = saved(counts(pd.RangeIndex(10, 14)), tmp_path / "a.parquet")
    expected = pd.read_parquet(source, filters=[("count", ">", 1)])
    cli.lath("convert", source, out, "--where=count > 1")
    PANDAS.assert_same(pd.read_parquet(out), expected)
    PANDAS.assert_same(lath.read(source, filter="count > 1").to_pandas(), expected)


@pytest.mark.parametrize("combine", JOINS + FILE_APPENDS)
def test_a_named_range_with_a_gap_is_refused(combine: Combine, tmp_path: Path, out: Path) -> None:
    first, second = (saved(counts(pd.RangeIndex(n, n + 2, name="line")), tmp_path / f"{n}.parquet") for n in (10, 50))
    assert_refused(combine, first, second, out, "line", "(?i:range|RangeIndex)")


@pytest.mark.parametrize("combine", JOINS)
def test_a_join_keeps_the_keys_that_all_inputs_share(combine: Combine, tmp_path: Path, out: Path) -> None:
    first, second = tmp_path / "a.parquet", tmp_path / "b.parquet"
    for path, own in [(first, {"day": "1", "only": "here"}), (second, {"day": "2"})]:
        pq.write_table(pa.table({"x": [1]}, metadata={"licence": "CC0"} | own), path)
    combine(first, second, out)()
    assert pq.read_table(out).schema.metadata == {b"licence": b"CC0"}


def test_a_folder_keeps_the_keys_that_all_inputs_share(tmp_path: Path) -> None:
    inputs = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for path in inputs:
        pq.write_table(pa.table({"x": [1]}, metadata={"licence": "CC0"}), path)
    cli.lath("convert", *inputs, f"{tmp_path}/folder/")
    assert [pq.read_schema(part).metadata for part in tmp_path.glob("folder/*.parquet")] == [{b"licence": b"CC0"}] * 2


@pytest.mark.parametrize("how", ["append", "append-in-python", "rewrite"])
def test_a_key_that_is_set_again_is_replaced(how: str, out: Path) -> None:
    # pyarrow stores the key a second time, inside ARROW:schema.
    rows = pa.table({"took": pa.array([1], pa.duration("s"))}, metadata={"version": "old"})
    pq.write_table(rows, out)
    if how == "append-in-python":
        lath.write(out, rows, append=True, metadata={"version": "new"})
    else:
        cli.lath("convert", out, out, "--metadata=version=new", *["--append"] * (how == "append"))
    with connect() as db:
        stored = db.execute("SELECT value FROM parquet_kv_metadata(?) WHERE key = 'version'", [str(out)]).fetchall()
    assert stored == [(b"new",)]
    assert pq.read_metadata(out).metadata[b"version"] == pq.read_table(out).schema.metadata[b"version"] == b"new"
    assert pl.read_parquet_metadata(out)["version"] == "new"


@pytest.mark.parametrize("year", [2024, 9999])
def test_microseconds_in_a_named_zone_are_written_as_they_are(year: int, out: Path) -> None:
    at = pd.Series([datetime(year, 6, 1, 1, 2, 3, 4)], dtype="datetime64[us, UTC]").dt.tz_convert("Asia/Tokyo")
    lath.write(out, at.to_frame("at"))
    PANDAS.assert_same(pd.read_parquet(out), at.to_frame("at"))
