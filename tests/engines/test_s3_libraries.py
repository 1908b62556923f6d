"""PyIceberg, iceberg-go and DuckDB on a branch of an S3 warehouse."""

import pyarrow as pa
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import StringType

from harness import iceberg_go
from harness.pyiceberg_engine import connect_as_documented
from harness.row_changes import CHANGED, change_rows
from harness.workspace import OLD_ORDERS, ORDERS, SCHEMA, as_arrow

EVOLVED = [*((*row, None) for row in CHANGED), (6, "eu", 60, "new")]


def records(rows):
    return as_arrow(rows).to_pylist()


def test_pyiceberg(work, everyone):
    client, ns = connect_as_documented(work.target), work.namespace
    table = client.catalog.load_table((ns, "orders"))

    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "kept").commit()
    table.append(as_arrow([(4, "us", 40)]))
    table.delete("id = 1")
    table.overwrite(as_arrow([(2, "us", 21)]), overwrite_filter="id = 2")
    table.upsert(as_arrow([(3, "eu", 33), (5, "ap", 50)]), join_cols=["id"])
    everyone.see("orders", CHANGED)

    assert client.rows(ns, "orders", snapshot_id=work.old_snapshot) == OLD_ORDERS
    assert table.scan().use_ref("kept").to_arrow().to_pylist() == records(ORDERS)
    assert sorted(table.inspect.refs()["name"].to_pylist()) == ["kept", "main"]

    with table.transaction() as transaction:
        transaction.update_schema().add_column("note", StringType()).commit()
        transaction.update_spec().add_field("id", BucketTransform(2)).commit()
    table.append(as_arrow(EVOLVED[-1:], SCHEMA.append(pa.field("note", pa.string()))))
    assert set(table.inspect.files()["spec_id"].to_pylist()) == {0, 1}
    client.catalog.rename_table((ns, "orders"), (ns, "sales"))
    everyone.see("sales", EVOLVED)

    with client.catalog.create_table_transaction((ns, "copy"), SCHEMA) as transaction:
        transaction.append(as_arrow(ORDERS))
    everyone.see("copy", ORDERS)


def test_iceberg_go(work, everyone):
    go, ns = iceberg_go.connect(work.target), work.namespace
    table = connect_as_documented(work.target).catalog.load_table((ns, "orders"))

    go("create", ns, "copy", schema=table.schema().model_dump())
    go("append", ns, "copy", rows=records(ORDERS))
    go("append", ns, "copy", rows=records([(9, "eu", 90)]), ref="audit")
    everyone.see("copy", ORDERS)
    assert go.rows(ns, "copy", ref="audit") == [*ORDERS, (9, "eu", 90)]
    assert len(go("snapshots", ns, "copy")) == 2

    go("append", ns, "orders", rows=records(CHANGED[2:]))
    go("delete", ns, "orders", id=1)
    for row in CHANGED[:2]:
        go("overwrite", ns, "orders", id=row[0], rows=records([row]))
    go("compact", ns, "orders")
    assert len(table.refresh().inspect.files()) == 1
    everyone.see("orders", CHANGED)
    assert go.rows(ns, "orders", snapshot=work.old_snapshot) == OLD_ORDERS

    go("add-column", ns, "orders", name="note")
    go("partition-by", ns, "orders", name="region")
    go("append", ns, "orders", rows=[{"id": 6, "region": "eu", "amount": 60, "note": "new"}])
    assert set(table.refresh().inspect.files()["spec_id"].to_pylist()) == {0, 1}
    go("rename", ns, "orders", name="sales")
    everyone.see("sales", EVOLVED)
    assert go.rows(ns, "orders@main") == ORDERS


def test_duckdb(duckdb, work, everyone):
    ns = work.namespace
    sql, main = duckdb.connect(work.target, ns), duckdb.connect(work.lake.at("main"), ns)
    # DuckDB's manifests call a file's format "parquet", and iceberg-go knows only "PARQUET".
    readers = everyone.without("iceberg-go")

    sql(f"CREATE TABLE {ns}.copy AS SELECT * FROM {ns}.orders")
    change_rows(sql, f"{ns}.copy")
    readers.see("copy", CHANGED)
    assert sql(f"SELECT * FROM {ns}.orders AT (VERSION => {work.old_snapshot})") == OLD_ORDERS

    change_rows(main, main.name(ns, f"orders@{work.branch}"))
    readers.see("orders", CHANGED)
    assert main.rows(ns, "orders") == ORDERS
    assert main.rows(ns, f"orders@{work.tag}") == OLD_ORDERS
