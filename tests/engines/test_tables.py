"""Creating, renaming, registering and dropping tables on a branch, then publishing that."""

import pytest

from harness.documented import Target


@pytest.fixture
def branch(engine, server, dev):
    return engine(server.iceberg_uri, warehouse=dev)


def test_create_as_select_is_one_commit(main, branch, dev, tarn, unique):
    returns = f"{unique}.returns"

    branch.create_as(returns, 7, 8)

    assert branch.read(returns) == [7, 8]
    assert tarn.log(dev)[0].parents == [tarn.head("main")]
    assert main.tables(unique) == ["orders"]

    tarn("merge", dev, "--into", "main")
    assert main.read(returns) == [7, 8]


def test_rename(main, branch, dev, orders, tarn, unique):
    sales = f"{unique}.sales"

    branch.rename(orders, sales)
    branch.append(sales, 2)

    assert branch.tables(unique) == ["sales"]
    assert main.tables(unique) == ["orders"]
    assert main.read(orders) == [1]

    tarn("merge", dev, "--into", "main")
    assert main.tables(unique) == ["sales"]
    assert main.read(sales) == [1, 2]


def test_drop_leaves_other_revisions_readable(main, branch, dev, orders, tarn, unique):
    branch.drop(orders)

    assert branch.tables(unique) == []
    assert main.read(orders) == [1]

    tarn("merge", dev, "--into", "main")
    assert main.tables(unique) == []
    assert main.read(f"{orders}@main~1") == [1]


def test_register_brings_back_a_dropped_table(main, branch, orders, unique):
    recovered = f"{unique}.recovered"
    location = branch.metadata_location(orders)
    branch.drop(orders)

    branch.register(recovered, location)
    branch.append(recovered, 2)

    assert branch.read(recovered) == [1, 2]
    assert main.tables(unique) == ["orders"]
    assert main.read(orders) == [1]


@pytest.mark.parametrize("engine", ["pyiceberg"], indirect=True)
def test_duckdb_creates_as_select_on_a_local_disk(duckdb, server, main, orders, unique):
    sql = duckdb.connect(Target(server.iceberg_uri, "main", "127.0.0.1:1"), unique)
    sql(f"CREATE TABLE {unique}.copy AS SELECT * FROM {orders}")
    assert main.read(f"{unique}.copy") == [1]
