"""Checks that lath refuses, says why, and changes nothing, whichever way two files are brought together."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

import lath
from interop import cli

# Brings two files together at the target, in two steps: the call prepares the target, and what it returns adds rows.
Combine = Callable[[Path, Path, Path], Callable[[], object]]


def join_by_command(first: Path, second: Path, target: Path) -> Callable[[], object]:
    shutil.copy(first, target)
    return lambda: cli.lath("convert", first, second, target, "--overwrite")


def join_in_python(first: Path, second: Path, target: Path) -> Callable[[], object]:
    shutil.copy(first, target)
    return lambda: lath.write(target, lath.dataset([first, second]))


def append_by_command(first: Path, second: Path, target: Path) -> Callable[[], object]:
    shutil.copy(first, target)
    return lambda: cli.lath("convert", second, target, "--append")


def append_in_python(first: Path, second: Path, target: Path) -> Callable[[], object]:
    shutil.copy(first, target)
    return lambda: lath.write(target, lath.read(second), append=True)


def append_to_folder_by_command(first: Path, second: Path, target: Path) -> Callable[[], object]:
    cli.lath("convert", first, f"{target}/")
    return lambda: cli.lath("convert", second, f"{target}/", "--append")


def append_to_folder_in_python(first: Path, second: Path, target: Path) -> Callable[[], object]:
    lath.write_dataset(target, lath.read(first))
    return lambda: lath.write_dataset(target, lath.read(second), mode="append")


JOINS: list[Combine] = [join_by_command, join_in_python]
FILE_APPENDS: list[Combine] = [append_by_command, append_in_python]
FOLDER_APPENDS: list[Combine] = [append_to_folder_by_command, append_to_folder_in_python]
APPENDS = FILE_APPENDS + FOLDER_APPENDS


def contents(target: Path) -> dict[Path, bytes]:
    """The bytes of each file. An empty one, with which a folder notes that a write began, does not count."""
    return {path: data for path in [target, *target.rglob("*")] if path.is_file() and (data := path.read_bytes())}


@contextmanager
def refused(target: Path, *words: str) -> Iterator[None]:
    """The block fails with a message in which each of these patterns is a word, and the target keeps its bytes."""
    before = contents(target)
    with pytest.raises((cli.LathError, lath.Error)) as refusal:
        yield
    # A temporary path holds the test's name, which could match.
    message = re.sub(r"/\S+", lambda path: "" if "pytest" in path[0] else path[0], str(refusal.value))
    assert [word for word in words if not re.search(rf"\b(?:{word})\b", message)] == [], message
    assert contents(target) == before


def assert_refused(combine: Combine, first: Path, second: Path, target: Path, *words: str) -> None:
    add_rows = combine(first, second, target)
    with refused(target, *words):
        add_rows()
