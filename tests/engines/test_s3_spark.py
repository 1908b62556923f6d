"""Spark on a branch of an S3 warehouse. `work` checks that main stays as it was."""

import pytest

from harness import iceberg_go
from harness.pyiceberg_engine import connect_as_documented
from harness.row_changes import CHANGED, change_rows
from harness.workspace import OLD_ORDERS, ORDERS

MERGE_ON_READ = ", ".join(
    f"'write.{command}.mode' = 'merge-on-read'" for command in ("delete", "update", "merge")
)


def compact(sql, table):
    sql(
        f"CALL system.rewrite_data_files(table => '{table}', options => map('rewrite-all', 'true'))"
    )


def test_the_life_of_an_inherited_table(spark41, work, everyone):
    sql, orders = spark41.connect(work.target), f"{work.namespace}.orders"

    sql(f"ALTER TABLE {orders} CREATE TAG inherited")
    sql(f"ALTER TABLE {orders} CREATE BRANCH audit")
    sql(f"INSERT INTO {orders}.branch_audit VALUES (9, 'eu', 90)")
    sql(f"ALTER TABLE {orders} SET TBLPROPERTIES ({MERGE_ON_READ})")
    change_rows(sql, orders)
    everyone.see("orders", CHANGED)

    assert sql(f"SELECT * FROM {orders} VERSION AS OF 'inherited'") == ORDERS
    assert sql(f"SELECT * FROM {orders} VERSION AS OF 'audit'") == [*ORDERS, (9, "eu", 90)]
    assert sql(f"SELECT * FROM {orders} VERSION AS OF {work.old_snapshot}") == OLD_ORDERS
    (first,) = sql.column(f"SELECT string(min(made_current_at)) FROM {orders}.history")
    assert sql(f"SELECT * FROM {orders} TIMESTAMP AS OF '{first}'") == OLD_ORDERS
    assert sql(f"SELECT name FROM {orders}.refs") == [("audit",), ("inherited",), ("main",)]
    assert sql(f"SELECT name FROM {work.namespace}.`orders@main`.refs") == [("main",)]
    assert sql(f"SELECT DISTINCT content FROM {orders}.files") == [(0,), (1,)]

    sql(f"ALTER TABLE {orders} ADD COLUMN note STRING")
    sql(f"ALTER TABLE {orders} RENAME COLUMN amount TO total")
    sql(f"ALTER TABLE {orders} ADD PARTITION FIELD region")
    sql(f"ALTER TABLE {orders} WRITE ORDERED BY id")
    sql(f"INSERT INTO {orders} VALUES (6, 'eu', 60, 'new')")
    evolved = [*((*row, None) for row in CHANGED), (6, "eu", 60, "new")]
    everyone.see("orders", evolved)

    compact(sql, orders)
    sql(f"CALL system.rewrite_manifests('{orders}')")
    partitions = sql(f"SELECT partition.region, record_count FROM {orders}.partitions")
    assert partitions == [("ap", 1), ("eu", 2), ("us", 2)]
    sql(f"ALTER TABLE {orders} DROP BRANCH audit")
    sql(f"ALTER TABLE {orders} RENAME TO {work.namespace}.sales")
    everyone.see("sales", evolved)

    sales = f"{work.namespace}.sales"
    sql(f"CREATE OR REPLACE TABLE {sales} USING iceberg AS SELECT 'replaced' AS region")
    everyone.see("sales", [("replaced",)])
    assert sql(f"SELECT * FROM {sales} VERSION AS OF 'inherited'") == ORDERS


