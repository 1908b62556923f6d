"""Trino's materialized views over Thrift, whose rows are in an Iceberg table that Trino deletes."""

import json

from harness.pyiceberg_engine import connect_as_documented


def test_a_branch_changes_only_its_own_and_an_erasure_empties_all(each_trino, lake, unique):
    tarn, ns = lake.server.tarn, unique
    python = connect_as_documented(lake.at("main"))
    python.create_namespace(ns)
    python.create_as(f"{ns}.t", 1)
    sql = each_trino.iceberg_over_thrift(lake.over_thrift())

    def stored_rows(namespace, view="v"):
        """Read the view's table itself: Trino would run the query of a view that is stale."""
        return sql(f'SELECT * FROM {namespace}."{view}$materialized_view_storage"')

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

    for view, query in [("above", f"SELECT id FROM {ns}.v"), ("apart", "SELECT 1 AS id")]:
        sql(f"CREATE MATERIALIZED VIEW {ns}.{view} AS {query}")
        sql(f"REFRESH MATERIALIZED VIEW {ns}.{view}")

    def erase(*flags):
        pins = json.loads(tarn("erase", f"{ns}.t", *flags, "--json"))["pins"]
        assert {f"{ns}.above", f"{ns}.v"} == {p["name"] for p in pins if p["kind"] == "view"}
        tarn("erase", f"{ns}.t", *flags, "--yes")
        kept = [key for key, _ in lake.store.objects() if ns in key and key.endswith(".parquet")]
        assert [key for key in kept if "/t-" not in key and "/apart" not in key] == []
        assert stored_rows(ns) == stored_rows(ns, "above") == []

    erase("--where=id = 1")
    assert stored_rows(dev) == stored_rows(f"{ns}__old{ns}") == []
    assert stored_rows(ns, "apart") == [(1,)]
    assert sql.rows(ns, "v") == sql.rows(ns, "above") == [(2,)]
    python.append(f"{ns}.t", 3)
    sql(f"REFRESH MATERIALIZED VIEW {ns}.v")
    assert stored_rows(ns) == [(2,), (3,)]

    python.delete(f"{ns}.t", 3)
    erase()
    assert sql.rows(ns, "v") == [(2,)]
