"""What Parquet's own types cannot say survives a read or a rewrite, and costs other readers nothing."""

from pathlib import Path
from random import Random

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lath
from interop import cli, generate
from interop.meaning.makers import PANDAS, POLARS
from interop.peers import arrow_rs, write_duckdb
from interop.test_writing import Peer
from interop.test_writing import peer as peer
from interop.values import assert_same, columns

GRADES = pd.DataFrame({"grade": pd.Categorical(["hi", "lo", "mid"], ["lo", "mid", "hi"], ordered=True)})


def test_recompressing_in_place_keeps_the_order_of_categories(out: Path) -> None:
    GRADES.to_parquet(out)
    cli.lath("convert", out, out, "--codec=zstd")
    PANDAS.assert_same(pd.read_parquet(out), GRADES)


def test_a_read_with_the_files_own_schema_keeps_the_order_of_categories(out: Path) -> None:
    GRADES.to_parquet(out)
    PANDAS.assert_same(pa.table(lath.read(out, schema=pq.read_schema(out))).to_pandas(), GRADES)


def test_a_filter_keeps_the_categories_that_it_leaves_unused(tmp_path: Path, out: Path) -> None:
    source = tmp_path / "a.parquet"
    GRADES.to_parquet(source)
    expected = pd.read_parquet(source, filters=[("grade", "=", "mid")])
    cli.lath("convert", source, out, "--where=grade = 'mid'")
    PANDAS.assert_same(pd.read_parquet(out), expected)
    PANDAS.assert_same(lath.read(source, filter="grade = 'mid'").to_pandas(), expected)


def test_plain_text_is_read_as_a_dictionary_on_request(out: Path) -> None:
    pq.write_table(pa.table({"city": ["Oslo", None, "Lima", "Oslo", "Pune"]}), out, row_group_size=2)
    expected = pq.read_table(out, read_dictionary=["city"]).to_pandas()
    PANDAS.assert_same(lath.read(out, dictionary=["city"]).to_pandas(), expected)


def test_stored_types_are_those_of_a_file_with_no_arrow_schema(tmp_path: Path, out: Path) -> None:
    rows = pa.table(
        {
            "took": pa.array([1], pa.duration("ms")),
            "at": pa.array([1], pa.timestamp("us", "Asia/Tokyo")),
            "grade": pa.array(["lo"]).dictionary_encode(),
            "pair": pa.array([[1, 2]], pa.list_(pa.int8(), 2)),
        }
    )
    source, bare = tmp_path / "a.parquet", tmp_path / "bare.parquet"
    pq.write_table(rows, source)
    pq.write_table(rows, bare, store_schema=False)
    cli.lath("convert", source, out, "--stored-types")
    assert pq.read_table(out).equals(pq.read_table(bare))
    assert pa.table(lath.read(source, stored_types=True)).equals(pq.read_table(bare))


@pytest.mark.parametrize(
    ("name", "storage"),
    [
        ("geoarrow.wkb", pa.array([bytes.fromhex("0101000000") + bytes(16)])),
        ("arrow.bool8", pa.array([1], pa.int8())),
    ],
)
def test_an_extension_type_is_exported_and_written(name: str, storage: pa.Array, tmp_path: Path, out: Path) -> None:
    source = tmp_path / "a.parquet"
    field = pa.field("x", storage.type, metadata={"ARROW:extension:name": name, "ARROW:extension:metadata": ""})
    pq.write_table(pa.table([storage], schema=pa.schema([field])), source)
    expected = pq.read_table(source)
    lath.write(out, lath.read(source))
    for found in (pa.table(lath.read(source)), pq.read_table(out)):
        assert extension_name(found.field("x")) == name
        assert found.equals(expected)


def extension_name(field: pa.Field) -> str:
    """pyarrow leaves the name of a type that it does not know in the field's metadata."""
    if isinstance(field.type, pa.BaseExtensionType):
        return str(field.type.extension_name)
    return str((field.metadata or {}).get(b"ARROW:extension:name", b"").decode())


def test_a_variant_is_exported_as_an_extension_type(out: Path) -> None:
    write_duckdb("SELECT {'a': 1}::VARIANT AS x", out)
    assert extension_name(pa.table(lath.read(out)).field("x")) == "arrow.parquet.variant"


