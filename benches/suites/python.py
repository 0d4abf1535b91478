"""Reads a file to a pyarrow.Table through the Python module, against pyarrow.parquet.read_table. Both use defaults."""

import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from harness import reading
from harness.builds import lath_module
from harness.cases import LATH, Case, Contest, Table
from harness.entrants import Python
from harness.inputs import CODECS, Inputs
from harness.tables import TABLES

ORDER = 14
TO_PYARROW = Table("Python: file to `pyarrow.Table`", target=2)


def lath_read(file: Path, folder: Path) -> reading.Job:
    sys.path.insert(0, str(folder))
    lath = import_module("lath")
    return lambda: pa.table(lath.read(file))


def pyarrow_read(file: Path) -> reading.Job:
    return lambda: pq.read_table(file)


def cases(inputs: Inputs) -> Iterator[Case]:
    def contest(name: str, codec: str, _threads: int) -> Contest:
        file = inputs.standard(name, codec)
        entrants = Python(LATH, lath_read, file, {"folder": lath_module()}), Python("pyarrow", pyarrow_read, file)
        return Contest(entrants, reading.expected(file))

    for name in TABLES:
        for codec in CODECS:
            yield Case(f"{name}-{codec}", [TO_PYARROW], partial(contest, name, codec))
