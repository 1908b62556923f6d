"""Trino on a branch of an S3 warehouse. `work` checks that main stays as it was."""

import pytest

from harness.pyiceberg_engine import connect_as_documented
from harness.row_changes import CHANGED, change_rows
from harness.workspace import OLD_ORDERS, ORDERS, as_arrow


def test_the_life_of_an_inherited_table(each_trino, work, everyone):
    sql, ns = each_trino.connect(work.target), work.namespace
    orders, sales = f"{ns}.orders", f"{ns}.sales"
    # Trino reads a table's own tags and branches, but has no SQL that makes them.
    table = connect_as_documented(work.target).catalog.load_table(orders)
    inherited = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(inherited, "kept").create_branch(
        inherited, "audit"
    ).commit()
    table.append(as_arrow([(9, "eu", 90)]), branch="audit")

    change_rows(sql, orders)
    everyone.see("orders", CHANGED)

    assert sql(f"SELECT * FROM {orders} FOR VERSION AS OF 'kept'") == ORDERS
    assert sql(f"SELECT * FROM {orders} FOR VERSION AS OF 'audit'") == [*ORDERS, (9, "eu", 90)]
    assert sql(f"SELECT * FROM {orders} FOR VERSION AS OF {work.old_snapshot}") == OLD_ORDERS
    first = f"from_unixtime_nanos({table.history()[0].timestamp_ms}000000)"
    assert sql(f"SELECT * FROM {orders} FOR TIMESTAMP AS OF {first}") == OLD_ORDERS
    assert sql(f'SELECT name FROM {ns}."orders$refs"') == [("audit",), ("kept",), ("main",)]
    assert len(sql(f'SELECT snapshot_id FROM {ns}."orders$snapshots"')) == 4 + 4

    sql(f"ALTER TABLE {orders} ADD COLUMN note VARCHAR")
    sql(f"ALTER TABLE {orders} RENAME COLUMN amount TO total")
    sql(f"ALTER TABLE {orders} SET PROPERTIES partitioning = ARRAY['region']")
    sql(f"INSERT INTO {orders} VALUES (6, 'eu', 60, 'new')")
    evolved = [*((*row, None) for row in CHANGED), (6, "eu", 60, "new")]
    everyone.see("orders", evolved)

    sql(f"ALTER TABLE {orders} EXECUTE optimize")
    sql(f"ANALYZE {orders}")
    partitions = sql(f'SELECT partition.region, file_count FROM {ns}."orders$partitions"')
    assert partitions == [("ap", 1), ("eu", 1), ("us", 1)]
    sql(f"ALTER TABLE {orders} RENAME TO {sales}")
    everyone.see("sales", evolved)

    # Trino 434 fails within itself if a column of an earlier partition spec goes.
    sql(f"CREATE OR REPLACE TABLE {sales} AS SELECT 'replaced' AS region")
    everyone.see("sales", [("replaced",)])
    assert sql(f"SELECT * FROM {sales} FOR VERSION AS OF 'kept'") == ORDERS


def test_a_branch_named_on_the_schema(trino, work, everyone):
    main, ns = trino.connect(work.lake.at("main")), work.namespace
    dev = main.name(f"{ns}@{work.branch}")

    main(f"""CREATE TABLE {dev}.draft WITH (partitioning = ARRAY['bucket(id, 2)'])
             AS SELECT * FROM {ns}.orders""")
    change_rows(main, f"{dev}.draft")
    main(f"ALTER TABLE {dev}.draft RENAME TO {dev}.copy")

    everyone.see("copy", CHANGED)
    assert main(f"SHOW TABLES FROM {dev}") == [("copy",), ("orders",)]
    assert main(f"SHOW TABLES FROM {ns}") == [("orders",)]
    assert len(main(f'SELECT snapshot_id FROM {dev}."copy$history"')) == 1 + 4
    assert main.rows(f"{ns}@{work.tag}", "orders") == OLD_ORDERS
    with pytest.raises(Exception, match="no-such-branch"):
        main.rows(f"{ns}@no-such-branch", "orders")


def test_trino_434_has_no_views_over_rest(trino, work):
    with pytest.raises(Exception, match="createView is not supported for Iceberg REST catalog"):
        trino.connect(work.target)(f"CREATE VIEW {work.namespace}.one AS SELECT 1 AS id")
