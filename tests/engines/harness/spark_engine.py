"""Spark as an engine, through SQL alone."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from harness.engine import split


class SparkCatalog:
    def __init__(self, session: SparkSession, properties: dict[str, str]) -> None:
        self.session = session
        # Spark reads a catalog's settings once, so each connection needs a name of its own.
        self.name = f"tarn_{uuid.uuid4().hex[:8]}"
        key = f"spark.sql.catalog.{self.name}"
        session.conf.set(key, "org.apache.iceberg.spark.SparkCatalog")
        session.conf.set(f"{key}.cache-enabled", "false")
        for name, value in properties.items():
            session.conf.set(f"{key}.{name}", value)

    def create_namespace(self, namespace: str) -> None:
        self.session.sql(f"CREATE NAMESPACE {self.name}.{_quote(namespace)}")

    def tables(self, namespace: str) -> list[str]:
        rows = self.session.sql(f"SHOW TABLES IN {self.name}.{_quote(namespace)}").collect()
        return sorted(row.tableName for row in rows)

    def create(self, table: str) -> None:
        self.session.sql(f"CREATE TABLE {self._path(table)} (id BIGINT) USING iceberg")

    def create_as(self, table: str, *ids: int) -> None:
        self.session.sql(f"CREATE TABLE {self._path(table)} USING iceberg AS {_select(ids)}")

    def append(self, table: str, *ids: int) -> None:
        self.session.sql(f"INSERT INTO {self._path(table)} {_select(ids)}")

    def delete(self, table: str, row_id: int) -> None:
        self.session.sql(f"DELETE FROM {self._path(table)} WHERE id = {row_id}")

    def read(self, table: str) -> list[int]:
        return sorted(self._column(f"SELECT id FROM {self._path(table)}"))

    def snapshot_count(self, table: str) -> int:
        return len(self._column(f"SELECT snapshot_id FROM {self._path(table)}.snapshots"))

    def metadata_location(self, table: str) -> str:
        log = f"{self._path(table)}.metadata_log_entries"
        return str(self._column(f"SELECT file FROM {log} ORDER BY timestamp")[-1])

    def register(self, table: str, metadata_location: str) -> None:
        self.session.sql(
            f"CALL {self.name}.system.register_table('{_relative(table)}', '{metadata_location}')"
        )

    def rename(self, table: str, new_name: str) -> None:
        self.session.sql(f"ALTER TABLE {self._path(table)} RENAME TO {_relative(new_name)}")

    def drop(self, table: str) -> None:
        self.session.sql(f"DROP TABLE {self._path(table)}")

    def _path(self, table: str) -> str:
        return f"{self.name}.{_relative(table)}"

    def _column(self, query: str) -> list[Any]:
        return [row[0] for row in self.session.sql(query).collect()]


class Spark:
    def __init__(self, session: SparkSession) -> None:
        self.session = session

    def __call__(self, uri: str, **properties: str) -> SparkCatalog:
        return SparkCatalog(self.session, {"type": "rest", "uri": uri, **properties})


@contextmanager
def start(iceberg_jar: str, directory: Path) -> Iterator[Spark]:
    """Run a small Spark on loopback that keeps its own files in `directory`."""
    # Otherwise pyspark would prefer the user's own Spark to the pinned one.
    os.environ.pop("SPARK_HOME", None)
    os.environ.pop("SPARK_CONF_DIR", None)
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    extensions = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.extraClassPath", iceberg_jar)
        .config("spark.local.dir", str(directory))
        .config("spark.sql.extensions", extensions)
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.warehouse.dir", str(directory / "warehouse"))
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate()
    )
    with session:
        yield Spark(session)


def _quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _relative(table: str) -> str:
    return ".".join(map(_quote, split(table)))


def _select(ids: tuple[int, ...]) -> str:
    values = ", ".join(f"({row_id}L)" for row_id in ids)
    return f"SELECT id FROM VALUES {values} AS new_rows(id)"
