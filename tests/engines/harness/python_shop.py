"""What the tests of the Python client start from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pytest

from harness import pyiceberg_engine
from harness.python_client import package
from harness.server import Server


@dataclass(frozen=True)
class Shop:
    """A branch `prod` that stands in for main, on which the table `orders` holds the id 1."""

    client: Any
    prod: str
    orders: str

    def append(self, catalog: Any, *ids: int) -> None:
        pyiceberg_engine.PyIcebergCatalog(catalog).append(self.orders, *ids)

    def ids(self, catalog: Any = None) -> list[int]:
        table = (catalog or self.client.catalog(self.prod)).load_table(self.orders)
        return sorted(table.scan().to_arrow()["id"].to_pylist())

    def head(self) -> Any:
        return self.client.commit(self.prod)

    def transaction(self, **options: Any) -> Any:
        return package.transaction(self.prod, **{"server": self.client} | options)


def open_shop(server: Server, unique: str, patch: pytest.MonkeyPatch) -> Iterator[Shop]:
    patch.setenv("TARN_SERVER", server.tarn.server_url)
    patch.delenv("TARN_TOKEN", raising=False)
    shop = Shop(package.Client(author="tester"), f"prod/{unique}", f"{unique}.orders")
    shop.client.create_branch(shop.prod)
    catalog = pyiceberg_engine.PyIcebergCatalog(shop.client.catalog(shop.prod))
    catalog.create_namespace(unique)
    catalog.create(shop.orders)
    catalog.append(shop.orders, 1)
    yield shop
    shop.client.delete_branch(shop.prod)
