"""Writes the five tables to memory in Snappy and in zstd, and compares the sizes too."""

from collections.abc import Iterator
from functools import partial

from harness import writing
from harness.cases import Case, Contest, Table
from harness.entrants import Rust
from harness.inputs import Inputs
from harness.tables import TABLES

ORDER = 5
WRITE = Table("Write", target=2, needs=writing.SIZE)
COMPACT = Table("Size with `compact`, against every peer", target=1, metric="bytes", subject="lath compact")


def cases(inputs: Inputs) -> Iterator[Case]:
    def contest(name: str, codec: str, _threads: int) -> Contest:
        file = inputs.standard(name)
        contest = writing.write(file, codec)
        if codec == "zstd":
            contest.entrants = [
                *contest.entrants,
                Rust(COMPACT.subject, "write", file, {"codec": codec, "compact": True}),
            ]
        return contest

    for name in TABLES:
        yield Case(f"{name}-snappy", [WRITE, writing.SIZE], partial(contest, name, "snappy"))
        yield Case(f"{name}-zstd", [WRITE, writing.SIZE, COMPACT], partial(contest, name, "zstd"))
