"""An installed Tarn needs nothing from its source."""

import hashlib
import os
import shutil
import subprocess

from harness import CHECKOUT
from harness.main_job import write_audit_publish
from harness.server import serve


def run_main_job(installed, pyiceberg, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    with serve(installed, elsewhere) as server:
        write_audit_publish(pyiceberg, server, "sales")


def test_go_install_from_a_git_url(pyiceberg, tmp_path):
    """Installs the last commit, so it also notices a file that was never added to git."""
    clone, gobin = tmp_path / "clone", tmp_path / "bin"
    subprocess.run(["git", "clone", "--quiet", CHECKOUT.as_uri(), clone], check=True)
    environment = os.environ | {"GOBIN": str(gobin)}
    subprocess.run(["go", "install", "./cmd/tarn"], cwd=clone, env=environment, check=True)
    shutil.rmtree(clone)

    run_main_job(gobin / "tarn", pyiceberg, tmp_path)


def test_a_release_archive(pyiceberg, tmp_path):
    def go_env(name):
        return subprocess.check_output(["go", "env", name], text=True).strip()

    system, processor = go_env("GOOS"), go_env("GOARCH")
    # A release's own flags would compile every library again.
    flags = {"CGO_ENABLED": go_env("CGO_ENABLED"), "GOFLAGS": "-buildvcs=auto"}
    command = [CHECKOUT / "cmd" / "release", "v1.2.3", "out", f"{system}/{processor}"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | flags, check=True)

    name = f"tarn-v1.2.3-{system}-{processor}"
    archive = tmp_path / "out" / f"{name}.tar.gz"
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    assert (tmp_path / "out" / "tarn-v1.2.3.sha256").read_text() == f"{checksum}  {archive.name}\n"
    subprocess.run(["tar", "-xzf", archive], cwd=tmp_path, check=True)
    installed = tmp_path / name / "tarn"
    assert subprocess.check_output([installed, "version"], text=True).startswith("tarn v1.2.3, ")
    run_main_job(installed, pyiceberg, tmp_path)
