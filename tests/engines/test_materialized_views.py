"""Trino's materialized views over Thrift, whose rows are in an Iceberg table that Trino deletes."""

from harness.pyiceberg_engine import connect_as_documented


def test_a_branch_drops_or_replaces_only_its_own(each_trino, lake, unique):
    tarn, ns = lake.server.tarn, unique
    python = connect_as_documented(lake.at("main"))
    python.create_namespace(ns)
    python.create_as(f"{ns}.t", 1)
    sql = each_trino.iceberg_over_thrift(lake.over_thrift())

    def stored_rows(namespace):
        """Read the view's table itself: Trino would run the query of a view that is stale."""
        return sql(f'SELECT * FROM {namespace}."v$materialized_view_storage"')

    sql(f"CREATE MATERIALIZED VIEW {ns}.v AS SELECT id FROM {ns}.t")
    sql(f"REFRESH MATERIALIZED VIEW {ns}.v")
    tarn("tag", "create", f"old{ns}")
    python.append(f"{ns}.t", 2)
    sql(f"REFRESH MATERIALIZED VIEW {ns}.v")
    tarn("branch", "create", ns)
    objects, dev = lake.store.objects(), f"{ns}__{ns}"

    sql(f"DROP MATERIALIZED VIEW {dev}.v")
    tarn("revert", ns, "--on", ns)
    assert stored_rows(dev) == [(1,), (2,)]
    sql(f"CREATE OR REPLACE MATERIALIZED VIEW {dev}.v AS SELECT id * 10 AS id FROM {ns}.t")
    sql(f"REFRESH MATERIALIZED VIEW {dev}.v")

    assert objects - lake.store.objects() == set()
    assert stored_rows(dev) == [(10,), (20,)]
    assert stored_rows(ns) == sql.rows(ns, "v") == [(1,), (2,)]
    assert stored_rows(f"{ns}__old{ns}") == [(1,)]
