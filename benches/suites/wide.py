"""Reads two columns of a file with 5,000 columns in 10 row groups, reads all of it, and writes it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from harness import reading, writing
from harness.cases import Case, Contest, Table
from harness.inputs import Inputs
from harness.tables import scaled

ORDER = 7
ROWS_PER_GROUP = 100
PICK = Table("Two of 5,000 columns", target=4)
ALL = Table("All of 5,000 columns", target=2)


def cases(inputs: Inputs) -> Iterator[Case]:
    count, rows = max(3, scaled(5000, inputs.scale)), 10 * ROWS_PER_GROUP

    def table() -> pa.Table:
        rng, words = inputs.rng("wide"), np.array(["low", "medium", "high", "unknown"])
        kinds = [lambda: rng.standard_normal(rows)] * 3 + [
            lambda: rng.poisson(20, rows),
            lambda: rng.choice(words, rows),
        ]
        return pa.table({f"feature_{number}": kinds[number % len(kinds)]() for number in range(count)})

    def file() -> Path:
        return inputs.parquet("wide", table, row_group_size=ROWS_PER_GROUP)

    def two_columns(threads: int) -> Contest:
        return reading.scan(file(), threads, [f"feature_{count // 3}", f"feature_{count - 1}"], floor=False)

    yield Case("two-columns", [PICK], two_columns)
    yield Case("read", [ALL], lambda threads: reading.scan(file(), threads))
    yield Case("write", [replace(ALL, needs=writing.SIZE)], lambda _: writing.write(file(), "snappy", ROWS_PER_GROUP))
