"""Keeps Hugging Face datasets and PROJ off the network and out of the home folder."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

pytest.register_assert_rewrite("interop.meaning.makers", "interop.meaning.matrix", "interop.meaning.refusals")


def pytest_configure(config: pytest.Config) -> None:
    # datasets reads these when it is imported, which is too early for a fixture.
    cache = TemporaryDirectory(prefix="lath-hugging-face-")
    config.add_cleanup(cache.cleanup)
    os.environ.update(
        HF_HOME=cache.name,
        HF_DATASETS_CACHE=f"{cache.name}/datasets",
        HF_HUB_CACHE=f"{cache.name}/hub",
        HF_HUB_OFFLINE="1",
        HF_DATASETS_OFFLINE="1",
        HF_HUB_DISABLE_TELEMETRY="1",
        HF_DATASETS_DISABLE_PROGRESS_BARS="1",
        PROJ_NETWORK="OFF",
    )


@pytest.fixture
def out(tmp_path: Path) -> Path:
    return tmp_path / "out.parquet"
