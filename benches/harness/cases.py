"""What a suite is made of: cases, the entrants that compete in each, and the tables that show the outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from harness.digest import Digest

LATH, FLOOR = "lath", "floor"


@dataclass(frozen=True)
class Effort:
    """How one entrant is to be measured: at least `runs` times and for `seconds`, and then checked or not."""

    threads: int
    runs: int
    seconds: float
    check: bool
    output: Path
    """Where a job that writes leaves its file."""


@dataclass
class Sample:
    seconds: float
    """The quickest run."""
    runs: int = 1
    peak: int | None = None
    """The most memory that the process had resident."""
    bytes: int | None = None
    """The size of what was written."""
    digest: Digest | None = None


class Entrant(Protocol):
    """One engine with one choice of settings. See `entrants.py`."""

    @property
    def engine(self) -> str: ...

    @property
    def setting(self) -> str: ...

    def measure(self, effort: Effort) -> Sample: ...


@dataclass(frozen=True)
class Table:
    """One comparison. The ratio of a row is the best peer's figure over lath's, so more is better."""

    title: str
    target: float | None = None
    metric: Literal["seconds", "bytes", "peak"] = "seconds"
    subject: str = LATH
    against: tuple[str, ...] = ()
    """The peers that count, if not all of them."""
    needs: "Table | None" = None
    """A table whose target must be met for the same case's ratio to count here."""


@dataclass
class Contest:
    entrants: Sequence[Entrant]
    expected: Callable[[], Digest] | None
    """What every entrant must read, or what must be read from its output. None if the work has no values."""
    read_output: Callable[[Path], Digest] | None = None
    """Reads an entrant's output, if that is not Parquet."""
    best_by: Literal["seconds", "peak"] = "seconds"
    """What picks an engine's best setting. A peak needs only one run."""


@dataclass
class Case:
    name: str
    tables: Sequence[Table]
    prepare: Callable[[int], Contest]
    """Makes the inputs, and the entrants for a thread count. It is called only for the cases that are run."""
    threads: int | None = None
    """The one thread count that makes sense, if there is one."""
