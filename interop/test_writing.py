"""Five other readers get the right values from lath's files."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop import generate
from interop.cli import ROOT, lath, write
from interop.peers import ENCODINGS, arrow_rs, connect
from interop.values import assert_same, columns

# A longer search: INTEROP_ROUNDS=20 interop/run -k random_shapes
ROUNDS = int(os.environ.get("INTEROP_ROUNDS", "1"))


@dataclass
class Peer:
    """A reader, and what it refuses or changes whoever wrote it. docs/writing.md has the same list."""

    name: str
    read: Callable[[Path], pa.Table]

    def types(self) -> dict[str, pa.DataType]:
        lacks = {
            "duckdb": "decimal_76 uuid",
            "polars": "decimal_76 json",
            "spark": "decimal_76 uuid f16 time_ms time_us time_ns timestamp_ns timestamp_ns_utc",
        }
        return {name: kind for name, kind in generate.EVERY.items() if name not in lacks.get(self.name, "").split()}

    def has_for_fixed_lengths(self, encoding: str) -> bool:
        lacks = {"duckdb": ["BYTE_STREAM_SPLIT"], "polars": ["BYTE_STREAM_SPLIT", "DELTA_BYTE_ARRAY"]}
        return encoding not in lacks.get(self.name, [])


def read_duckdb(path: Path) -> pa.Table:
    with connect() as db:
        return db.read_parquet(str(path)).to_arrow_table()


@pytest.fixture(params=["pyarrow", "arrow-rs", "duckdb", "polars", "spark"])
def peer(request: pytest.FixtureRequest) -> Peer:
    readers: dict[str, Callable[[Path], pa.Table]] = {
        "pyarrow": lambda path: pq.ParquetFile(path, page_checksum_verification=True).read(),
        "arrow-rs": lambda path: arrow_rs("read", path, 0),
        "duckdb": read_duckdb,
        "polars": lambda path: pl.read_parquet(path).to_arrow(),
        "spark": lambda path: request.getfixturevalue("spark").read.parquet(str(path)).toArrow(),
    }
    return Peer(request.param, readers[request.param])


def check(peer: Peer, table: pa.Table, folder: Path, *options: object) -> Path:
    path = write(table, folder, *options)
    assert_same(columns(peer.read(path)), columns(table))
    return path


def chunks(path: Path) -> list[pq.ColumnChunkMetaData]:
    group = pq.read_metadata(path).row_group(0)
    return [group.column(leaf) for leaf in range(group.num_columns)]


@pytest.mark.parametrize("options", [[], ["--compact", "--v2-pages"]], ids=["default", "compact"])
def test_each_type(peer: Peer, options: list[str], tmp_path: Path) -> None:
    with_values = generate.three_ways({name: kind for name, kind in peer.types().items() if name != "null"})
    schema = with_values.append(pa.field("null", pa.null()))
    check(peer, generate.table(Random(1), schema, 300), tmp_path, *options)


@pytest.mark.parametrize("pages", [[], ["--v2-pages"]], ids=["v1", "v2"])
@pytest.mark.parametrize("encoding", [*ENCODINGS, "RLE_DICTIONARY"])
def test_each_encoding(peer: Peer, encoding: str, pages: list[str], tmp_path: Path) -> None:
    types = {
        name: kind
        for name, kind in generate.PHYSICAL.items()
        if name != "fixed" or peer.has_for_fixed_lengths(encoding)
    }
    table = generate.table(Random(encoding), generate.three_ways(types), 700)
    path = check(peer, table, tmp_path, "--encoding", encoding, "--page-rows=300", *pages)
    allowed = ENCODINGS.get(encoding, ENCODINGS["PLAIN"] - {"BOOLEAN"})
    assert all(encoding in chunk.encodings for chunk in chunks(path) if chunk.physical_type in allowed)


@pytest.mark.parametrize("pages", [[], ["--v2-pages"]], ids=["v1", "v2"])
@pytest.mark.parametrize("peer", ["pyarrow", "arrow-rs"], indirect=True)
def test_alp(peer: Peer, pages: list[str], tmp_path: Path) -> None:
    table = generate.table(Random(1), generate.three_ways({"f32": pa.float32(), "f64": pa.float64()}), 2500)
    check(peer, table, tmp_path, *pages, *(f"--encoding={name}=alp" for name in table.column_names))


def test_each_codec(peer: Peer, tmp_path: Path) -> None:
    table = generate.table(Random(1), generate.flat(generate.PHYSICAL), 500)
    for codec in ["none", "snappy", "gzip", "zstd", "lz4"] + ["brotli"] * (peer.name != "spark"):
        for pages in ([], ["--v2-pages"]):
            check(peer, table, tmp_path, "--codec", codec, *pages)


@pytest.mark.parametrize("options", [[], ["--compact", "--v2-pages"], ["--encoding=rle_dictionary"]], ids=str)
def test_no_rows_no_values_and_one_value(peer: Peer, options: list[str], tmp_path: Path) -> None:
    table = pa.table(
        {
            "constant": [7] * 90,
            "same_text": ["thirteen byte"] * 90,
            "empty_text": [""] * 90,
            "no_number": pa.nulls(90, pa.int64()),
            "no_text": pa.nulls(90, pa.string()),
            "no_flag": pa.nulls(90, pa.bool_()),
            "late": [None] * 60 + [1.5] * 30,
            "no_items": pa.array([[]] * 90, pa.list_(pa.int32())),
            "null_field": [{"number": 1, "nothing": None}] * 90,
        }
    )
    for rows in (0, 1, 90):
        check(peer, table.slice(0, rows), tmp_path, "--page-rows=30", *options)


@pytest.mark.parametrize("seed", range(6 * ROUNDS))
def test_random_shapes_and_settings(peer: Peer, seed: int, tmp_path: Path) -> None:
    rng = Random(f"{peer.name} {seed}")
    table = generate.random_table(rng, peer.types())
    options = [f"--page-rows={rng.choice([3, 100, 16384])}", f"--row-group-rows={rng.choice([999, 1 << 20])}"]
    check(peer, table, tmp_path, *options, *(flag for flag in ["--compact", "--v2-pages"] if rng.random() < 0.5))


@pytest.mark.parametrize("codec", ["snappy", "zstd"])
def test_pages_whose_levels_are_compressed_apart(peer: Peer, codec: str, tmp_path: Path) -> None:
    schema = generate.flat({"lists": pa.list_(pa.list_(pa.int8())), "nulls": pa.list_(pa.list_(pa.int8()))})
    table = generate.table(Random(1), schema, 16_000)
    no_values = [[[None] * (row % 5), None, []] for row in range(len(table))]
    check(peer, table.set_column(1, "nulls", pa.array(no_values, schema[1].type)), tmp_path, "--codec", codec)


def test_a_dictionary_that_gives_way(peer: Peer, tmp_path: Path) -> None:
    table = pa.table({"text": [f"{max(row, 600):1000}" for row in range(4000)]})
    path = check(peer, table, tmp_path, "--page-rows=600")
    assert chunks(path)[0].has_dictionary_page and chunks(path)[0].total_uncompressed_size > 3_000_000


def test_types_that_pyarrow_does_not_write(peer: Peer, tmp_path: Path) -> None:
    """Interval, enum, geometry, Variant and INT96 are to the peer what they were in another writer's file."""
    special = {"polars": ["mood", "uuid", "json"], "spark": ["mood", "json"]}.get(peer.name)
    for name, wanted in [("special.duckdb", special), ("frame.fastparquet-int96", None)]:
        source, copy = ROOT / f"testdata/{name}.parquet", tmp_path / f"{name}.parquet"
        lath("convert", source, copy, *(f"--columns={column}" for column in wanted or []))
        expected = pq.read_table(source, columns=wanted) if wanted else peer.read(source)
        assert_same(columns(peer.read(copy).cast(expected.schema)), columns(expected))


@pytest.mark.parametrize("writer", ["pyarrow", "duckdb", "polars"])
def test_rows_appended_to_another_writers_file(peer: Peer, writer: str, tmp_path: Path) -> None:
    source = ROOT / "testdata" / f"indexed.{'pyarrow-v1' if writer == 'pyarrow' else writer}.parquet"
    path = Path(shutil.copy(source, tmp_path))
    lath("convert", source, path, "--append", "--bloom=city")
    assert_same(columns(peer.read(path)), columns(pa.concat_tables([pq.read_table(source)] * 2)))
