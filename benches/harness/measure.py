"""Runs one contest: each entrant in turn, checked against the expected values."""

import copy
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import BENCHES
from harness.cases import FLOOR, LATH, Contest, Effort, Entrant, Sample
from harness.digest import Digest
from harness.entrants import Rust
from harness.inputs import scratch

CLOSE_PEER = 1.25
"""A peer that has been within this factor of the fastest may yet win, so it is timed in full. Others run once."""
CLOSE_SETTING = 1.05
"""Such a peer is timed at each setting that has been within this factor of its best."""


class WrongValuesError(Exception):
    pass


class History:
    """The expected digests and the peers' best times in earlier runs, which spare later runs what cannot win.

    No figure that is reported comes from here.
    """

    def __init__(self, folder: Path, *, forget: bool) -> None:
        self.path = folder / "history.json"
        self.versions = [(BENCHES / name).read_text() for name in ("requirements.txt", "peers/Cargo.toml")]
        saved = json.loads(self.path.read_text()) if self.path.exists() and not forget else {}
        self.entries: dict[str, Any] = saved["entries"] if saved.get("versions") == self.versions else {}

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


def checked(entrant: Entrant, effort: Effort, contest: Contest, expected: Digest | None) -> Sample:
    effort.output.unlink(missing_ok=True)
    sample = entrant.measure(effort)
    if effort.check:
        found = sample.digest
        if found is None:
            found = (contest.read_output or read_with_arrow_rs)(effort.output)
        if found != expected:
            raise WrongValuesError(f"{entrant.engine} {entrant.setting}: the digests are {found}, not {expected}")
    return sample


def run(contest: Contest, name: str, threads: int, history: History, *, quick: bool) -> dict[str, dict[str, Any]]:
    """Each engine's best sample, with the setting that gave it."""
    expected = history.recall(name, contest.expected) if contest.expected else None
    past: dict[str, dict[str, float]] = history.recall(f"{name} on {threads}", dict)
    best: dict[str, dict[str, Any]] = {}
    fastest = min((min(times.values()) for engine, times in past.items() if engine != FLOOR and times), default=0)
    earlier = copy.deepcopy(past)
    for entrant in contest.entrants:
        times = earlier.get(entrant.engine, {})
        before = times.get(entrant.setting)
        behind = before is not None and min(times.values()) > CLOSE_PEER * fastest
        if before is not None and before > (1 if behind or quick else CLOSE_SETTING) * min(times.values()):
            continue
        check = before is None and expected is not None and entrant.engine != FLOOR
        runs, seconds = (1, 0.0) if contest.best_by == "peak" else (1, 0.05) if quick or behind else (3, 0.2)
        sample = checked(
            entrant, Effort(threads, runs, seconds, check, scratch() / "output.parquet"), contest, expected
        )
        score = getattr(sample, contest.best_by)
        if not entrant.engine.startswith(LATH):
            past.setdefault(entrant.engine, {})[entrant.setting] = min(score, before or score)
        if entrant.engine not in best or score < best[entrant.engine][contest.best_by]:
            best[entrant.engine] = {**vars(sample), "digest": None, "setting": entrant.setting}
    history.save()
    return best
