"""Flink in a process of its own on loopback, which starts when it is first asked for something."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import java, provided
from harness.client import Sql
from harness.documented import Target
from harness.process import ask_worker

SETTINGS = {
    "jobmanager.bind-host": "127.0.0.1",
    "jobmanager.rpc.address": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
    "taskmanager.host": "127.0.0.1",
    "rest.address": "127.0.0.1",
    "rest.bind-address": "127.0.0.1",
    "rest.bind-port": "0",
    "parallelism.default": "1",
    "table.exec.iceberg.infer-source-parallelism": "false",
    "taskmanager.memory.network.min": "16m",
    "taskmanager.memory.network.max": "16m",
}
OPTIONS = (
    "-Xmx1g",
    "-Dlog4j2.level=WARN",
    # Flink's own start scripts open these too, for its serializer.
    *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in ("lang", "nio", "util")),
)
AWS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_EC2_METADATA_DISABLED")


class FlinkError(Exception):
    pass


class Flink:
    def __init__(self, directory: Path) -> None:
        self._directory, self._log = directory, directory / "flink.log"
        self._worker: subprocess.Popen[str] | None = None

    def connect(self, target: Target) -> Sql:
        """Each statement runs to its end, in batch mode."""
        batch = {"execution.runtime-mode": "batch"}
        return Sql(lambda statement: self._execute("run", target, [statement], batch), quote="`")

    def start(self, target: Target, statements: Sequence[str], settings: Mapping[str, str]) -> str:
        """Return the id of the streaming job that the last statement starts."""
        return str(self._execute("start", target, statements, settings))

    def check(self, job: str) -> None:
        """Raise the cause if a streaming job has ended."""
        if self._call(action="check", job=job):
            raise FlinkError(f"the job {job} has finished")

    def cancel(self, job: str) -> None:
        self._call(action="cancel", job=job)

    def kill(self) -> None:
        """Send SIGKILL. The next call starts another process."""
        if self._worker:
            self._worker.kill()
            self._worker.communicate()
            self._worker = None

    def _execute(
        self, action: str, target: Target, statements: Sequence[str], settings: Mapping[str, str]
    ) -> Any:
        documented = target.settings("Flink").split(";")[:-1]
        script = [*documented, *statements]
        return self._call(action=action, statements=script, settings=SETTINGS | dict(settings))

    def _call(self, **request: object) -> Any:
        self._worker = self._worker or self._launch()
        return ask_worker(self._worker, request, self._log, FlinkError)["result"]

    def _launch(self) -> subprocess.Popen[str]:
        iceberg = [Path(provided(jar)) for jar in ("ICEBERG_FLINK_JAR", "ICEBERG_AWS_JAR")]
        jars = [*_distribution(), *iceberg, *java.spark_jars("hadoop-client-*")]
        with self._log.open("ab") as output:
            return subprocess.Popen(
                java.command(self._directory, jars, *OPTIONS, "FlinkWorker"),
                cwd=self._directory,
                env=java.ENVIRONMENT | {name: provided(name) for name in AWS},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                text=True,
            )


@contextmanager
def start(directory: Path) -> Iterator[Flink]:
    java.build(directory, _distribution(), "FlinkWorker.java")
    flink = Flink(directory)
    try:
        yield flink
    finally:
        flink.kill()


def _distribution() -> list[Path]:
    return sorted(Path(provided("FLINK_JARS")).glob("*.jar"))
