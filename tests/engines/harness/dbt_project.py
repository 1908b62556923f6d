"""The project in clients/dbt, run as a scheduler would run it."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import CHECKOUT, provided
from harness.cli import Cli, isolated_environment

PROJECT = CHECKOUT / "clients" / "dbt"


@dataclass(frozen=True)
class Nightly:
    directory: Path
    environment: dict[str, str]

    def __call__(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run one night. Its errors are part of `stdout`."""
        return subprocess.run(
            [self.directory / "nightly.sh", *arguments],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )


def install(directory: Path, tarn: Cli, trino_address: str, catalog: str, schema: str) -> Nightly:
    """Copy the project, since dbt writes into it."""
    project, programs = directory / "project", directory / "bin"
    shutil.copytree(PROJECT, project, ignore=shutil.ignore_patterns("target", "logs"))
    programs.mkdir()
    (programs / "tarn").symlink_to(tarn.binary.resolve())
    (programs / "dbt").symlink_to(provided("DBT_BIN"))
    host, port = trino_address.split(":")
    inherited = isolated_environment(directory)
    settings = {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(directory),
        "DO_NOT_TRACK": "1",
        "TARN_SERVER": tarn.server_url,
        "TRINO_HOST": host,
        "TRINO_PORT": port,
        "TRINO_CATALOG": catalog,
        "DBT_SCHEMA": schema,
    }
    kept = {name: value for name, value in inherited.items() if not name.startswith("DBT_")}
    return Nightly(project, kept | settings)
