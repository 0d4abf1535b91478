"""Builds the Rust programs, lath's and the peers', with the same settings."""

import functools
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from harness import BENCHES, HOME, ROOT
from harness.packages import cached

PROFILE = {"OPT_LEVEL": "3", "LTO": "false", "CODEGEN_UNITS": "16", "PANIC": "unwind"}
"""Cargo's own release profile, stated so that neither manifest can give its side more."""

rebuild = True
"""Cleared by --no-build."""


def cargo_build(folder: Path, target: Path, *arguments: str, **profile: str) -> Path:
    """Builds in release mode, and returns the folder of the programs."""
    settings = {f"CARGO_PROFILE_RELEASE_{name}": value for name, value in (PROFILE | profile).items()}
    command = ["cargo", "build", "--quiet", "--release", f"--target-dir={target}", *arguments]
    subprocess.run(command, cwd=folder, env=os.environ | settings, check=True)
    return target / "release"


@functools.cache
def lath_program(package: str = "lath-bench", name: str = "lath-bench") -> Path:
    if rebuild:
        cargo_build(ROOT, ROOT / "target", f"--package={package}")
    return ROOT / "target/release" / name


@functools.cache
def lath_module() -> Path:
    """Returns the folder from which the Python module is imported."""
    folder = ROOT / "target/release/python"
    shutil.copytree(ROOT / "crates/python/python", folder, ignore=shutil.ignore_patterns("*.so"), dirs_exist_ok=True)
    (library := folder / "lath/_lath.abi3.so").unlink(missing_ok=True)
    library.symlink_to(lath_program("lath-python", "lib_lath.so"))
    return folder


@functools.cache
def peers_program() -> Path:
    """Checkouts may share the build, and Cargo goes by file times, so the program is named for its sources."""
    folder = BENCHES / "peers"
    sources = sorted([*folder.glob("Cargo.*"), *folder.glob("src/**/*.rs"), *BENCHES.glob("worker/*.rs")])
    version = subprocess.check_output(["rustc", "--version"])
    stamp = hashlib.sha256(b"".join([version, *(source.read_bytes() for source in sources)])).hexdigest()[:12]

    def build(out: Path) -> None:
        (folder / "src/main.rs").touch()
        shutil.copy(cargo_build(folder, HOME / "peers", "--locked") / "peers-bench", out)

    return cached(HOME / "peers" / f"peers-bench-{stamp}", build)
