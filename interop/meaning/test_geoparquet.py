"""geopandas sees its own geometries, and a `geo` key that is true of them, after every operation."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from geopandas import GeoDataFrame, GeoSeries
from geopandas.testing import assert_geodataframe_equal
from shapely import LineString, Point, box

import lath
from interop import cli
from interop.meaning.makers import Pandas
from interop.meaning.matrix import ON_FILES, READS, Operation, Read, Sample, check
from interop.meaning.refusals import APPENDS, JOINS, Combine, assert_refused


def geo_key(path: Path) -> Any:
    return json.loads(pq.read_metadata(path).metadata[b"geo"])


@dataclass
class GeoPandas(Pandas):
    options: dict[str, Any]

    def write(self, data: GeoDataFrame, path: Path) -> None:
        data.to_parquet(path, **self.options)

    def read(self, path: Path) -> GeoDataFrame:
        rows = geopandas.read_parquet(path)
        if path.is_file():
            self.assert_key_is_true(geo_key(path), rows)
        for part in path.glob("*.parquet"):
            self.read(part)
        return rows

    def assert_key_is_true(self, key: Any, rows: GeoDataFrame) -> None:
        """Other readers skip a file by its box and choose a layout by its geometry types."""
        assert key["primary_column"] == rows.active_geometry_name
        assert ("covering" in key["columns"]["place"]) == ("write_covering_bbox" in self.options)
        for name, column in key["columns"].items():
            west, south, east, north = rows[name].total_bounds
            assert column["bbox"][0] <= west and column["bbox"][1] <= south
            assert column["bbox"][2] >= east and column["bbox"][3] >= north
            assert set(column["geometry_types"]) >= set(rows[name].geom_type.dropna())

    def assert_same(self, actual: GeoDataFrame, expected: GeoDataFrame) -> None:
        assert_geodataframe_equal(actual, expected)
        assert actual.active_geometry_name == expected.active_geometry_name
        assert crs_by_column(actual) == crs_by_column(expected)


def crs_by_column(rows: GeoDataFrame) -> dict[str, Any]:
    return {name: rows[name].crs for name in rows.select_dtypes("geometry")}


POINTS = [Point(10, 59), Point(11, 60), None, Point(-77, -12)]
SHAPES = [Point(10, 59), None, LineString([(-77, -12), (0, 0)]), box(100, 60, 101, 70)]
BOXES = [box(n, n, 2 * n, 3 * n) for n in range(1, 5)]
# PROJ takes 25 ms to parse WGS 84 from a file, and under 1 ms for these, so only one layout uses it.
NAD83, CONUS_ALBERS, BRITISH_GRID = 4269, 5070, 27700
LAYOUTS: dict[str, tuple[dict[str, GeoSeries], dict[str, Any]]] = {
    "wkb-with-covering": ({"place": GeoSeries(SHAPES, crs=4326)}, {"write_covering_bbox": True}),
    "geoarrow": (
        {"place": GeoSeries(POINTS, crs=NAD83), "area": GeoSeries(BOXES, crs=NAD83)},
        {"geometry_encoding": "geoarrow"},
    ),
    "two-crs": ({"area": GeoSeries(BOXES, crs=CONUS_ALBERS), "place": GeoSeries(POINTS, crs=NAD83)}, {}),
    "no-crs": ({"place": GeoSeries(POINTS)}, {}),
}


def frame(geometries: dict[str, GeoSeries]) -> GeoDataFrame:
    columns = {"id": np.arange(4, dtype="int32"), "spare": GeoSeries(BOXES, crs=BRITISH_GRID)}
    return GeoDataFrame(columns | geometries, geometry="place")


@pytest.fixture(scope="module", params=LAYOUTS)
def sample(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Sample:
    geometries, options = LAYOUTS[request.param]
    return Sample(GeoPandas(options), frame(geometries), tmp_path_factory.mktemp("geoparquet"))


@pytest.mark.parametrize("read", READS)
def test_a_read_gives_geopandas_its_own_geometries(sample: Sample, read: Read) -> None:
    table, variant = read(sample)
    expected = GeoDataFrame.from_arrow(pq.read_table(sample.file(variant)), geometry="place")
    # geopandas writes a covering as the last column, and a selection puts it where it is named.
    sample.maker.assert_same(GeoDataFrame.from_arrow(table, geometry="place"), expected[table.column_names])
    assert sorted(table.column_names) == sorted(expected.columns)


@pytest.mark.parametrize("operation", ON_FILES)
def test_geopandas_reads_its_own_frame(sample: Sample, operation: Operation, tmp_path: Path) -> None:
    check(sample, operation, tmp_path)


def test_a_frame_is_written_as_geoparquet(out: Path) -> None:
    rows = frame({"place": GeoSeries(SHAPES, crs=4326)})
    lath.write(out, rows)
    GeoPandas({}).assert_same(geopandas.read_parquet(out), rows)


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow"])
def test_exported_geometries_keep_their_extension_types(encoding: str, out: Path) -> None:
    rows = frame({"place": GeoSeries(POINTS, crs=NAD83)})
    exported = pa.table(rows.to_arrow(geometry_encoding=encoding))
    lath.write(out, exported)
    GeoPandas({}).assert_same(GeoDataFrame.from_arrow(pq.read_table(out), geometry="place"), rows)


def points(path: Path, places: list[Point], crs: int = 4326, **options: Any) -> Path:
    GeoDataFrame({"id": range(len(places)), "place": places}, geometry="place", crs=crs).to_parquet(path, **options)
    return path


@pytest.mark.parametrize("combine", JOINS + APPENDS)
def test_points_in_another_crs_are_refused(combine: Combine, tmp_path: Path, out: Path) -> None:
    degrees = points(tmp_path / "a.parquet", [Point(10, 59)], 4326)
    metres = points(tmp_path / "b.parquet", [Point(1113194, 8180386)], 3857)
    assert_refused(combine, degrees, metres, out, "place", "EPSG:4326|OGC:CRS84", "EPSG:3857")


def test_an_append_widens_the_bounding_box(tmp_path: Path, out: Path) -> None:
    oslo, lima = Point(10, 59), Point(-77, -12)
    shutil.copy(points(tmp_path / "a.parquet", [oslo], write_covering_bbox=True), out)
    cli.lath("convert", points(tmp_path / "b.parquet", [lima], write_covering_bbox=True), out, "--append")
    both = points(tmp_path / "both.parquet", [oslo, lima], write_covering_bbox=True)
    assert geo_key(out) == geo_key(both)
    assert list(geopandas.read_parquet(out, bbox=(-80, -20, -70, 0)).geometry) == [lima]


def test_rows_of_unknown_extent_leave_no_stale_box(out: Path) -> None:
    points(out, [Point(10, 59)])
    lath.write(out, pa.table({"id": [1], "place": [Point(-77, -12).wkb]}), append=True)
    assert geo_key(out)["columns"]["place"].get("bbox") in (None, [-77, -12, 10, 59])
    assert list(geopandas.read_parquet(out).geometry) == [Point(10, 59), Point(-77, -12)]


def test_the_geo_key_goes_with_the_last_geometry_column(tmp_path: Path, out: Path) -> None:
    cli.lath("convert", points(tmp_path / "a.parquet", [Point(10, 59)]), out, "--columns=id")
    assert b"geo" not in (pq.read_metadata(out).metadata or {})
    assert b"geo" not in (pq.read_schema(out).metadata or {})
    assert pd.read_parquet(out).to_dict("list") == {"id": [0]}


def test_another_geometry_takes_over_from_a_dropped_primary_column(tmp_path: Path, out: Path) -> None:
    source = tmp_path / "a.parquet"
    frame({"place": GeoSeries(POINTS, crs=4326)}).to_parquet(source)
    cli.lath("convert", source, out, "--columns=id,spare")
    assert list(geo_key(out)["columns"]) == ["spare"]
    GeoPandas({}).assert_same(geopandas.read_parquet(out), geopandas.read_parquet(source, columns=["id", "spare"]))


def test_a_covering_goes_with_its_column(tmp_path: Path, out: Path) -> None:
    source = points(tmp_path / "a.parquet", [Point(10, 59)], write_covering_bbox=True)
    cli.lath("convert", source, out, "--columns=id,place")
    assert geo_key(out) == geo_key(points(tmp_path / "bare.parquet", [Point(10, 59)]))
