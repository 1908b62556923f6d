"""An engine's connection to one revision of a lake, made with the documented settings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

Rows = list[tuple[Any, ...]]


class Client(Protocol):
    def rows(self, namespace: str, table: str) -> Rows:
        """Return a whole table, in the order of `in_order`."""


@dataclass(frozen=True)
class Sql:
    """Runs statements, in which a table is `namespace.table`, without a catalog."""

    run: Callable[[str], Iterable[Iterable[Any]]]
    quote: str = '"'

    def __call__(self, statement: str) -> Rows:
        return in_order(self.run(statement))

    def column(self, query: str) -> list[Any]:
        """Return a query's first column, in the query's order."""
        return [next(iter(row)) for row in self.run(query)]

    def name(self, *parts: str) -> str:
        q = self.quote
        return ".".join(q + part.replace(q, q + q) + q for part in parts)

    def rows(self, namespace: str, table: str) -> Rows:
        return self(f"SELECT * FROM {self.name(namespace, table)}")


def in_order(rows: Iterable[Iterable[Any]]) -> Rows:
    """Sort by each column in turn, nulls last."""
    return sorted(map(tuple, rows), key=lambda row: [(value is None, value) for value in row])
