"""Scans and writes tables of many more shapes, as a check that the main inputs are not special."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness import reading, writing
from harness.cases import Case, Contest, Table
from harness.inputs import Inputs
from harness.tables import lists_of, scaled, with_nulls

ORDER = 15
OPT_IN = True
SCAN = Table("Scan of more shapes, uncompressed", target=2)
WRITE = Table("Write of more shapes, in Snappy", target=2, needs=writing.SIZE)
Random = np.random.Generator


def phrases(rng: Random, rows: int, alphabet: str, words: int) -> pa.Array:
    """Up to so many words each, from a vocabulary of 5,000."""
    vocabulary = pa.array(["".join(rng.choice(list(alphabet), size)) for size in rng.integers(2, 10, 5000)])
    lengths = rng.integers(0, words + 1, rows)
    return pc.binary_join(lists_of(vocabulary.take(rng.integers(0, 5000, lengths.sum())), lengths), " ")


def logs(rng: Random, rows: int) -> dict[str, Any]:
    return {
        "at": pa.array(np.cumsum(rng.integers(0, 2000, rows)) + 1_700_000_000_000, pa.timestamp("us")),
        "level": pa.array(["info", "debug", "warn", "error"]).take(rng.choice(4, rows, p=[0.9, 0.07, 0.02, 0.01])),
        "request": pa.array([rng.bytes(16).hex() for _ in range(rows)]),
        "message": phrases(rng, rows, "etaoinshrdlu", 50),
        "error": pa.nulls(rows, pa.string()),
    }


def pairs(rng: Random, rows: int) -> dict[str, Any]:
    lengths = rng.poisson(4, rows)
    keys = pa.array([f"key_{number}" for number in range(40)]).take(np.arange(lengths.sum()) % 40)
    entries = pa.StructArray.from_arrays([keys, phrases(rng, len(keys), "abcdef", 2)], ["key", "value"])
    return {"labels": lists_of(entries, lengths)}


def structs(rng: Random, rows: int) -> dict[str, Any]:
    def struct(fields: list[pa.Array]) -> pa.Array:
        names = [f"field_{number}" for number in range(len(fields))]
        return pa.StructArray.from_arrays(fields, names, mask=pa.array(rng.random(rows) < 0.1))

    def leaves() -> list[pa.Array]:
        return [
            with_nulls(rng.integers(0, 100, rows), 0.2, rng),
            pa.array(rng.random(rows)),
            pa.array(rng.random(rows) < 0.5),
        ]

    return {"record": struct([struct(leaves()), struct(leaves()), *leaves()])}


def tokens(rng: Random, rows: int) -> dict[str, Any]:
    lengths = rng.integers(1, 600, rows)
    ids = (rng.zipf(1.2, lengths.sum()) % 50_000).astype(np.int32)
    return {"ids": lists_of(pa.array(ids), lengths), "mask": lists_of(pa.array(np.ones(len(ids), np.int8)), lengths)}


def narrow(rng: Random, rows: int) -> dict[str, Any]:
    return {kind: rng.integers(0, 100, rows).astype(kind) for kind in ("int8", "int16", "int32")}


def runs(rng: Random, rows: int) -> dict[str, Any]:
    def repeated(length: int) -> Any:
        return np.cumsum(rng.random(rows) < 1 / length)

    names = pa.array([f"customer number {number}" for number in range(1000)])
    return {
        "short": repeated(4) % 500,
        "medium": repeated(30) % 5000,
        "long": repeated(5000),
        "name": names.take(repeated(100) % 1000),
    }


def features(rng: Random, rows: int) -> dict[str, Any]:
    return {f"x_{number}": rng.standard_normal(rows, np.float32) for number in range(300)}


# Each with its rows at scale 1, and pyarrow's options.
TABLES: dict[str, tuple[Callable[[Random, int], dict[str, Any]], int, dict[str, Any]]] = {
    "logs": (logs, 200_000, {}),
    "logs-small-groups": (logs, 200_000, {"row_group_size": 500}),
    "logs-v2-checksums": (logs, 200_000, {"data_page_version": "2.0", "write_page_checksum": True}),
    "logs-no-dictionary": (logs, 200_000, {"use_dictionary": False}),
    "not-ascii": (lambda rng, rows: {"text": phrases(rng, rows, "данных表格列é", 20)}, 200_000, {}),
    "short-strings": (lambda rng, rows: {"name": phrases(rng, rows, "etaoinshrdlu", 3)}, 1_500_000, {}),
    "pairs": (pairs, 300_000, {}),
    "structs": (structs, 500_000, {}),
    "tokens": (tokens, 20_000, {}),
    "narrow-integers": (narrow, 2_000_000, {}),
    "runs": (runs, 2_000_000, {}),
    "features": (features, 30_000, {}),
}


def cases(inputs: Inputs) -> Iterator[Case]:
    def file(name: str) -> Path:
        columns, rows, options = TABLES[name]

        def table() -> pa.Table:
            return pa.table(columns(inputs.rng(name), scaled(rows, inputs.scale)))

        return inputs.parquet(f"variety-{name}", table, compression="none", **options)

    def scan(name: str, threads: int) -> Contest:
        return reading.scan(file(name), threads)

    def write(name: str, _threads: int) -> Contest:
        return writing.write(file(name), "snappy")

    for name, (_, _, options) in TABLES.items():
        yield Case(f"scan-{name}", [SCAN], partial(scan, name))
        if not options:
            yield Case(f"write-{name}", [WRITE, writing.SIZE], partial(write, name))
