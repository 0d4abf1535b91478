"""Fixtures that the module's tests share."""

from pathlib import Path

import pytest


@pytest.fixture
def out(tmp_path: Path) -> Path:
    return tmp_path / "out.parquet"


@pytest.fixture
def trips() -> Path:
    return Path(__file__).parents[3] / "testdata/trips.parquet"
