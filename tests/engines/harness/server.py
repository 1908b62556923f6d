"""A real `tarn serve`, with its private Postgres and, unless told otherwise, local warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.cli import Cli, isolated_environment
from harness.process import free_address, service


@dataclass(frozen=True)
class Server:
    iceberg_uri: str
    thrift_uri: str
    tarn: Cli


@contextmanager
def serve(binary: Path, directory: Path, *flags: str, **variables: str) -> Iterator[Server]:
    """Run a server that has `directory` as its working directory and keeps all its state there."""
    address, thrift_address = free_address(), free_address()
    listeners = ["--listen", address, "--hms-listen", thrift_address]
    url = f"http://{address}"
    home = directory / "home"
    home.mkdir()
    with service(
        [binary, "serve", "--data-dir", directory / "data", *listeners, *flags],
        ready_url=f"{url}/readyz",
        log=directory / "server.log",
        # HOME stays the user's, so that a Postgres downloaded once is found again.
        env=isolated_environment(home) | variables,
    ) as process:
        yield Server(f"{url}/iceberg", f"thrift://{thrift_address}", Cli(binary, url, home))
    if process.returncode != 0:
        raise AssertionError(f"the server exited {process.returncode}, not 0, on SIGTERM")
