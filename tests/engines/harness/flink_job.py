"""A Flink job with checkpoints, which a test feeds with changes and stops or resumes."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from harness.client import Rows
from harness.documented import Target
from harness.flink_process import Flink

COLUMNS = "id BIGINT, region STRING, amount BIGINT"
# Only a job that hangs takes so long.
PATIENCE_SECONDS = 180


class Job:
    """Runs statements that may read two tables, which both show what `send` has been given.

    `changes` is a change log with its deletes, and `arrivals` has the rows that were written.
    """

    def __init__(self, flink: Flink, target: Target, folder: Path, *inserts: str) -> None:
        self._flink, self._target, self._inserts = flink, target, inserts
        self._inbox, self._checkpoints = folder / "inbox", folder / "checkpoints"
        self._inbox.mkdir(parents=True)
        self._id = ""

    def start(self, checkpoint: Path | None = None, restarts: bool = False) -> None:
        """With `restarts`, a failed job goes back to its last checkpoint until it succeeds."""
        settings = {
            "execution.checkpointing.interval": "250 ms",
            "execution.checkpointing.min-pause": "100 ms",
            "execution.checkpointing.dir": self._checkpoints.as_uri(),
            "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
            "execution.checkpointing.num-retained": "1000",
            "restart-strategy.type": "exponential-delay" if restarts else "none",
            "restart-strategy.exponential-delay.initial-backoff": "200 ms",
            "restart-strategy.exponential-delay.max-backoff": "1 s",
            # Changes come in order, and a delete may be of a row that the job did not write.
            "table.exec.sink.upsert-materialize": "NONE",
        }
        if checkpoint:
            settings["execution.state-recovery.path"] = checkpoint.as_uri()
        inserts = "".join(f"{insert};" for insert in self._inserts)
        statements = [
            self._source("changes", COLUMNS, "debezium-json"),
            self._source("arrivals", f"`after` ROW<{COLUMNS}>, op STRING", "json"),
            f"EXECUTE STATEMENT SET BEGIN {inserts} END",
        ]
        self._id = self._flink.start(self._target, statements, settings)

    def stop(self) -> None:
        self._flink.cancel(self._id)

    def send(self, written: Rows, deleted: Rows | None = None) -> None:
        """Put one file into the job's folder. Files that wait together are read in any order."""
        events = [{"op": "c", "after": _named(row)} for row in written]
        events += [{"op": "d", "before": _named(row)} for row in deleted or []]
        hidden = self._inbox / ".partial"
        hidden.write_text("".join(json.dumps(event) + "\n" for event in events))
        hidden.rename(self._inbox / f"{time.time_ns()}.json")

    def wait_for(self, read: Callable[[], object], expected: object) -> None:
        """Fail with the job's own error if it stops meanwhile."""

        def read_while_running() -> object:
            self._flink.check(self._id)
            return read()

        wait_until(read_while_running, expected)

    def last_checkpoint(self) -> Path:
        complete = [file.parent for file in self._checkpoints.glob(f"{self._id}/chk-*/_metadata")]
        return max(complete, key=lambda folder: int(folder.name.removeprefix("chk-")))

    def _source(self, name: str, columns: str, file_format: str) -> str:
        return f"""CREATE TEMPORARY TABLE {name} ({columns}) WITH (
            'connector' = 'filesystem', 'path' = '{self._inbox.as_uri()}',
            'format' = '{file_format}', 'source.monitor-interval' = '50 ms')"""


def wait_until(read: Callable[[], object], expected: object) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (found := read()) != expected:
        assert time.monotonic() < deadline, f"{found} has not become {expected}"
        time.sleep(0.2)


def _named(row: tuple[object, ...]) -> dict[str, object]:
    return dict(zip(("id", "region", "amount"), row, strict=True))
