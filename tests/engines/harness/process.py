"""Runs any HTTP service on loopback for the length of a `with` block."""

import json
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

# A first start may have to download Postgres.
START_SECONDS = 600
STOP_SECONDS = 60

QUICK_JVM = (
    # Tiny queries never repay the optimizing compiler, which would take a whole core.
    "-XX:TieredStopAtLevel=1",
    "-XX:ReservedCodeCacheSize=256m",
    "-XX:+UseSerialGC",
    "-Xmn400m",
    # Most of the time goes to loading classes: Trino loads its connectors anew for each catalog.
    "-XX:MetaspaceSize=1g",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
)


def free_address() -> str:
    return free_addresses(1)[0]


def free_addresses(count: int) -> list[str]:
    """No two are the same."""
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{probe.getsockname()[1]}" for probe in probes]


@contextmanager
def service(
    command: Sequence[str | Path],
    *,
    ready_url: str,
    ready_text: str = "",
    log: Path,
    env: Mapping[str, str],
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command in its log's folder, wait until ready_url has ready_text, and SIGTERM it."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, cwd=log.parent, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        _wait_until_ready(process, ready_url, ready_text)
        yield process
    finally:
        try:
            _stop(process)
        finally:
            # pytest shows this only beside a failure.
            print(log.read_text(errors="replace"))


def _wait_until_ready(process: subprocess.Popen[bytes], url: str, text: str) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError), urllib.request.urlopen(url, timeout=5) as reply:
            if text.encode() in reply.read():
                return
        with suppress(subprocess.TimeoutExpired):
            status = process.wait(timeout=0.1)
            raise RuntimeError(f"{process.args!r} exited {status} before it was ready")
    raise TimeoutError(f"{url} was not ready after {START_SECONDS} s")


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(timeout=STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        raise


def ask_worker(
    worker: subprocess.Popen[str], request: object, log: Path, error: type[Exception]
) -> Any:
    """Send a line of JSON, and return the line that answers it, or raise its `error`."""
    assert worker.stdin and worker.stdout
    print(json.dumps(request), file=worker.stdin, flush=True)
    line = worker.stdout.readline()
    if not line:
        raise RuntimeError(f"The engine has exited:\n{log.read_text(errors='replace')}")
    reply = json.loads(line)
    if "error" in reply:
        raise error(reply["error"])
    return reply
