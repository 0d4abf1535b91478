"""Downloads the packages that hold the benchmark's real data, without installing them."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from harness import HOME

PIP = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check"]


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Returns `path`, which `make` first writes under another name if it is missing, so it is never half made."""
    if not path.exists():
        print(f"Making {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial-{path.name}")
        shutil.rmtree(partial, ignore_errors=True)
        make(partial)
        partial.rename(path)
    return path


def from_pypi(name: str, version: str, *, dependencies: bool = False) -> Path:
    """The folder into which a PyPI package is unpacked."""
    install = [*PIP, "install", *([] if dependencies else ["--no-deps"]), f"{name}=={version}", "--target"]
    return cached(HOME / "packages" / f"{name}-{version}", lambda out: subprocess.run([*install, out], check=True))


def from_debian(name: str) -> Path:
    """The folder into which a Debian package is unpacked."""

    def unpack(out: Path) -> None:
        out.mkdir()
        subprocess.run(["apt-get", "-qq", "download", name], cwd=out, check=True)
        subprocess.run(["dpkg-deb", "--extract", next(out.glob("*.deb")), out], check=True)

    return cached(HOME / "packages" / name, unpack)
