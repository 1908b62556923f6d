"""The services of docker/compose.yaml as plain processes, with free ports and folders filled in."""

import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import CHECKOUT, provided
from harness.process import START_SECONDS, free_addresses

DOCKER = CHECKOUT / "docker"
PORTS = ("5432", "9000", "8181", "9083")


def image_environment() -> dict[str, str]:
    (line,) = re.findall(r"(?m)^ENV (.*)", (DOCKER / "Dockerfile").read_text())
    return dict(pair.split("=") for pair in line.split())


class Compose:
    def __init__(self, binary: Path, directory: Path) -> None:
        command = [provided("COMPOSE"), "--file", str(DOCKER / "compose.yaml"), "config"]
        self.services: Any = json.loads(subprocess.check_output([*command, "--format=json"]))
        self.services = self.services["services"]
        self.directory = directory
        self.addresses = dict(zip(PORTS, free_addresses(len(PORTS)), strict=True))
        (directory / "tarn").symlink_to(binary)

    def here(self, text: str) -> str:
        """Replace each address, and the volume."""
        hosts = "|".join([*self.services, r"0\.0\.0\.0"])
        text = re.sub(rf"\b(?:{hosts}):(\d+)\b", lambda found: self.addresses[found[1]], text)
        return text.replace(" /data", f" {self.directory}/data")

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        path = f"{self.directory}:{provided('POSTGRES_BIN')}:{provided('PATH')}"
        given = {name: self.here(value) for name, value in variables.items()}
        return given | {"PATH": path, "HOME": str(self.directory)}

    @contextmanager
    def run(self, name: str, command: list[str], user: str | None = None) -> Iterator[None]:
        """Run a service's program in its environment, and wait for its own health check."""
        service = self.services[name]
        env = self.environment(image_environment() | service["environment"])
        check = [self.here(word) for word in service["healthcheck"]["test"][1:]]
        with (self.directory / f"{name}.log").open("ab") as log:
            words = [self.here(word) for word in command]
            process = subprocess.Popen(words, env=env, user=user, cwd="/", stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + START_SECONDS
            while subprocess.run(check, env=env, capture_output=True).returncode != 0:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((self.directory / f"{name}.log").read_text())
                time.sleep(0.2)
            yield
        finally:
            process.send_signal(signal.SIGINT)  # on SIGTERM, Postgres would wait for its clients
            process.wait()

    @contextmanager
    def postgres(self) -> Iterator[None]:
        """Does what the image does with its variables."""
        variables = self.services["postgres"]["environment"]
        env, user = self.environment({}), "nobody" if os.geteuid() == 0 else None
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            Path(folder).chmod(0o777)
            Path(folder, "password").write_text(variables["POSTGRES_PASSWORD"])
            data = f"-D{folder}/cluster"
            owner = [f"-U{variables['POSTGRES_USER']}", f"--pwfile={folder}/password"]
            for command, statement in (
                (["initdb", data, "--no-sync", "-EUTF8", "-Ascram-sha-256", *owner], ""),
                (["postgres", "--single", data, "postgres"], "CREATE DATABASE {POSTGRES_DB}"),
            ):
                text = statement.format(**variables).encode()
                subprocess.run(command, env=env, user=user, cwd="/", input=text, check=True)
            host, port = self.addresses["5432"].split(":")
            with self.run("postgres", ["postgres", data, f"-h{host}", f"-p{port}", "-k", ""], user):
                yield
