"""The rule also holds with a given schema or type, for the tasks of a folder, and for keys with no Arrow schema."""

import json
from datetime import date
from pathlib import Path
from typing import Any

import datasets
import geopandas
import pandas as pd
import polars as pl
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
    cli.lath("convert", source, f"{tmp_path}/first/", "--limit=2")
    PANDAS.assert_same(pd.read_parquet(tmp_path / "first"), numbered(100).iloc[:2])
    for target in (source, f"{tmp_path}/folder/"):
        with refused(source, "id"):
            cli.lath("convert", source, target, "--where=n > 1")
    with refused(source, "id"):
        lath.write_dataset(tmp_path / "two", [lath.read(source), pa.table(numbered(103))])
    cli.lath("convert", source, out, "--where=n > 1", "--drop-range-index")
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


def test_a_given_type_takes_the_order_of_its_categories_from_the_files(tmp_path: Path) -> None:
    files = [saved(ordered(*order), tmp_path / order) for order in ("ac", "abc", "ca")]
    schema = pq.read_schema(files[0])
    options: list[dict[str, Any]] = [{"schema": schema}, {"schema_overrides": {"level": schema.field(0).type}}]
    for given in options:
        assert list(lath.dataset(files[:2], **given).read().to_pandas()["level"].cat.categories) == ["a", "b", "c"]
        with pytest.raises(lath.Error, match="order"):
            lath.dataset(files[::2], **given).read()


def test_a_later_task_cannot_put_a_category_among_earlier_ones(tmp_path: Path) -> None:
    writer = lath.FolderWriter(tmp_path)
    first = writer.write(0, ordered("a", "c"))
    with pytest.raises(lath.Error, match=r"level.*task 0 lacks"):
        writer.commit([first, writer.write(1, ordered("a", "b", "c"))])
    writer.commit([first, writer.write(1, ordered("a", "c", "d"))])
    assert list(pd.read_parquet(tmp_path)["level"].cat.categories) == ["a", "c", "d"]


@pytest.mark.parametrize(
    "rows",
    [{"n": [2.5]}, {"n": [2**40]}, {"n": [None, 1]}, {"other": [1]}, pd.DataFrame({"n": [1, 2, 3]}, [0, 5, 1])],
    ids=["float", "wider", "null", "absent", "index"],
)
def test_a_folder_takes_only_rows_that_fit_its_first_part(rows: Any, tmp_path: Path) -> None:
    lath.write_dataset(tmp_path, pd.DataFrame({"n": [1]}, dtype="int32"))
    with refused(tmp_path, "n|index"):
        lath.write_dataset(tmp_path, rows, mode="append")
    lath.write_dataset(tmp_path, {"n": [2.0]}, mode="append")
    PANDAS.assert_same(pd.read_parquet(tmp_path), pd.DataFrame({"n": [1, 2]}, dtype="int32"))


def test_a_folder_of_few_categories_takes_many(tmp_path: Path) -> None:
    words = [f"{n:03}" for n in range(300)]
    for part in (words[:2], words[2:]):
        lath.write_dataset(tmp_path, pd.DataFrame({"word": pd.Categorical(part)}), mode="append")
    PANDAS.assert_same(pd.read_parquet(tmp_path), pd.DataFrame({"word": pd.Categorical(words)}))


def test_an_index_that_only_some_files_store_is_not_read_as_nulls(tmp_path: Path) -> None:
    files = [saved(numbered(1), tmp_path / "a.parquet"), saved(numbered(7), tmp_path / "b.parquet", index=True)]
    with pytest.raises(lath.Error, match='"id"'):
        lath.dataset(files).read()


def test_a_dictionary_of_series_keeps_their_dtypes(out: Path) -> None:
    rows = place(1, 3857).assign(big=pd.array([2**60 + 1], "Int64"))
    lath.write(out, {"plain": [1], **{name: rows[name] for name in rows}})
    back = geopandas.read_parquet(out)
    assert (back.crs, back["big"].dtype) == (3857, "Int64")


