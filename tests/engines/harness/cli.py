"""The `tarn` command line, kept apart from the settings of whoever runs the tests."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path


def isolated_environment(home: Path) -> dict[str, str]:
    """Return this process's environment without the user's own Tarn settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TARN_")}
    return inherited | {"XDG_CONFIG_HOME": str(home / ".config")}


@dataclass(frozen=True)
class Commit:
    id: str
    parents: list[str]


@dataclass(frozen=True)
class Cli:
    binary: Path
    server_url: str
    home: Path

    def __call__(self, *args: str, timeout: int = 120) -> str:
        """Run a command that must succeed, and return its output."""
        overrides = {"HOME": str(self.home), "TARN_SERVER": self.server_url}
        result = subprocess.run(
            [self.binary, *args],
            cwd=self.home,
            env=isolated_environment(self.home) | overrides,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        if result.returncode != 0:
            raise AssertionError(
                f"tarn {' '.join(args)} exited {result.returncode}:\n{result.stdout}{result.stderr}"
            )
        return result.stdout

    def log(self, revision: str) -> list[Commit]:
        """Return the first-parent history of a revision, newest first."""
        entries = json.loads(self("log", revision, "--json"))
        return [Commit(entry["id"], entry["parents"]) for entry in entries]

    def head(self, revision: str) -> str:
        return self.log(revision)[0].id
