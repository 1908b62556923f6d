"""Runs a Spark session for the tests, in whichever virtualenv starts this file.

The argument is the session's settings as JSON. Each line of input is a JSON array of a method of
Worker and its arguments, and is answered by a line of JSON with either "rows" or "error".
"""

import json
import os
import sys
from typing import Any

from pyspark.sql import DataFrame, Row, SparkSession


class Worker:
    def __init__(self, session: SparkSession) -> None:
        self._session = session
        self._frames: dict[str, DataFrame] = {}
        self._clones: dict[str, Any] = {}

    def sql(self, statement: str) -> list[Row]:
        return self._session.sql(statement).collect()

    def start_session(self, settings: dict[str, str]) -> None:
        """Go on in a new session, which can have another class for its own catalog."""
        self._session = self._session.newSession()
        for name, value in settings.items():
            self._session.conf.set(name, value)

    def read(self, table: str, options: dict[str, str]) -> list[Row]:
        return self._session.read.options(**options).table(table).collect()

    def keep_frame(self, table: str) -> None:
        self._frames[table] = self._session.table(table)

    def read_frame(self, table: str) -> list[Row]:
        """Cache and read a DataFrame that was kept."""
        return self._frames.pop(table).cache().collect()

    def clone(self, name: str) -> None:
        """Make another session with this one's settings, as a stream does."""
        self._clones[name] = self._session._jsparkSession.cloneSession()

    def sql_in_clone(self, name: str, statement: str) -> list[Row]:
        return DataFrame(self._clones[name].sql(statement), self._session).collect()

    def start_stream(self, folder: str, table: str, checkpoint: str) -> None:
        """Append each JSON file that appears in a folder, as a batch of its own."""
        reader = self._session.readStream.schema("id BIGINT").option("maxFilesPerTrigger", 1)
        reader.json(folder).writeStream.option("checkpointLocation", checkpoint).toTable(table)

    def drain_streams(self) -> None:
        for stream in self._session.streams.active:
            stream.processAllAvailable()

    def stop_streams(self) -> None:
        for stream in self._session.streams.active:
            stream.stop()


def main() -> None:
    # The JVM inherits standard output, so the replies get a copy of their own.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with SparkSession.builder.config(map=json.loads(sys.argv[1])).getOrCreate() as session:
        worker = Worker(session)
        for line in sys.stdin:
            reply: dict[str, object]
            try:
                method, *arguments = json.loads(line)
                reply = {"rows": getattr(worker, method)(*arguments)}
            except Exception as error:
                reply = {"error": str(error)}
            print(json.dumps(reply, default=str), file=replies, flush=True)


if __name__ == "__main__":
    main()
