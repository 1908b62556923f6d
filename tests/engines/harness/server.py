"""A real `tarn serve`, with its private Postgres and, unless told otherwise, local warehouse."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness.cli import Cli, isolated_environment
from harness.process import free_addresses, service

# The branch of the second Thrift listener. A test that needs it creates it, and deletes it again.
BOUND_BRANCH = "bound"


@dataclass(frozen=True)
class Server:
    iceberg_uri: str
    thrift_uri: str
    bound_thrift_uri: str
    tarn: Cli
    pid: int
    is_killed: threading.Event = field(default_factory=threading.Event)

    def kill(self) -> None:
        """Send SIGKILL. Its Postgres runs on until another server starts in the same directory."""
        os.kill(self.pid, signal.SIGKILL)
        self.is_killed.set()


@contextmanager
def serve(
    binary: Path,
    directory: Path,
    *flags: str,
    principal: str = "",
    address: str = "",
    **variables: str,
) -> Iterator[Server]:
    """Run a server that has `directory` as its working directory and keeps all its state there."""
    free, thrift, bound = free_addresses(3)
    address = address or free
    acting = principal and f"/{principal}"
    listeners = ["--listen", address, "--hms-listen", thrift + acting]
    listeners += ["--hms-listen", f"{BOUND_BRANCH}={bound}{acting}"]
    url = f"http://{address}"
    home = directory / "home"
    home.mkdir(exist_ok=True)
    with service(
        [binary, "serve", "--data-dir", directory / "data", *listeners, *flags],
        ready_url=f"{url}/readyz",
        log=directory / "server.log",
        # HOME stays the user's, so that a Postgres downloaded once is found again.
        env=isolated_environment(home) | variables,
    ) as process:
        tarn = Cli(binary, url, home)
        thrift_uris = f"thrift://{thrift}", f"thrift://{bound}"
        server = Server(f"{url}/iceberg", *thrift_uris, tarn, process.pid)
        yield server
    if process.returncode != 0 and not server.is_killed.is_set():
        raise AssertionError(f"the server exited {process.returncode}, not 0, on SIGTERM")
