"""Times lath.ray.read against ray.data.read_parquet on two nodes: `compare.py FILE...`.

Each file is read as a folder of copies, into Ray's object store. A time is the best of three, and includes planning.
"""

import sys
import tempfile
import time
from pathlib import Path

from nodes import two_nodes

FOLDER_BYTES = 100e6


def compare(file: Path, folder: str) -> None:
    import ray

    import lath.ray

    copies = 2 * max(round(FOLDER_BYTES / 2 / file.stat().st_size), 1)
    for number in range(copies):
        Path(folder, f"{number}.parquet").symlink_to(file.resolve())
    best = {}
    for name, read in ("lath", lath.ray.read), ("Ray", ray.data.read_parquet):
        times = []
        for _ in range(3):
            start = time.perf_counter()
            count = read(folder).materialize().count()
            times.append(time.perf_counter() - start)
            assert count == copies * lath.open(file).num_rows
        best[name] = min(times)
    ours, theirs = best["lath"], best["Ray"]
    print(f"{copies} x {file.name}: lath {ours:.2f} s, read_parquet {theirs:.2f} s, {theirs / ours:.2f}x", flush=True)


if __name__ == "__main__":
    with two_nodes():
        for argument in sys.argv[1:]:
            with tempfile.TemporaryDirectory() as copies:
                compare(Path(argument), copies)
