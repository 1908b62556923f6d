"""A session of Spark or Trino that has Tarn's procedures, set up as docs/sql.md says."""

from dataclasses import dataclass

from harness import sql_page
from harness.client import Rows, Sql
from harness.documented import properties
from harness.spark_process import CATALOG, Spark
from harness.trino_engine import Trino

Value = str | bool | int | list[str] | dict[str, str] | None


@dataclass(frozen=True)
class Session:
    sql: Sql
    # The catalog and schema of the procedures.
    procedures: str
    is_spark: bool

    def call(self, procedure: str, *values: Value, **named: Value) -> Rows:
        return self.sql(f"CALL {self._invocation(procedure, *values, **named)}")

    def relation(self, function: str, **named: Value) -> str:
        """Return what follows FROM to select from a function's rows."""
        if not self.is_spark:
            return f"TABLE({self._invocation(function, **named)})"
        self.call(function, **named, view=f"{function}_view")
        return f"{function}_view"

    def _invocation(self, routine: str, *values: Value, **named: Value) -> str:
        arguments = [self._literal(value) for value in values]
        arguments += [f"{name} => {self._literal(value)}" for name, value in named.items()]
        return f"{self.procedures}.{routine}({', '.join(arguments)})"

    def _literal(self, value: Value) -> str:
        if isinstance(value, dict):
            keys, items = map(self._literal, value), map(self._literal, value.values())
            if self.is_spark:
                return f"map({', '.join(map(', '.join, zip(keys, items, strict=True)))})"
            return f"MAP(ARRAY[{', '.join(keys)}], ARRAY[{', '.join(items)}])"
        if isinstance(value, list):
            elements = ", ".join(map(self._literal, value))
            return f"array({elements})" if self.is_spark else f"ARRAY[{elements}]"
        if not isinstance(value, str):
            return "NULL" if value is None else str(value)
        if self.is_spark:
            return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
        return "'" + value.replace("'", "''") + "'"


def in_spark(spark: Spark, server_url: str, name: str, more: dict[str, str]) -> Session:
    """`name` is that of a new catalog, and `more` has further settings of it."""
    text = sql_page.settings("Spark", server_url).replace("spark.sql.catalog.lake", CATALOG)
    settings = properties(text) | {f"{CATALOG}.{key}": value for key, value in more.items()}
    return Session(spark.catalog(settings, name), f"{name}.tarn", is_spark=True)


def in_trino(trino: Trino, server_url: str, name: str, more: dict[str, str]) -> Session:
    """`name` is that of a new catalog, and `more` has further settings of it."""
    settings = properties(sql_page.settings("Trino", server_url)) | more
    return Session(trino.catalog(settings, name=name), f"{name}.tarn", is_spark=False)


def connect(engine: Spark | Trino, server_url: str, name: str, more: dict[str, str]) -> Session:
    if isinstance(engine, Trino):
        return in_trino(engine, server_url, name, more)
    return in_spark(engine, server_url, name, more)