def test_format_1_and_its_upgrade(spark41, work, everyone):
    sql, copy = spark41.connect(work.target), f"{work.namespace}.copy"
    catalog = connect_as_documented(work.target).catalog

    sql(f"""CREATE TABLE {copy} USING iceberg PARTITIONED BY (region)
            TBLPROPERTIES ('format-version' = '1') AS SELECT * FROM {work.namespace}.orders""")
    # Format 1 keeps a dropped partition field, as a void transform.
    sql(f"ALTER TABLE {copy} DROP PARTITION FIELD region")
    change_rows(sql, copy)
    assert catalog.load_table(copy).format_version == 1
    everyone.see("copy", CHANGED)

    sql(f"ALTER TABLE {copy} SET TBLPROPERTIES ('format-version' = '2', {MERGE_ON_READ})")
    sql(f"DELETE FROM {copy} WHERE id = 2")
    assert catalog.load_table(copy).format_version == 2
    everyone.see("copy", CHANGED[1:])


def test_format_3_with_deletion_vectors_and_row_lineage(spark41, work, everyone):
    sql, copy = spark41.connect(work.target), f"{work.namespace}.copy"
    # Trino 434 is older than format 3.
    readers = everyone.without("trino")

    sql(f"""CREATE TABLE {copy} USING iceberg
            TBLPROPERTIES ('format-version' = '3', {MERGE_ON_READ})
            AS SELECT * FROM {work.namespace}.orders""")
    row_ids = dict(sql(f"SELECT id, _row_id FROM {copy}"))
    change_rows(sql, copy)
    assert sql(f"SELECT DISTINCT file_format FROM {copy}.delete_files") == [("PUFFIN",)]
    readers.see("copy", CHANGED)

    compact(sql, copy)
    readers.see("copy", CHANGED)
    later = dict(sql(f"SELECT id, _row_id FROM {copy}"))
    assert (later[2], later[3]) == (row_ids[2], row_ids[3])
    assert len({row_ids[1], *later.values()}) == 5


def test_views(spark41, spark35, work):
    sql, ns = spark41.connect(work.target), work.namespace
    sql(f"INSERT INTO {ns}.orders VALUES (4, 'us', 40)")

    sql(f"CREATE VIEW {ns}.big AS SELECT id FROM {ns}.orders WHERE amount > 25")
    assert sql.rows(ns, "big") == [(3,), (4,)]
    query = f"SELECT id, region FROM {ns}.orders WHERE amount > 35"
    sql(f"CREATE OR REPLACE VIEW {ns}.big AS {query}")
    sql(f"ALTER VIEW {ns}.big RENAME TO {ns}.biggest")

    assert sql.rows(ns, "biggest") == [(4, "us")]
    assert spark35.connect(work.target).rows(ns, "biggest") == [(4, "us")]
    assert iceberg_go.connect(work.target)("view", ns, "biggest") == query
    catalog = connect_as_documented(work.target).catalog
    assert catalog.list_views(ns) == [(ns, "biggest")]
    assert spark41.connect(work.lake.at("main"))(f"SHOW VIEWS IN {ns}") == []
    with pytest.raises(Exception, match="already exists"):
        sql(f"CREATE TABLE {ns}.biggest (id INT) USING iceberg")

    sql(f"DROP VIEW {ns}.biggest")
    assert catalog.list_views(ns) == []


def test_spark_35(spark35, work, everyone):
    ns, main = work.namespace, spark35.connect(work.lake.at("main"))
    on_branch = main.name(ns, f"orders@{work.branch}")

    change_rows(main, on_branch)
    everyone.see("orders", CHANGED)
    assert main.rows(ns, "orders") == ORDERS
    assert main.rows(ns, f"orders@{work.tag}") == OLD_ORDERS
    assert len(main(f"SELECT * FROM {on_branch}.snapshots")) == 3 + 4

    sql = spark35.connect(work.target)
    sql(f"CREATE TABLE {ns}.copy USING iceberg PARTITIONED BY (region) AS TABLE {ns}.orders")
    sql(f"ALTER TABLE {ns}.copy DROP COLUMN amount")
    compact(sql, f"{ns}.copy")
    everyone.see("copy", [row[:2] for row in CHANGED])
