"""Runs the suites in `benches/suites`: makes their inputs, times each engine, checks the values and reports."""

import os
from pathlib import Path

BENCHES = Path(__file__).resolve().parent.parent
ROOT = BENCHES.parent
HOME = Path(os.environ["LATH_BENCH_DIR"])
"""Holds what is slow to make and does not depend on lath: the venv, the inputs and the build of the peers."""
