"""The rule also holds with a given schema or type, for the tasks of a folder, and for keys with no Arrow schema."""

import json
from datetime import date
from pathlib import Path
from typing import Any

import datasets
import geopandas
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from shapely import Point

import lath
from interop import cli
from interop.meaning.makers import PANDAS
from interop.meaning.refusals import APPENDS, JOINS, Combine, assert_refused, refused

LEGACY = {"org.apache.spark.version": "3.5.0", "org.apache.spark.legacyDateTime": ""}


def saved(rows: Any, path: Path, **options: Any) -> Path:
    pq.write_table(rows, path, **options) if isinstance(rows, pa.Table) else rows.to_parquet(path, **options)
    return path


def place(at: float, crs: int = 4326) -> Any:
    return geopandas.GeoDataFrame(geometry=[Point(at, at)], crs=crs)


def periods(frequency: str) -> pd.DataFrame:
    return pd.DataFrame({"when": pd.period_range("2020-01", periods=1, freq=frequency)})


def numbered(start: int, name: str | None = "id") -> pd.DataFrame:
    return pd.DataFrame({"n": [1, 2, 3]}, pd.RangeIndex(start, start + 3, name=name))


def test_a_given_schema_takes_its_box_and_range_from_the_rows(tmp_path: Path, out: Path) -> None:
    with lath.Writer(out, schema=pq.read_schema(saved(place(1), tmp_path / "a.parquet"))) as writer:
        writer.write(place(1))
        writer.write(place(50))
    assert json.loads(pq.read_schema(out).metadata[b"geo"])["columns"]["geometry"]["bbox"] == [1, 1, 50, 50]
    lath.write(out, numbered(103), schema=pa.Schema.from_pandas(numbered(100)))
    PANDAS.assert_same(pd.read_parquet(out), numbered(103))


@pytest.mark.parametrize(
    ("old", "new"), [(place(1), place(1, 3857)), (periods("D"), periods("M"))], ids=["crs", "period"]
)
def test_a_given_schema_does_not_relabel_rows(old: Any, new: Any, tmp_path: Path, out: Path) -> None:
    schema, other = pq.read_schema(saved(old, out)), saved(new, tmp_path / "b.parquet")
    with refused(out, old.columns[0]):
        lath.write(out, new, schema=schema, append=True)
    with refused(out, old.columns[0]):
        cli.lath("convert", out, other, out, "--overwrite", "--schema", out)


def test_a_join_with_a_given_schema_keeps_the_keys(tmp_path: Path, out: Path) -> None:
    first, second = (saved(place(at, 3857), tmp_path / f"{at}.parquet") for at in (1, 2))
    cli.lath("convert", first, second, out, "--schema", first)
    joined = geopandas.read_parquet(out)
    assert (joined.crs, list(joined.geometry.x)) == (3857, [1, 2])


@pytest.mark.parametrize("ty", ["float64", "int64", "string"])
def test_durations_of_two_units_never_become_plain_values(ty: str, tmp_path: Path, out: Path) -> None:
    files = [saved(pa.table({"w": pa.array([1], pa.duration(unit))}), tmp_path / unit) for unit in ("us", "ns")]
    with refused(out, "w", "us", "ns"):
        cli.lath("convert", *files, out, f"--type=w={ty}")
    with refused(out, "w", "us", "ns"):
        lath.dataset(files, schema={"w": ty}).read()


@pytest.mark.parametrize("combine", JOINS + APPENDS)
@pytest.mark.parametrize("options", [{"use_deprecated_int96_timestamps": True}, {"engine": "fastparquet"}], ids=str)
def test_zones_that_only_pandas_records_must_agree(options: Any, combine: Combine, tmp_path: Path, out: Path) -> None:
    def noon(zone: str) -> Path:
        rows = pd.DataFrame({"at": [pd.Timestamp("2020-01-01 12:00", tz=zone)]})
        return saved(rows, tmp_path / f"{zone[-4:]}.parquet", **options)

    assert_refused(combine, noon("Asia/Tokyo"), noon("America/Lima"), out, "at", "Asia/Tokyo", "America/Lima")


def test_a_named_range_is_cut_with_its_rows_or_the_write_is_refused(tmp_path: Path, out: Path) -> None:
    source = saved(numbered(100), tmp_path / "a.parquet", row_group_size=1)
    for option, rows in [("--limit=2", slice(2)), ("--row-groups=1,2", slice(1, 3))]:
        cli.lath("convert", source, out, option)
        PANDAS.assert_same(pd.read_parquet(out), numbered(100).iloc[rows])
    for target in (source, f"{tmp_path}/folder/"):
        with refused(source, "id"):
            cli.lath("convert", source, target, "--where=n > 1")
    with refused(source, "id"):
        lath.write_dataset(tmp_path / "two", [lath.read(source), pa.table(numbered(103))])
    cli.lath("convert", source, out, "--where=n > 1", "--stored-types")
    assert pd.read_parquet(out)["n"].tolist() == [2, 3]


