"""Opens and reads a file of 32 rows and 19 columns."""

from collections.abc import Iterator

from harness import reading
from harness.cases import Case, Contest, Table
from harness.inputs import Inputs

ORDER = 8


def cases(inputs: Inputs) -> Iterator[Case]:
    def contest(threads: int) -> Contest:
        return reading.scan(inputs.parquet("tiny", lambda: inputs.table("flights")[:32]), threads, floor=False)

    yield Case("32-rows", [Table("A file of 32 rows", target=4)], contest, threads=1)
