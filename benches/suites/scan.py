"""Scans five tables, each uncompressed, in Snappy and in zstd."""

from collections.abc import Iterator
from functools import partial

from harness import reading
from harness.cases import Case, Contest, Table
from harness.inputs import CODECS, Inputs
from harness.tables import TABLES

ORDER = 1
SCAN = Table("Scan", target=2)


def cases(inputs: Inputs) -> Iterator[Case]:
    def contest(name: str, codec: str, threads: int) -> Contest:
        return reading.scan(inputs.standard(name, codec), threads)

    for name in TABLES:
        for codec in CODECS:
            yield Case(f"{name}-{codec}", [SCAN], partial(contest, name, codec))
