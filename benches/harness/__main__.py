"""The command line of `benches/run`."""

import argparse
import importlib
import pkgutil
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from harness import BENCHES, ROOT, builds, chart, measure, report
from harness.cases import Case
from harness.inputs import Inputs


def find_suites() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules([str(BENCHES / "suites")])]
    modules = {name: importlib.import_module(f"suites.{name}") for name in names}
    return dict(sorted(modules.items(), key=lambda item: getattr(item[1], "ORDER", 50)))


def parse_arguments(suites: dict[str, ModuleType]) -> argparse.Namespace:
    listing = "\n".join(f"  {name:9}{(suite.__doc__ or '').splitlines()[0]}" for name, suite in suites.items())
    parser = argparse.ArgumentParser(
        prog="benches/run",
        description="Times lath against its peers, and checks that all of them got the same values.",
        epilog=f"suites:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="default: all but those run only when named")
    add("--only", type=re.compile, default="", metavar="PATTERN", help="cases whose SUITE/NAME matches this regex")
    add("--engines", type=str.lower, metavar="A,B", help="only these, such as lath,polars,floor; nothing is saved")
    add("--threads", type=lambda text: [int(count) for count in text.split(",")], default="1,2", metavar="1,2")
    add("--scale", type=float, default=1, metavar="X", help="make inputs X times the usual size")
    add("--seed", type=int, default=0, metavar="N", help="make inputs with other random values")
    add("--quick", action="store_true", help="repeat little; nothing is saved")
    add("--no-build", action="store_true", help="use lath's programs as they were last built")
    add("--retune", action="store_true", help="try every setting of every peer again")
    add("--markdown", action="store_true", help="run nothing, and print the saved results")
    add("--chart", action="store_true", help="run nothing, and draw docs/speed.svg from the saved results")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(suites):
        parser.error(f"no suite is called {', '.join(unknown)}; there are {', '.join(suites)}")
    if arguments.scale <= 0 or min(arguments.threads) < 1:
        parser.error("--scale and --threads must be above zero")
    return arguments


def select(
    suites: dict[str, ModuleType], inputs: Inputs, arguments: argparse.Namespace
) -> Iterator[tuple[str, Case, int]]:
    for suite in arguments.suites or [name for name, module in suites.items() if not hasattr(module, "OPT_IN")]:
        for threads in arguments.threads:
            for case in suites[suite].cases(inputs):
                if arguments.only.search(name := f"{suite}/{case.name}") and case.threads in (None, threads):
                    yield name, case, threads


def run(suites: dict[str, ModuleType], inputs: Inputs, arguments: argparse.Namespace, results: Path) -> None:
    history = measure.History(inputs.folder, forget=arguments.retune)
    rows: list[report.Row] = []
    failures, start = [], time.monotonic()
    for name, case, threads in select(suites, inputs, arguments):
        contest = case.prepare(threads)
        if arguments.engines:
            contest.entrants = [
                each for each in contest.entrants if each.engine.lower() in arguments.engines.split(",")
            ]
        try:
            samples = measure.run(contest, name, threads, history, quick=arguments.quick)
        except Exception as error:  # One engine's failure should not cost the rest of a long run.
            failures.append(f"FAILED {name} on {threads}: {type(error).__name__}: {error}")
            print(failures[-1], file=sys.stderr)
            continue
        new = [report.make_row(table, case.name, threads, samples) for table in case.tables]
        rows += new
        print(f"{time.monotonic() - start:4.0f} s  {name} on {threads}  {report.verdict(new[0])}", file=sys.stderr)
        if not arguments.quick and not arguments.engines:
            report.save(results, new)
    if rows:
        print(f"\n{report.environment()}\n\n{report.markdown(rows)}")
    if failures or not rows:
        sys.exit("\n".join(failures) or "No case matches.")


def main() -> None:
    suites = find_suites()
    arguments = parse_arguments(suites)
    builds.rebuild = not arguments.no_build
    inputs = Inputs(arguments.scale, arguments.seed)
    results = ROOT / f"target/bench/results-{inputs.folder.name}.json"
    if not arguments.markdown and not arguments.chart:
        return run(suites, inputs, arguments, results)
    if not results.exists():
        sys.exit(f"{results} does not exist yet. Run the benchmark first.")
    environment, rows = report.load(results)
    if arguments.markdown:
        print(f"{environment}\n\n{report.markdown(rows)}")
    if arguments.chart:
        (ROOT / "docs/speed.svg").write_text(chart.svg(environment, rows))


if __name__ == "__main__":
    main()
