"""What every engine can do, so that one test runs on all of them.

Tables are named "namespace.table" and have one column, `id`. Either part may end in "@revision".
"""

from typing import Protocol


class Catalog(Protocol):
    """One engine's connection to a catalog."""

    def create_namespace(self, namespace: str) -> None: ...

    def tables(self, namespace: str) -> list[str]:
        """Return the sorted names of the tables, without their namespace."""

    def create(self, table: str) -> None: ...

    def create_as(self, table: str, *ids: int) -> None:
        """Create a table and its rows at once, as a staged create."""

    def append(self, table: str, *ids: int) -> None: ...

    def delete(self, table: str, row_id: int) -> None: ...

    def read(self, table: str) -> list[int]:
        """Return the sorted ids."""

    def snapshot_count(self, table: str) -> int:
        """Count the rows of the `snapshots` metadata table."""

    def metadata_location(self, table: str) -> str: ...

    def register(self, table: str, metadata_location: str) -> None: ...

    def rename(self, table: str, new_name: str) -> None: ...

    def drop(self, table: str) -> None: ...


class Engine(Protocol):
    def __call__(self, uri: str, **properties: str) -> Catalog:
        """Connect to an Iceberg REST catalog, with properties such as `warehouse`."""


def split(table: str) -> tuple[str, str]:
    namespace, name = table.split(".", 1)
    return namespace, name
