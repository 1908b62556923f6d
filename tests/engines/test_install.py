"""An installed Tarn needs nothing from its source."""

import os
import shutil
import subprocess
from pathlib import Path

from harness.main_job import write_audit_publish
from harness.server import serve

CHECKOUT = Path(__file__).resolve().parents[2]


def run_main_job(installed, pyiceberg, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    with serve(installed, elsewhere) as server:
        write_audit_publish(pyiceberg, server, "sales")


def test_a_copied_binary(binary, pyiceberg, tmp_path):
    installed = tmp_path / "tarn"
    shutil.copy(binary, installed)

    run_main_job(installed, pyiceberg, tmp_path)


def test_go_install_from_a_git_url(pyiceberg, tmp_path):
    """Installs the last commit, so it also notices a file that was never added to git."""
    clone, gobin = tmp_path / "clone", tmp_path / "bin"
    subprocess.run(["git", "clone", "--quiet", CHECKOUT.as_uri(), clone], check=True)
    environment = os.environ | {"GOBIN": str(gobin)}
    subprocess.run(["go", "install", "./cmd/tarn"], cwd=clone, env=environment, check=True)
    shutil.rmtree(clone)

    run_main_job(gobin / "tarn", pyiceberg, tmp_path)
