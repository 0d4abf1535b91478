"""A rewrite keeps the codec, row groups, bloom filters and sort order that it was not asked to change."""

from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop import cli
from interop.peers import connect, write_duckdb

ROWS = pa.table({"id": range(2500), "city": [f"city {row % 50}" for row in range(2500)], "fare": [1.5] * 2500})


@dataclass(frozen=True)
class Settings:
    codecs: dict[str, str]
    row_groups: list[int]
    bloom_filters: list[str]
    sorted_by: list[tuple[str, str]]


def settings(path: Path) -> Settings:
    """What pyarrow finds in the footer. All row groups must agree."""
    footer = pq.read_metadata(path)
    groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
    found = []
    for group in groups:
        chunks = {name: group.column(leaf) for leaf, name in enumerate(footer.schema.names)}
        codecs = {name: chunk.compression for name, chunk in chunks.items()}
        filters = [name for name, chunk in chunks.items() if chunk.bloom_filter_offset]
        keys = [(footer.schema.names[k.column_index], "desc" if k.descending else "asc") for k in group.sorting_columns]
        found.append(Settings(codecs, [each.num_rows for each in groups], filters, keys))
    assert found == [found[0]] * len(found)
    return found[0]


def everywhere(codec: str) -> dict[str, str]:
    return dict.fromkeys(ROWS.column_names, codec)


TUNED = Settings(everywhere("ZSTD"), [1000, 1000, 500], ["city"], [("id", "asc")])


@pytest.fixture
def tuned(tmp_path: Path) -> Path:
    path = tmp_path / "tuned.parquet"
    pq.write_table(
        ROWS,
        path,
        compression="zstd",
        row_group_size=1000,
        bloom_filter_options={"city": {"ndv": 50}},
        sorting_columns=[pq.SortingColumn(0)],
    )
    assert settings(path) == TUNED
    return path


def test_setting_a_key_in_place_keeps_every_setting(tuned: Path) -> None:
    size = tuned.stat().st_size
    cli.lath("convert", tuned, tuned, "--metadata=a=b")
    assert settings(tuned) == TUNED
    assert pq.read_table(tuned).equals(ROWS)
    assert tuned.stat().st_size < 1.1 * size


def test_kept_bloom_filters_work_in_duckdb(tuned: Path, out: Path) -> None:
    cli.lath("convert", tuned, out)
    query = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, 'city', ?)"
    with connect() as db:
        assert db.execute(query, [str(out), "city 7"]).fetchall() == [(False,)] * 3
        assert db.execute(query, [str(out), "city 77"]).fetchall() == [(True,)] * 3


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", {"id": "gzip", "city": "zstd"}], ids=str)
def test_each_codec_is_kept(codec: str | dict[str, str], tmp_path: Path, out: Path) -> None:
    pq.write_table(ROWS, tmp_path / "a.parquet", compression=codec)
    cli.lath("convert", tmp_path / "a.parquet", out)
    assert settings(out) == settings(tmp_path / "a.parquet")


def test_the_settings_of_duckdb_are_kept(tmp_path: Path, out: Path) -> None:
    source = tmp_path / "a.parquet"
    write_duckdb("SELECT i AS id, i % 7 AS day FROM range(5000) t(i)", source, "CODEC gzip, ROW_GROUP_SIZE 2048")
    assert settings(source).bloom_filters == ["day"]
    cli.lath("convert", source, out)
    assert settings(out) == settings(source)


OVERRIDES = {
    "--codec=gzip": replace(TUNED, codecs=everywhere("GZIP")),
    "--row-group-rows=2000": replace(TUNED, row_groups=[2000, 500]),
    "--bloom=id": replace(TUNED, bloom_filters=["id", "city"]),
    "--sorted-by=fare desc, id": replace(TUNED, sorted_by=[("fare", "desc"), ("id", "asc")]),
    "--default-settings": Settings(everywhere("SNAPPY"), [2500], [], []),
}


@pytest.mark.parametrize("option", OVERRIDES)
def test_an_option_changes_only_what_it_names(option: str, tuned: Path, out: Path) -> None:
    cli.lath("convert", tuned, out, option)
    assert settings(out) == OVERRIDES[option]
    assert pq.read_table(out).equals(ROWS)


def test_settings_follow_their_columns_through_a_selection(tuned: Path, out: Path) -> None:
    cli.lath("convert", tuned, out, "--columns=city,id")
    assert settings(out) == replace(TUNED, codecs={"city": "ZSTD", "id": "ZSTD"})


def test_a_filter_keeps_the_sort_order(tuned: Path, out: Path) -> None:
    cli.lath("convert", tuned, out, "--where=id >= 2000")
    assert settings(out) == replace(TUNED, row_groups=[500])


@pytest.mark.parametrize(("kept", "order"), [("id,fare", []), ("city,fare", [("city", "desc")])])
def test_a_sort_order_ends_at_its_first_dropped_column(
    kept: str, order: list[tuple[str, str]], tmp_path: Path, out: Path
) -> None:
    keys = [("city", "descending"), ("id", "ascending")]
    source = tmp_path / "a.parquet"
    pq.write_table(ROWS.sort_by(keys), source, sorting_columns=pq.SortingColumn.from_ordering(ROWS.schema, keys))
    cli.lath("convert", source, out, f"--columns={kept}")
    assert settings(out).sorted_by == order


def test_a_join_keeps_the_codec_and_filters_but_not_a_broken_order(tuned: Path, tmp_path: Path, out: Path) -> None:
    again = tmp_path / "again.parquet"
    again.write_bytes(tuned.read_bytes())
    cli.lath("convert", tuned, again, out)
    assert settings(out) == replace(TUNED, row_groups=[5000], sorted_by=[])


def test_merged_row_groups_claim_no_order_that_held_only_within_each(tmp_path: Path, out: Path) -> None:
    source = tmp_path / "a.parquet"
    pq.write_table(pa.table({"id": [3, 4, 1, 2]}), source, row_group_size=2, sorting_columns=[pq.SortingColumn(0)])
    cli.lath("convert", source, out)
    assert settings(out) == settings(source)
    cli.lath("convert", source, out, "--row-group-rows=4")
    assert settings(out).sorted_by == []
    assert pq.read_table(out)["id"].to_pylist() == [3, 4, 1, 2]


def test_a_folder_keeps_every_setting(tuned: Path, tmp_path: Path) -> None:
    cli.lath("convert", tuned, f"{tmp_path}/folder/")
    assert [settings(part) for part in tmp_path.glob("folder/*.parquet")] == [TUNED]
