"""Reads the same 15 files and keeps all of each in memory, against Polars."""

from collections.abc import Iterator
from functools import partial

from harness import reading
from harness.cases import LATH, Case, Contest, Table
from harness.entrants import Python, Rust
from harness.inputs import CODECS, Inputs
from harness.tables import TABLES

ORDER = 2
WHOLE = Table("Whole file into memory", target=1.5)


def cases(inputs: Inputs) -> Iterator[Case]:
    def contest(name: str, codec: str, _threads: int) -> Contest:
        file = inputs.standard(name, codec)
        polars = [Python("Polars", reading.polars_read, file, settings=settings) for settings in reading.POLARS_WHOLE]
        return Contest([Rust(LATH, "whole", file), *polars], reading.expected(file))

    for name in TABLES:
        for codec in CODECS:
            yield Case(f"{name}-{codec}", [WHOLE], partial(contest, name, codec))
