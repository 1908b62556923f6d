"""PyIceberg as an engine."""

from typing import Any

import pyarrow as pa  # type: ignore[import-untyped]
from pyiceberg.catalog import Catalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.table import Table

from harness import provided
from harness.client import Rows, in_order
from harness.documented import Target, ThriftTarget
from harness.engine import split

SCHEMA = pa.schema([("id", pa.int64())])


class PyIcebergCatalog:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    def create_namespace(self, namespace: str) -> None:
        self.catalog.create_namespace(namespace)

    def tables(self, namespace: str) -> list[str]:
        return sorted(identifier[-1] for identifier in self.catalog.list_tables(namespace))

    def create(self, table: str) -> None:
        self.catalog.create_table(split(table), SCHEMA)

    def create_as(self, table: str, *ids: int) -> None:
        with self.catalog.create_table_transaction(split(table), SCHEMA) as transaction:
            transaction.append(id_rows(*ids))

    def append(self, table: str, *ids: int) -> None:
        self._load(table).append(id_rows(*ids))

    def delete(self, table: str, row_id: int) -> None:
        self._load(table).delete(f"id = {row_id}")

    def read(self, table: str) -> list[int]:
        return sorted(self._load(table).scan().to_arrow()["id"].to_pylist())

    def snapshot_count(self, table: str) -> int:
        return len(self._load(table).inspect.snapshots())

    def metadata_location(self, table: str) -> str:
        return self._load(table).metadata_location

    def register(self, table: str, metadata_location: str) -> None:
        self.catalog.register_table(split(table), metadata_location)

    def rename(self, table: str, new_name: str) -> None:
        self.catalog.rename_table(split(table), split(new_name))

    def drop(self, table: str) -> None:
        self.catalog.drop_table(split(table))

    def rows(self, namespace: str, table: str, **scan: Any) -> Rows:
        found = self.catalog.load_table((namespace, table)).scan(**scan).to_arrow()
        return in_order(row.values() for row in found.to_pylist())

    def _load(self, table: str) -> Table:
        return self.catalog.load_table(split(table))


def connect(uri: str, **properties: str) -> PyIcebergCatalog:
    return PyIcebergCatalog(RestCatalog("tarn", uri=uri, **properties))


def connect_as_documented(target: Target) -> PyIcebergCatalog:
    variables: dict[str, Any] = {}
    exec(target.settings("PyIceberg"), variables)
    # Without these, PyIceberg would ask Amazon where the bucket is.
    assert {"s3.endpoint", "s3.region"} <= variables["catalog"].properties.keys()
    return PyIcebergCatalog(variables["catalog"])


def connect_over_thrift(target: ThriftTarget) -> PyIcebergCatalog:
    variables: dict[str, Any] = {}
    exec(target.settings("Iceberg tables in PyIceberg"), variables)
    if target.s3_address:
        store = {"s3.endpoint": f"http://{target.s3_address}", "s3.region": provided("AWS_REGION")}
        variables["catalog"].properties.update(store)
    return PyIcebergCatalog(variables["catalog"])


def id_rows(*ids: int) -> pa.Table:
    return pa.table({"id": list(ids)}, schema=SCHEMA)
