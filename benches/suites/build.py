"""Times a clean build of a small reader with four codecs, and weighs it. Slow, so it runs only when named."""

import functools
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import BENCHES
from harness.builds import cargo_build
from harness.cases import FLOOR, LATH, Case, Contest, Effort, Sample, Table
from harness.inputs import Inputs

ORDER = 99
OPT_IN = True
FEATURES = {
    LATH: "lath",
    f"{LATH}, default features": "lath-defaults",
    "arrow-rs": "arrow",
    "arrow-rs without Arrow": "parquet",
    FLOOR: "codecs",
}
TIME = Table("Clean release build", target=4, against=("arrow-rs",))
SIZE = Table("Bytes added to a stripped LTO binary", target=2, metric="bytes", against=("arrow-rs without Arrow",))


@functools.cache
def build(feature: str, threads: int, *, small: bool) -> tuple[float, int]:
    """The time of a clean build of `benches/footprint`, and the size of its program."""
    folder = BENCHES / "footprint"
    subprocess.run(["cargo", "fetch", "--quiet"], cwd=folder, check=True)
    profile = {"LTO": "fat", "CODEGEN_UNITS": "1", "STRIP": "true"} if small else {}
    with tempfile.TemporaryDirectory() as target:
        start = time.perf_counter()
        programs = cargo_build(folder, Path(target), f"--features={feature}", f"--jobs={threads}", **profile)
        return time.perf_counter() - start, (programs / "footprint").stat().st_size


@dataclass
class Build:
    engine: str
    small: bool
    setting: str = ""

    def measure(self, effort: Effort) -> Sample:
        seconds, size = build(FEATURES[self.engine], effort.threads, small=self.small)
        return Sample(seconds, bytes=size - build("", effort.threads, small=self.small)[1])


def cases(_: Inputs) -> Iterator[Case]:
    yield Case("time", [TIME], lambda _: Contest([Build(engine, False) for engine in FEATURES], None), threads=2)
    yield Case("size", [SIZE], lambda _: Contest([Build(engine, True) for engine in FEATURES], None), threads=2)
