"""Two branches whose rows conflict, for the tests of the clients."""

from dataclasses import dataclass

import pyarrow as pa  # type: ignore[import-untyped]

from harness import pyiceberg_engine
from harness.client import Rows
from harness.pyiceberg_engine import PyIcebergCatalog
from harness.server import Server

# No double has this value.
BIG = 2**53 + 1
SCHEMA = pa.schema([("id", pa.int64()), ("amount", pa.int64())])


@dataclass(frozen=True)
class Diverged:
    """`orders` had the amounts 10, 20 and 30 for the ids 1, 2 and 3, when the branches parted.

    Since then, `source` made them BIG, 21 and 30, and `target` made them 11, 20 and 31.
    """

    server: Server
    namespace: str
    source: str
    target: str

    @property
    def orders(self) -> str:
        return f"{self.namespace}.orders"

    def on(self, branch: str) -> PyIcebergCatalog:
        return pyiceberg_engine.connect(self.server.iceberg_uri, warehouse=branch)

    def set_amounts(self, branch: str, *amounts: int) -> None:
        rows = pa.table({"id": range(1, len(amounts) + 1), "amount": amounts}, schema=SCHEMA)
        table = self.on(branch).catalog.load_table(self.orders)
        if table.current_snapshot():
            table.overwrite(rows)
        else:
            table.append(rows)

    def rows(self, branch: str) -> Rows:
        return self.on(branch).rows(self.namespace, "orders")


def diverge(server: Server, unique: str) -> Diverged:
    sides = Diverged(server, unique, f"etl-{unique}", f"prod-{unique}")
    server.tarn("branch", "create", sides.target)
    catalog = sides.on(sides.target).catalog
    catalog.create_namespace(unique)
    catalog.create_table(sides.orders, SCHEMA)
    sides.set_amounts(sides.target, 10, 20, 30)
    server.tarn("branch", "create", sides.source, "--from", sides.target)
    sides.set_amounts(sides.source, BIG, 21, 30)
    sides.set_amounts(sides.target, 11, 20, 31)
    return sides
