"""Turns samples into rows with ratios, saves them, and prints them as Markdown tables."""

import json
import platform
import subprocess
import tomllib
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from harness import BENCHES
from harness.cases import FLOOR, LATH, Table

TIE = 1.03
UNITS = {"seconds": ("ms", 1e3), "bytes": ("MB", 1e-6), "peak": ("MB", 1e-6)}


@dataclass
class Row:
    title: str
    threads: int
    case: str
    metric: str
    target: float | None
    values: dict[str, float]
    settings: dict[str, str]
    ratio: float | None
    """The best peer's figure over lath's."""
    above_floor: float | None
    """The same after taking the floor from both, if both are above it."""
    counts: bool
    """False if the target of the table that this one needs was missed."""


def make_row(table: Table, case: str, threads: int, samples: dict[str, dict[str, Any]]) -> Row:
    values = {engine: sample[table.metric] for engine, sample in samples.items() if sample[table.metric] is not None}
    peers = table.against or [engine for engine in values if engine != FLOOR and not engine.startswith(LATH)]
    own, floor = values.get(table.subject), values.get(FLOOR)
    best = min((values[peer] for peer in peers if peer in values), default=None)
    ratio = best / own if own and best else None
    above_floor = (best - floor) / (own - floor) if own and best and floor and floor < min(own, best) else None
    needed = make_row(table.needs, case, threads, samples) if table.needs else None
    counts = not (needed and needed.ratio and needed.target and needed.ratio < needed.target)
    settings = {engine: sample["setting"] for engine, sample in samples.items() if sample["setting"]}
    return Row(table.title, threads, case, table.metric, table.target, values, settings, ratio, above_floor, counts)


def environment() -> str:
    """The hardware and the versions of the peers, as a sentence."""
    cpus = Path("/proc/cpuinfo")
    names = [line for line in cpus.read_text().splitlines() if line.startswith("model name")] if cpus.exists() else []
    processor = f"{len(names)} cores of {names[0].split(': ')[1]}" if names else platform.machine()
    locked = tomllib.loads((BENCHES / "peers/Cargo.lock").read_text())["package"]
    arrow = next(package["version"] for package in locked if package["name"] == "parquet")
    rustc = subprocess.check_output(["rustc", "--version"], text=True).split()[1]
    peers = ", ".join(f"{name} {version(name)}" for name in ("Polars", "pyarrow", "DuckDB"))
    return f"{processor}, {platform.system()}, Rust {rustc}; arrow-rs {arrow}, {peers}."


def load(path: Path) -> tuple[str, list[Row]]:
    saved = json.loads(path.read_text())
    return saved["environment"], [Row(**row) for row in saved["rows"]]


def save(path: Path, rows: list[Row]) -> None:
    """Adds `rows` to those already saved, in place of any for the same case."""
    earlier = load(path)[1] if path.exists() else []
    merged = {(row.title, row.threads, row.case): asdict(row) for row in [*earlier, *rows]}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"environment": environment(), "rows": list(merged.values())}, indent=1))


def grouped(rows: list[Row]) -> dict[str, list[Row]]:
    """The rows of each table and thread count, by heading."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        threads = "" if row.metric == "bytes" else f", {row.threads} thread{'s' * (row.threads > 1)}"
        group = groups.setdefault(row.title + threads, [])
        if all(other.case != row.case for other in group):
            group.append(row)
    return groups


def counted(rows: list[Row]) -> list[float]:
    return [row.ratio for row in rows if row.ratio and row.counts]


def figure(value: float) -> str:
    """Three significant digits or more, with no exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.{2 if value >= 1 else 3}f}"


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}x"


def verdict(row: Row) -> str:
    tie = row.metric == "seconds" and row.ratio is not None and 1 / TIE <= row.ratio <= TIE
    return times(row.ratio) + (" (tie)" if tie else "") + ("" if row.counts else " (not counted)")


def grid(lines: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines = [lines[0], ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])], *lines[1:]]
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def detail(rows: list[Row]) -> str:
    engines = list(dict.fromkeys(engine for row in rows for engine in row.values))
    unit, factor = UNITS[rows[0].metric]
    lines = [[unit, *engines, "ratio", "above floor", "lath over floor"]]
    for row in rows:
        figures = [figure(row.values[engine] * factor) if engine in row.values else "" for engine in engines]
        excess = f"{row.values[LATH] / row.values[FLOOR] - 1:+.0%}" if {LATH, FLOOR} <= row.values.keys() else ""
        lines.append([row.case, *figures, verdict(row), times(row.above_floor), excess])
    above = [row.above_floor for row in rows if row.above_floor]
    if len(counted(rows)) > 1:
        means = [times(geometric_mean(ratios)) if ratios else "" for ratios in (counted(rows), above)]
        lines.append(["geometric mean", *[""] * len(engines), *means, ""])
    return grid([line if above else line[:-2] for line in lines])


def markdown(rows: list[Row]) -> str:
    """A table for each comparison, and then one that sums them up."""
    groups = grouped(rows)
    sections = [f"### {heading}\n\n{detail(group)}" for heading, group in groups.items()]
    summary = [["Work", "geometric mean", "worst", "cases counted", "target"]]
    for heading, group in groups.items():
        if any(row.ratio for row in group):
            ratios = counted(group)
            figures = [times(geometric_mean(ratios)), times(min(ratios))] if ratios else ["", ""]
            summary.append([heading, *figures, f"{len(ratios)} of {len(group)}", times(group[0].target)])
    return "\n\n".join(sections + [f"### Summary\n\n{grid(summary)}"] * (len(summary) > 1))
