"""Runs one contest: each entrant in turn, checked against the expected values."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.cases import FLOOR, LATH, Contest, Effort, Entrant, Sample
from harness.digest import Digest
from harness.entrants import Rust
from harness.inputs import scratch
from harness.report import environment

CLOSE_PEER = 1.25
"""A peer that has been within this factor of the fastest may yet win, so it is timed in full. Others are brief."""
CLOSE_SETTING = 1.05
"""Such a peer is timed at each setting that has been within this factor of its best."""


class WrongValuesError(Exception):
    pass


class History:
    """The expected digests, and the peers' checks and best times in earlier runs, which spare later runs some work.

    No figure that is reported comes from here.
    """

    def __init__(self, folder: Path, *, forget: bool) -> None:
        self.path = folder / "history.json"
        self.versions = environment()
        saved = json.loads(self.path.read_text()) if self.path.exists() else {}
        self.entries: dict[str, Any] = saved["entries"] if saved.get("versions") == self.versions else {}
        if forget:
            self.entries = {key: entry for key, entry in self.entries.items() if "times of " not in key}

    def recall(self, key: str, compute: Callable[[], Any]) -> Any:
        if key not in self.entries:
            self.entries[key] = compute()
        return self.entries[key]

    def save(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_name(scratch().name)
        partial.write_text(json.dumps({"versions": self.versions, "entries": self.entries}))
        partial.replace(self.path)


def read_with_arrow_rs(path: Path) -> Digest:
    return Rust("arrow-rs", "scan", path).measure(Effort(1, 1, 0, True, path)).digest or []


def check(entrant: Entrant, effort: Effort, contest: Contest, expected: Digest) -> Sample:
    effort.output.unlink(missing_ok=True)
    sample = entrant.measure(replace(effort, check=True))
    found = sample.digest if sample.digest is not None else (contest.read_output or read_with_arrow_rs)(effort.output)
    if found != expected:
        raise WrongValuesError(f"{entrant.engine} {entrant.setting}: the digests are {found}, not {expected}")
    return sample


def repeats(usual: float, *, brief: bool) -> tuple[int, float]:
    """The least runs and seconds for a job that takes `usual` seconds. Polars needs three runs to warm its heap."""
    if brief:
        return 3 if usual < 0.1 else 2 if usual < 0.3 else 1, 0.03
    return 5 if usual < 0.15 else 3, 0.15


def run(contest: Contest, name: str, threads: int, history: History, *, quick: bool) -> dict[str, dict[str, Any]]:
    """Each engine's best sample, with the setting that gave it."""
    expected = history.recall(f"digest of {name}", contest.expected) if contest.expected else None
    passed: list[str] = history.recall(f"checked in {name} on {threads}", list)
    past: dict[str, dict[str, float]] = history.recall(f"{'quick ' * quick}times of {name} on {threads}", dict)
    fastest = min((min(times.values()) for engine, times in past.items() if engine != FLOOR), default=0.1)
    best: dict[str, dict[str, Any]] = {}
    for engine in dict.fromkeys(entrant.engine for entrant in contest.entrants):
        times = dict(past.get(engine, {}))
        usual = min(times.values(), default=fastest)
        brief = quick or usual > CLOSE_PEER * fastest
        runs, seconds = (1, 0.0) if contest.best_by == "peak" else repeats(usual, brief=brief)
        effort = Effort(threads, runs, seconds, False, scratch() / "output.parquet")
        limit = usual * (1 if brief else CLOSE_SETTING)
        entrants = [each for each in contest.entrants if each.engine == engine]
        entrants = [each for each in entrants if times.get(each.setting, 0) <= limit] or entrants
        if engine.startswith(LATH) and expected is not None:
            samples = [check(entrant, effort, contest, expected) for entrant in entrants]
        else:
            samples = [entrant.measure(effort) for entrant in entrants]
        scores = [getattr(sample, contest.best_by) for sample in samples]
        winner = scores.index(min(scores))
        best[engine] = {**vars(samples[winner]), "setting": entrants[winner].setting}
        if not engine.startswith(LATH):
            for entrant, score in zip(entrants, scores, strict=True):
                past.setdefault(engine, {})[entrant.setting] = min(score, times.get(entrant.setting, score))
            if (
                engine != FLOOR
                and expected is not None
                and (label := f"{engine} {best[engine]['setting']}") not in passed
            ):
                check(entrants[winner], replace(effort, runs=1, seconds=0), contest, expected)
                passed.append(label)
    history.save()
    return best
