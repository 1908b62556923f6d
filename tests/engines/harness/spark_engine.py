"""Spark as an engine, through SQL alone."""

from harness.documented import example, properties
from harness.engine import split
from harness.spark_process import CATALOG, Spark


class SparkCatalog:
    def __init__(self, spark: Spark, uri: str, **options: str) -> None:
        settings = properties(example("Spark"))
        del settings[f"{CATALOG}.warehouse"]
        for name, value in {"uri": uri, **options}.items():
            settings[f"{CATALOG}.{name}"] = value
        self.sql = spark.catalog(settings)

    def create_namespace(self, namespace: str) -> None:
        self.sql(f"CREATE NAMESPACE {self.sql.name(namespace)}")

    def tables(self, namespace: str) -> list[str]:
        return [row[1] for row in self.sql(f"SHOW TABLES IN {self.sql.name(namespace)}")]

    def create(self, table: str) -> None:
        self.sql(f"CREATE TABLE {self._path(table)} (id BIGINT) USING iceberg")

    def create_as(self, table: str, *ids: int) -> None:
        self.sql(f"CREATE TABLE {self._path(table)} USING iceberg AS {_select(ids)}")

    def append(self, table: str, *ids: int) -> None:
        self.sql(f"INSERT INTO {self._path(table)} {_select(ids)}")

    def delete(self, table: str, row_id: int) -> None:
        self.sql(f"DELETE FROM {self._path(table)} WHERE id = {row_id}")

    def read(self, table: str) -> list[int]:
        return sorted(self.sql.column(f"SELECT id FROM {self._path(table)}"))

    def snapshot_count(self, table: str) -> int:
        return len(self.sql(f"SELECT snapshot_id FROM {self._path(table)}.snapshots"))

    def metadata_location(self, table: str) -> str:
        log = f"{self._path(table)}.metadata_log_entries"
        return str(self.sql.column(f"SELECT file FROM {log} ORDER BY timestamp")[-1])

    def register(self, table: str, metadata_location: str) -> None:
        self.sql(f"CALL system.register_table('{self._path(table)}', '{metadata_location}')")

    def rename(self, table: str, new_name: str) -> None:
        self.sql(f"ALTER TABLE {self._path(table)} RENAME TO {self._path(new_name)}")

    def drop(self, table: str) -> None:
        self.sql(f"DROP TABLE {self._path(table)}")

    def _path(self, table: str) -> str:
        return self.sql.name(*split(table))


def _select(ids: tuple[int, ...]) -> str:
    values = ", ".join(f"({row_id}L)" for row_id in ids)
    return f"SELECT id FROM VALUES {values} AS new_rows(id)"
