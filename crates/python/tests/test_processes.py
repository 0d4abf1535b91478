"""The module among threads, forks and signals."""

import contextlib
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lath

ROWS = 300_000


@pytest.fixture(scope="module")
def large(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A file that is read on several threads."""
    path = tmp_path_factory.mktemp("large") / "large.parquet"
    pq.write_table(pa.table({"n": range(ROWS), "s": [str(row) for row in range(ROWS)]}), path)
    return path


def in_a_fork(work: Callable[[], None]) -> None:
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_no_other_package_is_needed(trips: Path, out: Path) -> None:
    job = "import lath, sys; lath.write(sys.argv[2], lath.read(sys.argv[1]))"
    subprocess.run([sys.executable, "-S", "-c", job, trips, out], check=True)
    assert pq.read_table(out) == pq.read_table(trips)


def test_a_forked_worker_reads_and_writes_while_its_parent_does(large: Path, out: Path) -> None:
    file, writer = lath.open(large), lath.Writer(out)
    batches = iter(file.batches())
    writer.write(next(batches))

    def work() -> None:
        nonlocal writer
        lath.write(out.with_name("child.parquet"), file.read())
        with pytest.raises(lath.Error, match="before a fork"):
            next(batches)
        with pytest.raises(lath.Error, match="before a fork"):
            writer.finish()
        del writer

    in_a_fork(work)
    writer.write(batches)
    writer.finish()
    assert pq.read_table(out) == pq.read_table(out.with_name("child.parquet")) == pq.read_table(large)


def test_other_threads_run_while_lath_waits(trips: Path, tmp_path: Path) -> None:
    def work() -> None:
        # Opening a pipe waits for its other end, which only a thread that has the GIL can open.
        os.mkfifo(pipe := tmp_path / "pipe")
        sys.setswitchinterval(1000)
        threading.Timer(0.05, pipe.write_bytes, [trips.read_bytes()]).start()
        assert len(lath.read(pipe)) == 200

    in_a_fork(work)


def export_and_ignore_errors(scan: lath.Dataset, _out: Path) -> None:
    with contextlib.suppress(OSError):
        pa.table(scan)
    time.sleep(0)


@pytest.mark.parametrize(
    "job",
    [
        lambda scan, _: scan.read(),
        lambda scan, _: list(scan),
        export_and_ignore_errors,
        lambda scan, out: lath.write(out, scan),
    ],
    ids=["read", "iterate", "export", "write"],
)
def test_ctrl_c_stops_a_job(job: Callable[[lath.Dataset, Path], object], large: Path, out: Path) -> None:
    def work() -> None:
        # A batch for each row of each copy of the file would take hours.
        scan = lath.dataset(copies, batch_rows=1)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            job(scan, out)
        assert not out.exists()

    copies = [out.with_name(f"{number}.parquet") for number in range(500)]
    for copy in copies:
        copy.symlink_to(large)
    in_a_fork(work)


def test_the_examples_in_the_manual_run(trips: Path, tmp_path: Path) -> None:
    manual = (trips.parents[1] / "docs/python.md").read_text()
    (tmp_path / "testdata").symlink_to(trips.parent)
    (tmp_path / "examples.py").write_text("".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)))
    subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, check=True)
    dear = pq.read_table(trips, filters=[("fare", ">", 50), ("driver", "!=", "")])
    assert pq.read_table(tmp_path / "clean")["fare"] == dear["fare"]