def test_a_null_column_is_null_to_every_reader_that_has_the_type(out: Path) -> None:
    lath.write(out, pa.table({"nothing": pa.nulls(2), "id": [1, 2]}))
    assert pl.read_parquet(out).schema["nothing"] == pl.Null
    assert lath.read(out).to_polars().schema["nothing"] == pl.Null
    assert pq.read_table(out)["nothing"].type == arrow_rs("read", out, 0)["nothing"].type == pa.null()


def test_a_null_column_of_old_pyarrow_stays_null(tmp_path: Path, out: Path) -> None:
    """Up to version 0.13, pyarrow marked one with converted type 24, which is not in the format."""
    source = tmp_path / "old.parquet"
    write_duckdb("SELECT NULL::INTEGER AS nothing FROM range(3)", source)
    # In Thrift, the column's name is followed by its converted type as a zigzag varint: 17 for INT_32.
    int_32, null = b"nothing\x25\x22", b"nothing\x25\x30"
    assert source.read_bytes().count(int_32) == 1
    source.write_bytes(source.read_bytes().replace(int_32, null))
    expected = pq.read_table(source)
    assert expected.schema.types == [pa.null()]
    cli.lath("convert", source, out)
    assert pq.read_table(out).equals(expected)
    assert pa.table(lath.read(source)).equals(expected)


def test_polars_reads_json_beside_a_duration_as_it_does_from_pyarrow(tmp_path: Path, out: Path) -> None:
    """With no Arrow schema, Polars reads JSON as bytes."""
    rows = pa.table({"json": pa.array(["[1]"], pa.json_()), "took": pa.array([1], pa.duration("ms"))})
    pq.write_table(rows, tmp_path / "a.parquet")
    lath.write(out, rows)
    POLARS.assert_same(pl.read_parquet(out), pl.read_parquet(tmp_path / "a.parquet"))


def test_a_file_that_parquet_describes_in_full_has_no_arrow_schema(out: Path) -> None:
    lath.write(out, pa.table({"id": [1], "city": ["Oslo"], "at": pa.array([1], pa.timestamp("us", "UTC"))}))
    assert b"ARROW:schema" not in (pq.read_metadata(out).metadata or {})


def assert_reads_alike(peer: Peer, plain: Path, described: Path) -> None:
    """The second file has the columns of the first, and a duration for whose sake it has an Arrow schema."""
    assert b"ARROW:schema" in pq.read_metadata(described).metadata
    assert cli.findings(described) == []
    expected, found = peer.read(plain), peer.read(described).drop_columns("took")
    assert {f.name: f.type for f in found.schema} == {f.name: f.type for f in expected.schema}
    assert_same(columns(found), columns(expected))


def test_an_arrow_schema_changes_no_other_column(peer: Peer, tmp_path: Path, out: Path) -> None:
    # A null column needs an Arrow schema by itself.
    types = {name: kind for name, kind in peer.types().items() if name != "null"}
    nested = {"struct": pa.struct(generate.PHYSICAL.items()), "map": pa.map_(pa.string(), pa.int32())}
    rows = generate.table(Random(1), generate.three_ways(types | nested), 20)
    plain = cli.write(rows, tmp_path)
    assert b"ARROW:schema" not in (pq.read_metadata(plain).metadata or {})
    lath.write(out, rows.append_column("took", pa.array(range(20), pa.duration("ms"))))
    assert_reads_alike(peer, plain, out)
    assert peer.read(out)["took"].cast(pa.int64()).to_pylist() == list(range(20))


@pytest.mark.parametrize("name", ["special.duckdb", "frame.fastparquet-int96"])
def test_an_arrow_schema_changes_no_type_that_pyarrow_does_not_write(
    peer: Peer, name: str, tmp_path: Path, out: Path
) -> None:
    """Interval, enum, geometry, Variant and INT96. A join with a file of no rows brings the duration."""
    readable = {"polars": ["mood", "uuid"], "spark": ["mood", "json"]}.get(peer.name, [])
    selection = [f"--columns={column}" for column in readable if name == "special.duckdb"]
    plain, duration = tmp_path / "plain.parquet", tmp_path / "duration.parquet"
    cli.lath("convert", cli.ROOT / f"testdata/{name}.parquet", plain, *selection)
    pq.write_table(pa.table({"took": pa.array([], pa.duration("ms"))}), duration)
    cli.lath("convert", plain, duration, out)
    assert_reads_alike(peer, plain, out)
