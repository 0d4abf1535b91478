"""The ways to time an engine: as a job of a Rust worker, as a Python function, or as a whole command.

An engine has one long-lived process per thread count, confined to that many cores.
"""

import functools
import io
import itertools
import json
import multiprocessing
import os
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.builds import lath_program, peers_program
from harness.cases import LATH, Effort, Sample
from harness.digest import digest

Options = Mapping[str, Any]


def combinations(**choices: Sequence[Any]) -> list[Options]:
    """Every way to take one value of each setting."""
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def confine(threads: int) -> None:
    """Some engines run I/O threads beside their pool, so the count of cores is what makes the contest even."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])


def repeat(job: Callable[[], Any], effort: Effort) -> tuple[Sample, Any]:
    """The quickest run and the last result. Dropping a result is not timed."""
    sample, first = Sample(float("inf"), runs=0), time.perf_counter()
    while True:
        start = time.perf_counter()
        result = job()
        if isinstance(result, Iterator):
            deque(result, maxlen=0)
        sample.seconds = min(sample.seconds, time.perf_counter() - start)
        sample.runs += 1
        if sample.runs >= effort.runs and time.perf_counter() - first >= effort.seconds:
            return sample, result
        del result


def describe(settings: Options) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items())


def start_rust(program: Path, threads: int) -> "subprocess.Popen[str]":
    pipe = subprocess.PIPE
    return subprocess.Popen([program, "serve"], stdin=pipe, stdout=pipe, text=True, preexec_fn=lambda: confine(threads))


running_rust = functools.cache(start_rust)


@dataclass
class Rust:
    """A job of `lath-bench` if the engine's name starts with "lath", and otherwise of `peers-bench`."""

    engine: str
    job: str
    file: Path
    options: Options = field(default_factory=dict)
    """What the work is."""
    settings: Options = field(default_factory=dict)
    """How to do it. Only an engine's best settings count."""
    fresh: bool = False
    """Whether to start a new process, as a measure of peak memory needs."""

    @property
    def setting(self) -> str:
        return describe(self.settings)

    def measure(self, effort: Effort) -> Sample:
        program = lath_program() if self.engine.startswith(LATH) else peers_program()
        words = [self.job, str(self.file)]
        for name, value in {**self.options, **self.settings, **vars(effort)}.items():
            if value is not None:
                words += [f"--{name.replace('_', '-')}", json.dumps(value) if isinstance(value, bool) else str(value)]
        process = (start_rust if self.fresh else running_rust)(program, effort.threads)
        assert process.stdin and process.stdout
        print(*words, sep="\t", file=process.stdin, flush=True)
        answer = process.stdout.readline()
        if self.fresh:
            process.communicate()
        if not answer:
            running_rust.cache_clear()
            raise subprocess.SubprocessError(f"{program.name} {' '.join(words)}")
        return Sample(**json.loads(answer))


def start_python(_engine: str, threads: int) -> ProcessPoolExecutor:
    # Polars and pyarrow read these when they are imported, and the process starts with its first task.
    os.environ.update(POLARS_MAX_THREADS=str(threads), OMP_NUM_THREADS=str(threads), LATH_BENCH_THREADS=str(threads))
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), confine, (threads,))


running_python = functools.cache(start_python)


def memory(kind: str) -> int:
    """A line of Linux's account of this process, in bytes: VmRSS is what it holds, and VmHWM the most that it has."""
    (line,) = (line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(kind))
    return 1024 * int(line.split()[1])


def thread_count() -> int:
    """The threads that a Python job may use."""
    return int(os.environ["LATH_BENCH_THREADS"])


@dataclass
class Python:
    """`prepare(file, **options, **settings)` is called in the engine's process, and returns the job.

    The job returns a table, an iterator of batches (which is drained within the time), a `BytesIO` that it wrote, or
    the path of a file that it wrote.
    """

    engine: str
    prepare: Callable[..., Callable[[], Any]]
    file: Path
    options: Options = field(default_factory=dict)
    settings: Options = field(default_factory=dict)
    fresh: bool = False
    """Whether to start a new process, and measure how much the job adds to its peak memory."""

    @property
    def setting(self) -> str:
        return describe(self.settings)

    def measure(self, effort: Effort) -> Sample:
        if self.fresh:
            with start_python(self.engine, effort.threads) as process:
                return process.submit(self.measure_here, effort).result()
        return running_python(self.engine, effort.threads).submit(self.measure_here, effort).result()

    def measure_here(self, effort: Effort) -> Sample:
        job = self.prepare(self.file, **self.options, **self.settings)
        if self.fresh:
            # This forgets the peak of the imports.
            Path("/proc/self/clear_refs").write_text("5")
        before = memory("VmRSS") if self.fresh else 0
        sample, result = repeat(job, effort)
        if self.fresh:
            sample.peak = memory("VmHWM") - before
        if isinstance(result, io.BytesIO | Path):
            written = result.read_bytes() if isinstance(result, Path) else result.getbuffer()
            sample.bytes = len(written)
            if effort.check:
                effort.output.write_bytes(written)
        elif effort.check:
            sample.digest = digest(job() if isinstance(result, Iterator) else [result])
        return sample


@dataclass
class Command:
    """A command, timed from start to exit. `words` gets the path to write, or leaves it out to write to stdout."""

    engine: str
    words: Callable[[Path], Sequence[str | Path]]
    setting: str = ""

    def measure(self, effort: Effort) -> Sample:
        words = self.words(effort.output)

        def job() -> None:
            with open(os.devnull if effort.output in words else effort.output, "wb") as stdout:
                subprocess.run(words, stdout=stdout, check=True, preexec_fn=lambda: confine(effort.threads))

        sample, _ = repeat(job, effort)
        sample.bytes = effort.output.stat().st_size
        return sample
