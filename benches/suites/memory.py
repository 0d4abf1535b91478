"""Compares peak memory with arrow-rs's, in a streaming scan and in a streaming copy."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa

from harness import reading
from harness.cases import LATH, Case, Contest, Table
from harness.entrants import Rust
from harness.inputs import Inputs
from harness.tables import scaled

ORDER = 9
SCAN = Table("Peak memory of a scan", target=1, metric="peak")
COPY = Table("Peak memory of a read that feeds a write", target=1, metric="peak")


def one_row_group(inputs: Inputs) -> Path:
    """2 GB in one row group: numbers that do not compress, and strings."""
    rows = scaled(12_000_000, inputs.scale)

    def table() -> pa.Table:
        rng = inputs.rng("one row group")
        numbers = {f"number_{index}": rng.standard_normal(rows) for index in range(4)}
        letters = pa.py_buffer(rng.integers(ord("a"), ord("z") + 1, rows * 132, dtype="uint8"))
        strings = pa.Array.from_buffers(pa.binary(132), rows, [None, letters])
        chunks = [strings[start : start + 2**20].cast(pa.string()) for start in range(0, rows, 2**20)]
        return pa.table({**numbers, "letters": pa.chunked_array(chunks)})

    return inputs.parquet("one-row-group", table, row_group_size=rows, compression="none")


def cases(inputs: Inputs) -> Iterator[Case]:
    def contest(job: str, make: Callable[[], Path], threads: int) -> Contest:
        file, split = make(), {"split": "none" if threads == 1 else "row-groups"}
        arrow = [Rust("arrow-rs", job, file, split, {"strings": kind}, fresh=True) for kind in ("views", "offsets")]
        return Contest([Rust(LATH, job, file, fresh=True), *arrow], reading.expected(file), best_by="peak")

    for name in ("lineitem", "text", "nested"):
        yield Case(f"scan-{name}", [SCAN], partial(contest, "scan", partial(inputs.standard, name)))
    yield Case("scan-2-gb-row-group", [SCAN], partial(contest, "scan", partial(one_row_group, inputs)))
    for name in ("lineitem", "text", "nested"):
        yield Case(f"copy-{name}", [COPY], partial(contest, "copy", partial(inputs.standard, name)), threads=1)
