"""Names as people type them. Each engine escapes them in its own way, and all must agree."""

import pytest

from harness.pyiceberg_engine import connect_as_documented
from harness.workspace import ORDERS, SCHEMA, as_arrow

NAMES = ["two words", "v1.2", "a+b", "100%", "a%20b", "заказы_注文", "MixedCase"]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_means_the_same_to_every_engine(spark41, trino, work, name):
    spark, trino_sql = spark41.connect(work.target), trino.connect(work.target)
    python, ns = connect_as_documented(work.target), f"{work.namespace}{name}"

    spark(f"CREATE NAMESPACE {spark.name(ns)}")
    python.catalog.create_table((ns, name), SCHEMA).append(as_arrow(ORDERS[:1]))
    spark(f"INSERT INTO {spark.name(ns, name)} VALUES {ORDERS[1]}")
    trino_sql(f"INSERT INTO {trino_sql.name(ns, name)} VALUES {ORDERS[2]}")
    for sql, prefix in ((spark, "spark"), (trino_sql, "trino")):
        sql(f"CREATE TABLE {sql.name(ns, prefix + name)} AS SELECT * FROM {sql.name(ns, name)}")

    # Trino lower-cases every name.
    tables = [name, f"spark{name}", f"trino{name.lower()}"]
    assert sorted(python.catalog.list_tables((ns,))) == sorted((ns, table) for table in tables)
    listed = trino_sql.column(f"SHOW TABLES FROM {trino_sql.name(ns)}")
    assert sorted(listed) == sorted(table.lower() for table in tables)
    assert python.rows(ns, f"spark{name}") == python.rows(ns, f"trino{name}") == ORDERS

    main = work.lake.at("main")
    assert spark41.connect(main).rows(ns, f"trino{name}@{work.branch}") == ORDERS
    assert trino.connect(main).rows(f"{ns}@{work.branch}", f"spark{name}") == ORDERS
    assert connect_as_documented(main).rows(ns, f"{name}@{work.branch}") == ORDERS