def test_a_type_settles_two_coordinate_systems(tmp_path: Path, out: Path) -> None:
    files = [saved(place(1, crs), tmp_path / f"{crs}.parquet") for crs in (4326, 3857)]
    cli.lath("convert", *files, out, "--type=geometry=binary")
    assert pq.read_table(out)["geometry"].to_pylist() == [Point(1, 1).wkb] * 2
    assert b"geo" not in pq.read_metadata(out).metadata


def test_one_zone_is_the_same_from_either_engine(out: Path) -> None:
    rows = pd.DataFrame({"at": [pd.Timestamp("2020-01-01", tz="Asia/Tokyo")]})
    lath.write(saved(rows, out, engine="fastparquet"), rows, append=True)
    PANDAS.assert_same(pd.read_parquet(out), pd.concat([rows, rows], ignore_index=True))


def test_appended_parts_have_every_field_of_the_folder(tmp_path: Path) -> None:
    lath.write_dataset(tmp_path, pl.DataFrame({"a": [1], "s": [{"x": 1, "y": 2}], "b": ["x"]}))
    lath.write_dataset(tmp_path, pl.DataFrame({"s": [{"y": 3}], "a": [2]}), mode="append")
    assert pl.read_parquet(tmp_path).to_dicts()[1] == {"a": 2, "s": {"x": None, "y": 3}, "b": None}


@pytest.mark.parametrize(
    ("first", "second", "word"),
    [
        (pd.DataFrame({"a": [None]}), pd.DataFrame({"a": ["x"]}), "a"),
        (pd.DataFrame({"a": [[]]}), pd.DataFrame({"a": [[1]]}), "a"),
        (pa.table({"a": [1]}, pa.schema([pa.field("a", pa.int64(), nullable=False)])), {"a": [None, 1]}, "a"),
        (pd.DataFrame({"a": [1]}), pd.DataFrame({"a": [1]}, pd.Index(["x"], name="key")), "key"),
        (pd.DataFrame({"a": [1]}, pd.Index(["x"], name="key")), pd.DataFrame({"a": [1]}), "key"),
    ],
    ids=["null", "null items", "required", "new index", "no index"],
)
def test_a_folder_refuses_rows_that_its_writer_could_not_read(
    first: Any, second: Any, word: str, tmp_path: Path
) -> None:
    lath.write_dataset(tmp_path, first)
    with refused(tmp_path, word):
        lath.write_dataset(tmp_path, second, mode="append")


def test_a_range_may_have_the_name_of_a_column(out: Path) -> None:
    rows = pd.DataFrame({"id": [1, 2, 3]}).set_index("id", drop=False)
    PANDAS.assert_same(lath.dataset(saved(rows, out)).read().to_pandas(), pd.read_parquet(out))


@pytest.mark.parametrize(
    "second", [[1.5], pa.array([1], pa.int8()), pa.array([1], pa.duration("ms"))], ids=["float", "narrow", "unit"]
)
def test_tasks_must_have_one_type_for_a_column(second: Any, tmp_path: Path) -> None:
    writer = lath.FolderWriter(tmp_path)
    first = pa.array([1], pa.duration("s")) if pa.types.is_duration(pa.array(second).type) else [1]
    receipts = [writer.write(0, {"n": first}), writer.write(1, {"n": second})]
    with pytest.raises(lath.Error, match=r'"n".*one schema'):
        writer.commit(receipts)


def test_appended_rows_may_give_the_index_as_a_column(tmp_path: Path) -> None:
    rows = pd.DataFrame({"a": [1, 2]}, pd.Index(["x", "y"], name="key"))
    lath.write_dataset(tmp_path, rows.iloc[:1])
    lath.write_dataset(tmp_path, rows.iloc[1:].reset_index(), mode="append")
    PANDAS.assert_same(pd.read_parquet(tmp_path), rows)
