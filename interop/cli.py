"""Runs the `lath` command, and parses its JSON Lines back into plain values."""

import base64
import json
import os
import re
import subprocess
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq

from interop.values import is_list

ROOT = Path(__file__).parent.parent
LATH = Path(os.environ.get("LATH", ROOT / "target/debug/lath"))
NANOS_PER_DAY = 86_400 * 10**9


class LathError(Exception):
    """The command reported bad data or an I/O failure. A crash or bad usage is an AssertionError instead."""


def lath(*args: object) -> str:
    """The command's standard output."""
    done = subprocess.run([LATH, *map(str, args)], capture_output=True, encoding="utf-8", check=False)
    if done.returncode == 1:
        raise LathError(done.stderr)
    assert done.returncode == 0, f"exit {done.returncode}: {done.stderr}"
    return done.stdout


def write(table: pa.Table, folder: Path, *options: object) -> Path:
    """The table as lath writes it. No Arrow schema goes along, so readers have only Parquet's own types to go by."""
    pq.write_table(table, folder / "source.parquet", store_schema=False)
    lath("convert", folder / "source.parquet", folder / "lath.parquet", *options)
    assert findings(folder / "lath.parquet") == []
    return folder / "lath.parquet"


def findings(path: Path, severity: str | None = None) -> list[str]:
    """The messages of a deep validation, of one severity or of both."""
    done = subprocess.run([LATH, "validate", "--deep", "--json", path], capture_output=True, check=False)
    (report,) = json.loads(done.stdout)["files"]
    assert done.returncode == (0 if report["valid"] else 1)
    return [finding["message"] for finding in report["findings"] if severity in (None, finding["severity"])]


def cat(path: Path, *options: object, schema: pa.Schema | None = None) -> dict[str, list[Any]]:
    """Each column's plain values. JSON does not carry types, so they come from `schema`, or else from pyarrow."""
    schema = schema or pq.read_schema(path)
    rows = [json.loads(line) for line in lath("cat", path, "--format", "jsonl", *options).split("\n")[:-1]]
    names = schema.names
    assert all(list(row) == names for row in rows), f"columns {list(rows[0])}, expected {names}"
    return {name: parse([row[name] for row in rows], kind) for name, kind in zip(names, schema.types)}


def parse(cells: list[Any], kind: pa.DataType) -> list[Any]:
    return [None if cell is None else parse_cell(cell, kind) for cell in cells]


def parse_cell(cell: Any, kind: pa.DataType) -> Any:
    types = pa.types
    if types.is_dictionary(kind):
        return parse_cell(cell, kind.value_type)
    if types.is_struct(kind):
        assert list(cell) == kind.names
        return {field.name: parse([cell[field.name]], field.type)[0] for field in kind}
    if types.is_map(kind):
        entries = list(cell.items()) if isinstance(cell, dict) else [(e["key"], e["value"]) for e in cell]
        return list(zip(parse([e[0] for e in entries], kind.key_type), parse([e[1] for e in entries], kind.item_type)))
    if is_list(kind):
        return parse(cell, kind.value_type)
    if types.is_floating(kind):
        return float(kind.to_pandas_dtype()(float(cell)))
    if types.is_decimal(kind):
        return Decimal(cell)
    if types.is_temporal(kind):
        return parse_temporal(cell, kind)
    if isinstance(kind, pa.JsonType):
        return json.dumps(cell, separators=(",", ":"), ensure_ascii=False)
    if isinstance(kind, pa.UuidType):
        return UUID(cell).bytes
    if "binary" in str(kind):
        return base64.b64decode(cell, validate=True)
    return cell


def parse_temporal(cell: str, kind: pa.DataType) -> int:
    if pa.types.is_date(kind):
        return days(cell)
    if pa.types.is_time(kind):
        return nanoseconds(cell)
    assert cell.endswith("Z") == (kind.tz is not None), f"{cell} as {kind}"
    day, time = cell.split("T")
    return days(day) * NANOS_PER_DAY + nanoseconds(time)


def days(iso: str) -> int:
    """Days since 1970. Python's dates end at 9999, but the calendar repeats every 400 years."""
    year, month, day = map(int, iso.rsplit("-", 2))
    cycles, year = divmod(year - 2000, 400)
    return (date(2000 + year, month, day) - date(1970, 1, 1)).days + cycles * 146_097


def nanoseconds(iso: str) -> int:
    parts = re.fullmatch(r"(\d\d):(\d\d):(\d\d)(?:\.(\d{1,9}))?Z?", iso)
    assert parts, f"{iso} is not a time"
    return ((int(parts[1]) * 60 + int(parts[2])) * 60 + int(parts[3])) * 10**9 + int((parts[4] or "").ljust(9, "0"))
