"""What all tests share. Those that need real scans or another program are skipped where these are not to be had."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real scans that CH_EVAL_DATA names."""
    folder = Path(os.environ.get("CH_EVAL_DATA", ""))
    if not (folder / "heritage").is_dir():
        pytest.skip("CH_EVAL_DATA does not name a folder of scans")
    return folder.absolute()
