"""A branch of the lake for one test, and the proof that the test changed nothing outside it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa  # type: ignore[import-untyped]

from harness.client import Client, Rows
from harness.documented import Target
from harness.lake import Lake
from harness.pyiceberg_engine import connect_as_documented

# Each test makes it anew. Under one name it needs one catalog in Trino, where each takes seconds.
BRANCH = "feature/work"
SCHEMA = pa.schema([("id", pa.int64()), ("region", pa.string()), ("amount", pa.int64())])
OLD_ORDERS: Rows = [(0, "eu", 5)]
ORDERS: Rows = [(1, "eu", 10), (2, "us", 20), (3, "eu", 30)]


@dataclass(frozen=True)
class Workspace:
    """`namespace.orders` holds OLD_ORDERS at the tag, and ORDERS on main and the branch."""

    lake: Lake
    namespace: str
    branch: str
    tag: str
    old_snapshot: int

    @property
    def target(self) -> Target:
        return self.lake.at(self.branch)


@dataclass(frozen=True)
class Readers:
    namespace: str
    clients: Mapping[str, Client]

    def see(self, table: str, expected: Rows) -> None:
        for name, client in self.clients.items():
            assert client.rows(self.namespace, table) == expected, name

    def without(self, *names: str) -> "Readers":
        return Readers(self.namespace, {k: v for k, v in self.clients.items() if k not in names})


def as_arrow(rows: Rows, schema: pa.Schema = SCHEMA) -> pa.Table:
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


@contextmanager
def isolated(lake: Lake, namespace: str) -> Iterator[Workspace]:
    """Afterwards main and the tag must read as before, and every object must be as it was."""
    tarn, branch, tag = lake.server.tarn, BRANCH, f"old-{namespace}"
    main = connect_as_documented(lake.at("main"))
    main.create_namespace(namespace)
    orders = main.catalog.create_table((namespace, "orders"), SCHEMA)
    orders.append(as_arrow(OLD_ORDERS))
    old_snapshot = orders.snapshots()[0].snapshot_id
    tarn("tag", "create", tag)
    # Only the past now needs the first data file, so an engine's clean-up would delete it.
    orders.overwrite(as_arrow(ORDERS))
    tarn("branch", "create", branch)
    head, objects = tarn.head("main"), lake.store.objects()

    try:
        yield Workspace(lake, namespace, branch, tag, old_snapshot)
    finally:
        tarn("branch", "delete", branch)

    # The server removes old copies of the state tables on its own schedule.
    lost = objects - lake.store.objects()
    assert {(path, time) for path, time in lost if "/state-tables/" not in path} == set()
    assert tarn.head("main") == head
    assert main.tables(namespace) == ["orders"]
    assert main.catalog.load_table((namespace, "orders")).metadata == orders.metadata
    assert main.rows(namespace, "orders") == ORDERS
    assert main.rows(namespace, "orders", snapshot_id=old_snapshot) == OLD_ORDERS
    assert main.rows(namespace, f"orders@{tag}") == OLD_ORDERS
