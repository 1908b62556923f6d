"""The package in clients/python: imported from the checkout, or installed as a user would."""

import importlib
import subprocess
import sys
from pathlib import Path

from harness import CHECKOUT, provided

PROJECT = CHECKOUT / "clients" / "python"

# The virtualenv is shared between checkouts, so the package cannot be installed in it.
sys.path.insert(0, str(PROJECT / "src"))
package = importlib.import_module("tarn")


def install_wheel(directory: Path) -> Path:
    """Return the Python of a new virtualenv with only the built wheel and what it needs."""
    python = directory / "venv" / "bin" / "python"
    pip = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "--quiet"]
    offline = ["--no-index", "--find-links", provided("PYTHON_WHEELS")]
    [wheel] = (CHECKOUT / "clients" / "dist" / "python").glob("tarn_catalog-*.whl")
    _run(sys.executable, "-m", "venv", "--without-pip", directory / "venv")
    _run(*pip, "--python", python, "install", *offline, "--no-compile", f"{wheel}[pyarrow]")
    return python


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, timeout=600)
