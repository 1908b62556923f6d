"""Runs a real Tarn server, its command line and real engines, and knows only what a user knows."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite(
    "harness.browser", "harness.hive_tables", "harness.main_job", "harness.workspace"
)

CHECKOUT = Path(__file__).resolve().parents[3]


def provided(variable: str) -> str:
    """Return an environment variable that tests/run sets."""
    if not os.environ.get(variable):
        raise RuntimeError(f"{variable} is not set: start these tests with `tests/run engines`")
    return os.environ[variable]
