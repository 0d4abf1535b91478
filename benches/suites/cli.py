"""Runs `lath cat` to JSON Lines and `lath convert`, against COPY in a DuckDB that is already running."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb

from harness import reading
from harness.builds import lath_program
from harness.cases import LATH, Case, Contest, Table
from harness.digest import Digest, digest
from harness.entrants import Command, Python
from harness.inputs import Inputs
from harness.writing import duckdb_copy

ORDER = 10
CAT = Table("`lath cat` to JSON Lines", target=2)
CONVERT = Table("`lath convert` from zstd to Snappy", target=2)


def duckdb_convert(file: Path, options: str) -> reading.Job:
    return duckdb_copy("'" + str(file).replace("'", "''") + "'", options)


def read_json_lines(like: Path, path: Path) -> Digest:
    """Reads JSON Lines as the types that the Parquet file `like` has."""
    source = duckdb.read_parquet(str(like))
    columns = dict(zip(source.columns, map(str, source.types), strict=True))
    return digest(duckdb.read_json(str(path), format="newline_delimited", columns=columns).to_arrow_reader())


def cases(inputs: Inputs) -> Iterator[Case]:
    def cat(name: str, _threads: int) -> Contest:
        file = inputs.standard(name)
        lath = Command(LATH, lambda _: [lath_program("lath-cli", "lath"), "cat", file, "--format", "jsonl"])
        peer = Python("DuckDB", duckdb_convert, file, {"options": "format json"})
        return Contest([lath, peer], reading.expected(file), partial(read_json_lines, file))

    def convert(name: str, _threads: int) -> Contest:
        file = inputs.standard(name, "zstd")
        lath = Command(LATH, lambda out: [lath_program("lath-cli", "lath"), "convert", file, out, "--codec", "snappy"])
        peer = Python("DuckDB", duckdb_convert, file, {"options": "format parquet, compression snappy"})
        return Contest([lath, peer], reading.expected(file))

    for name in ("lineitem-part", "flights", "text", "nested"):
        yield Case(f"cat-{name}", [CAT], partial(cat, name), threads=2)
        yield Case(f"convert-{name}", [CONVERT], partial(convert, name), threads=2)