def test_the_chunks_of_a_frame_can_be_appended(tmp_path: Path, out: Path) -> None:
    lath.write(out, {"n": [1, 2, 3]})
    lath.write(out, numbered(3, None), append=True)
    for start in (0, 3, 6):
        lath.write_dataset(tmp_path / "folder", numbered(start, None), mode="append")
    PANDAS.assert_same(pd.read_parquet(out), pd.DataFrame({"n": [1, 2, 3] * 2}))
    PANDAS.assert_same(pd.read_parquet(tmp_path / "folder"), pd.DataFrame({"n": [1, 2, 3] * 3}))


def test_a_new_column_in_a_folder_keeps_its_keys(tmp_path: Path) -> None:
    lath.write_dataset(tmp_path, pd.DataFrame({"n": [1]}))
    rows = place(1, 3857).assign(n=2, big=pd.array([2**53 + 1], "Int64"))
    [part] = lath.write_dataset(tmp_path, rows, mode="append")
    back = geopandas.read_parquet(tmp_path / part.name)
    assert (back.crs, back["big"].dtype) == (3857, "Int64")
    assert lath.dataset(tmp_path).read().to_pandas()["big"].tolist() == [pd.NA, 2**53 + 1]


def ordered(*categories: str) -> pd.DataFrame:
    return pd.DataFrame({"level": pd.Categorical(["a"], categories, ordered=True)})


@pytest.mark.parametrize(
    ("first", "second"),
    [(place(1), place(1, 3857)), (periods("D"), periods("M")), (ordered("a", "b"), ordered("b", "a"))],
    ids=["crs", "period", "order"],
)
def test_tasks_that_disagree_are_not_committed(first: Any, second: Any, tmp_path: Path) -> None:
    writer = lath.FolderWriter(tmp_path)
    receipts = [writer.write(0, first), writer.write(1, second)]
    with pytest.raises(lath.Error, match=f"{first.columns[0]}.*task 0.*task 1"):
        writer.commit(receipts)
    assert not list(tmp_path.glob("*.parquet"))
    assert len(writer.commit([receipts[0], writer.write(1, first)])) == 2


def test_appended_nulls_do_not_round_the_old_rows(out: Path) -> None:
    saved(pd.DataFrame({"n": [2**53 + 1]}), out)
    lath.write(out, {"n": [None, 1]}, append=True)
    PANDAS.assert_same(pd.read_parquet(out), pd.DataFrame({"n": pd.array([2**53 + 1, None, 1], "Int64")}))


def test_an_old_date_never_loses_its_calendar(tmp_path: Path, out: Path) -> None:
    source = saved(pa.table({"day": [date(1000, 1, 6)]}, metadata=LEGACY), tmp_path / "a.parquet")
    for arguments in ([tmp_path / "a.jsonl"], [f"{tmp_path}/lines/", "--to=jsonl"], [out, "--type=day=string"]):
        with refused(source, "day", "legacy"):
            cli.lath("convert", source, *arguments)
    lath.write(out, {"day": lath.read(source)["day"]})
    assert b"org.apache.spark.legacyDateTime" in pq.read_metadata(out).metadata


def test_a_hugging_face_dataset_is_written_with_its_features(out: Path, tmp_path: Path) -> None:
    features = datasets.Features({"label": datasets.ClassLabel(names=["dog", "cat"])})
    lath.write(out, datasets.Dataset.from_dict({"label": [0, 1]}, features).select([1]))
    back = datasets.Dataset.from_parquet(str(out), cache_dir=str(tmp_path / "cache"))
    assert (back.features, back.to_dict()) == (features, {"label": [1]})


def test_an_append_in_python_keeps_the_codec(out: Path) -> None:
    saved(pa.table({"n": [1]}), out, compression="zstd")
    lath.write(out, {"n": [2]}, append=True)
    assert pq.read_metadata(out).row_group(1).column(0).compression == "ZSTD"


def test_a_false_list_size_is_reported(out: Path) -> None:
    claimed = pq.read_metadata(saved(pa.table({"l": pa.array([[1, 2]], pa.list_(pa.int64(), 2))}), out)).metadata
    with pq.ParquetWriter(out, pa.schema({"l": pa.list_(pa.int64())}), store_schema=False) as writer:
        writer.write(pa.table({"l": [[1, 2], [3]]}))
        writer.add_key_value_metadata(claimed)
    [warning] = lath.validate(out, deep=True).warnings
    assert (warning.column, warning.row, "fixed at 2" in str(warning)) == ("l", 1, True)
