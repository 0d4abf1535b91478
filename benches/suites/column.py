"""Scans one large text column in one row group on two threads, which leaves only its pages to share out."""

from collections.abc import Iterator
from functools import partial

import pyarrow.parquet as pq

from harness import reading
from harness.cases import Case, Contest, Table
from harness.inputs import CODECS, Inputs

ORDER = 3
COLUMN = Table("One text column in one row group", target=1.8)


def cases(inputs: Inputs) -> Iterator[Case]:
    def contest(codec: str, threads: int) -> Contest:
        rows = pq.read_metadata(inputs.standard("text")).num_rows
        options = {"compression": codec, "row_group_size": rows}
        file = inputs.parquet(f"column-{codec}", lambda: inputs.table("text").select(["text"]), **options)
        return reading.scan(file, threads)

    for codec in CODECS:
        yield Case(codec, [COLUMN], partial(contest, codec), threads=2)
