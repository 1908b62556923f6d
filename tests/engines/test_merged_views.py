"""A view made through a branch's catalog reads main once merged, or does not merge."""

import pytest

from harness import sql_session
from harness.documented import ThriftTarget
from harness.pyiceberg_engine import connect


def refused(tarn, source, target):
    head = tarn.head(target)
    with pytest.raises(AssertionError, match=f"(?s)exited 3.*a catalog that is set to {source}"):
        tarn("merge", source, "--into", target)
    assert tarn.head(target) == head


@pytest.fixture
def rest(server, unique):
    """PyIceberg on main, which has the table `unique.orders` with the id 1."""
    main = connect(server.iceberg_uri)
    main.create_namespace(unique)
    main.create_as(f"{unique}.orders", 1)
    return main


@pytest.mark.parametrize("door", ["rest", "thrift"])
def test_spark(door, spark41, server, rest, request, tarn, unique):
    ns, dev = unique, request.getfixturevalue("bound")
    if door == "rest":
        on_main = sql_session.in_spark(spark41, tarn.server_url, f"m_{ns}", {}).sql
        on_dev = sql_session.in_spark(spark41, tarn.server_url, f"d_{ns}", {"warehouse": dev}).sql
    else:
        on_main = spark41.iceberg_over_thrift(ThriftTarget(server.thrift_uri))
        on_dev = spark41.iceberg_over_thrift(ThriftTarget(server.bound_thrift_uri))
    [catalog] = on_dev.column("SELECT current_catalog()")

    on_dev(f"CREATE VIEW {ns}.v AS SELECT id FROM {catalog}.{ns}.orders")
    refused(tarn, dev, "main")
    on_dev(f"CREATE OR REPLACE VIEW {ns}.v AS SELECT id FROM {ns}.orders")
    tarn("merge", dev, "--into", "main")

    rest.append(f"{ns}.orders", 2)
    assert on_main.rows(ns, "v") == [(1,), (2,)]
    assert on_dev.rows(ns, "v") == [(1,)]


def test_spark_after_use_branch(spark41, rest, tarn, unique):
    ns, dev, catalog = unique, f"dev{unique}", f"c_{unique}"
    session = sql_session.in_spark(spark41, tarn.server_url, catalog, {})
    tarn("branch", "create", dev)
    session.call("use_branch", dev)
    session.sql(f"CREATE VIEW {catalog}.{ns}.v AS SELECT id FROM {catalog}.{ns}.orders")
    tarn("merge", dev, "--into", "main")

    rest.append(f"{ns}.orders", 2)
    session.call("use_branch", "main")
    assert session.sql.rows(ns, "v") == [(1,), (2,)]


def test_trino_over_thrift(trino, server, rest, request, tarn, unique):
    ns, dev = unique, request.getfixturevalue("bound")
    on_main = trino.iceberg_over_thrift(ThriftTarget(server.thrift_uri))
    on_dev = trino.iceberg_over_thrift(ThriftTarget(server.bound_thrift_uri))

    on_dev(f"CREATE VIEW {ns}.v AS SELECT id FROM {ns}.orders")
    refused(tarn, dev, "main")
    [catalog] = on_main.column("SELECT current_catalog")
    trino.session(catalog, f"{ns}@{dev}")("CREATE OR REPLACE VIEW v AS SELECT id FROM orders")
    tarn("merge", dev, "--into", "main")

    rest.append(f"{ns}.orders", 2)
    assert on_main.rows(ns, "v") == [(1,), (2,)]
