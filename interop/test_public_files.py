"""Every valid file of apache/parquet-testing gives the right values, and survives being rewritten."""

import csv
import os
import subprocess
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop.cli import LATH, ROOT, LathError, cat, days, findings, lath
from interop.values import assert_same, columns

DATA = Path(os.environ.get("PARQUET_TESTING", ROOT / "../shared/parquet-testing")) / "data"
if not DATA.is_dir():
    pytest.skip(
        f"{DATA} is missing: set PARQUET_TESTING to a checkout of apache/parquet-testing", allow_module_level=True
    )


def named(pattern: str) -> list[str]:
    names = sorted(str(path.relative_to(DATA)) for path in DATA.rglob(pattern))
    assert names, f"no {pattern} in {DATA}"
    return names


def utc(day: str, hour: int, micros: int = 0) -> int:
    return ((days(day) * 24 + hour) * 3600 * 10**6 + micros) * 1000


# Files that pyarrow refuses or misreads, with the values that their upstream descriptions give.
DESCRIBED: dict[str, tuple[pa.DataType, dict[str, list[Any]]]] = {
    "incorrect_map_schema.parquet": (
        pa.map_(pa.string(), pa.string()),
        {"my_map": [[("parent", "another"), ("name", "report")]]},
    ),
    "int96_from_spark.parquet": (
        pa.timestamp("ns"),
        {
            "a": [
                utc("2024-01-01", 20, (34 * 60 + 56) * 10**6 + 123_456),
                utc("2024-01-01", 1),
                utc("9999-12-31", 3),
                utc("2024-12-30", 23),
                None,
                utc("290000-12-30", 23),
            ]
        },
    ),
}
HUGE = "large_string_map.brotli.parquet"
CORRUPT = named("*corrupt-checksum.parquet")
ORDINARY = [name for name in named("*.parquet") if name not in [*DESCRIBED, HUGE, *CORRUPT]]


def read_with_pyarrow(path: Path) -> pa.Table:
    return pq.ParquetFile(path, page_checksum_verification=True).read()


@pytest.mark.parametrize("name", ORDINARY)
def test_values_match_pyarrow(name: str) -> None:
    assert_same(cat(DATA / name), columns(read_with_pyarrow(DATA / name)))


@pytest.mark.parametrize("name", named("*_expect.csv"))
def test_values_match_the_expected_csv(name: str) -> None:
    with (DATA / name).open(encoding="utf-8", newline="") as file:
        expected = list(csv.reader(file))[1:]
    rows = zip(*cat(DATA / name.replace("_expect.csv", ".parquet")).values())
    assert [["" if cell is None else str(cell) for cell in row] for row in rows] == expected


@pytest.mark.parametrize("name", DESCRIBED)
def test_values_match_the_upstream_description(name: str) -> None:
    kind, expected = DESCRIBED[name]
    assert_same(cat(DATA / name, schema=pa.schema((column, kind) for column in expected)), expected)


def other_keys(path: Path) -> dict[bytes, bytes]:
    """All but the Arrow schema, which lath spells anew."""
    return {key: value for key, value in (pq.read_metadata(path).metadata or {}).items() if key != b"ARROW:schema"}


@pytest.mark.parametrize("name", ORDINARY)
def test_a_rewritten_file_is_the_same_to_pyarrow(name: str, tmp_path: Path) -> None:
    original, copy = read_with_pyarrow(DATA / name), tmp_path / "copy.parquet"
    for options in ([], ["--compact", "--codec=zstd", "--v2-pages"]):
        lath("convert", DATA / name, copy, *options)
        assert findings(copy) == []
        rewritten = read_with_pyarrow(copy)
        assert_same(columns(rewritten), columns(original))
        assert rewritten.schema == original.schema
        assert other_keys(copy) == other_keys(DATA / name)


@pytest.mark.parametrize("name", DESCRIBED)
def test_a_rewritten_file_still_matches_the_upstream_description(name: str, tmp_path: Path) -> None:
    kind, expected = DESCRIBED[name]
    lath("convert", DATA / name, tmp_path / name)
    assert_same(cat(tmp_path / name, schema=pa.schema((column, kind) for column in expected)), expected)


@pytest.mark.parametrize("name", [*ORDINARY, *DESCRIBED])
def test_validation_finds_no_error_that_is_not_there(name: str) -> None:
    # Their column indexes call each page all null, with -1 nulls. A reader that prunes by those loses rows.
    expected = ["a count in the column index is negative"] * 2 if name.startswith("datapage_v1-") else []
    assert findings(DATA / name, "error") == expected


def test_map_keys_of_a_gibibyte_are_read_whole() -> None:
    with subprocess.Popen([LATH, "cat", DATA / HUGE, "--format", "jsonl"], stdout=subprocess.PIPE) as process:
        assert process.stdout
        mebibyte = b"a" * 2**20
        for piece in [b'{"arr":{"', *[mebibyte] * 1024, b'":1}}\n'] * 2:
            same = process.stdout.read(len(piece)) == piece
            assert same
        assert process.stdout.read() == b""
    assert process.returncode == 0


@pytest.mark.parametrize("name", CORRUPT)
def test_a_wrong_checksum_is_an_error(name: str) -> None:
    with pytest.raises(LathError, match=r"row group 0, column .*checksum"):
        lath("cat", DATA / name)
    assert sum("checksum" in message for message in findings(DATA / name, "error")) == 2


@pytest.mark.parametrize("name", named("*.encrypted"))
def test_an_encrypted_file_is_called_encrypted(name: str, tmp_path: Path) -> None:
    # The message holds the file's name, which must not be what matches.
    (tmp_path / "file.parquet").symlink_to((DATA / name).resolve())
    with pytest.raises(LathError, match=r"file\.parquet.*encrypted"):
        lath("cat", tmp_path / "file.parquet")
