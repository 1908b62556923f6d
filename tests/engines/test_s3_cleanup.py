"""Engines clean up as if one table's metadata were all there is. On a branch, they must not.

After each test, `work` reads main, its first snapshot and an older tag.
"""

import pytest

from harness import iceberg_go
from harness.documented import properties
from harness.pyiceberg_engine import connect_as_documented
from harness.workspace import OLD_ORDERS, ORDERS, as_arrow

GC_IS_OFF = "GC is disabled"
SPARK_EXPIRY = "CALL system.expire_snapshots('{}', older_than => TIMESTAMP '2200-01-01')"


@pytest.fixture
def orders(work):
    return connect_as_documented(work.target).catalog.load_table((work.namespace, "orders"))


@pytest.fixture(params=[False, True], ids=["default", "gc-enabled"])
def guarded(request, work, orders, spark41):
    """The name of a table that has a snapshot of the branch's own. No object may then go."""
    orders.overwrite(as_arrow([(7, "eu", 70)]))
    if request.param:
        orders.transaction().set_properties({"gc.enabled": "true"}).commit_transaction()
    objects = work.lake.store.objects()

    yield f"{work.namespace}.orders"

    assert objects - work.lake.store.objects() == set()
    main = spark41.connect(work.lake.at("main"))
    assert main.rows(work.namespace, "orders") == ORDERS
    past = f"SELECT * FROM {work.namespace}.orders VERSION AS OF {work.old_snapshot}"
    assert main(past) == OLD_ORDERS


def test_engines_that_would_delete_files_do_not_expire_snapshots(
    spark41, trino, work, orders, guarded
):
    snapshots = orders.snapshots()

    with pytest.raises(Exception, match=GC_IS_OFF):
        spark41.connect(work.target)(SPARK_EXPIRY.format(guarded))
    with pytest.raises(Exception, match=GC_IS_OFF):
        sql = trino.connect(work.target, {"iceberg.expire_snapshots.min-retention": "0s"})
        sql(f"ALTER TABLE {guarded} EXECUTE expire_snapshots(retention_threshold => '0s')")
    with pytest.raises(Exception, match=GC_IS_OFF):
        iceberg_go.connect(work.target)("expire", work.namespace, "orders")

    assert orders.refresh().snapshots() == snapshots


def test_spark_refuses_to_purge_or_to_remove_orphans(spark41, work, guarded):
    sql = spark41.connect(work.target)

    with pytest.raises(Exception, match=GC_IS_OFF):
        sql(f"DROP TABLE {guarded} PURGE")
    with pytest.raises(Exception, match=GC_IS_OFF):
        sql(f"CALL system.remove_orphan_files('{guarded}')")

    sql(f"DROP TABLE {guarded}")
    assert sql(f"SHOW TABLES IN {work.namespace}") == []


@pytest.mark.parametrize("client", ["trino", "pyiceberg", "iceberg-go"])
def test_a_purge_removes_only_the_name(trino, work, guarded, client):
    python = connect_as_documented(work.target)
    purge = {
        "trino": lambda: trino.connect(work.target)(f"DROP TABLE {guarded}"),
        "pyiceberg": lambda: python.catalog.purge_table(guarded),
        "iceberg-go": lambda: iceberg_go.connect(work.target)("purge", work.namespace, "orders"),
    }

    purge[client]()

    assert python.tables(work.namespace) == []
    assert python.rows(work.namespace, f"orders@{work.branch}~1") == [(7, "eu", 70)]


def test_pyiceberg_deletes_no_old_metadata(orders, guarded):
    clean_up = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    }

    orders.transaction().set_properties(clean_up).commit_transaction()
    for row in ORDERS:
        orders.append(as_arrow([row]))

    assert len(orders.metadata.metadata_log) == 1


def test_a_table_that_spark_has_cached_cannot_be_purged_from_under_a_new_tag(spark41, work):
    settings = properties(work.target.settings("Spark"))
    sql = spark41.catalog(settings | {"spark.sql.catalog.tarn.cache-enabled": "true"})
    own, tag = f"{work.namespace}.own", f"new-{work.namespace}"
    sql(f"CREATE TABLE {own} USING iceberg TBLPROPERTIES ('gc.enabled' = 'true') AS SELECT 1 AS id")
    sql(f"INSERT OVERWRITE {own} VALUES (2)")
    work.lake.server.tarn("tag", "create", tag, "--from", work.branch)

    for statement in (SPARK_EXPIRY.format(own), f"DROP TABLE {own} PURGE"):
        with pytest.raises(Exception, match=GC_IS_OFF):
            sql(statement)

    assert sql.rows(work.namespace, f"own@{tag}") == [(2,)]
    assert sql.rows(work.namespace, f"own@{tag}~1") == [(1,)]
