"""Trino 476's views on a branch of an S3 warehouse. `work` checks that main stays as it was."""

import pytest

from harness.pyiceberg_engine import connect_as_documented


@pytest.fixture
def prod(work):
    """A copy of main to merge into, since main itself may not change."""
    branch = f"prod_{work.namespace}"
    work.lake.server.tarn("branch", "create", branch)
    return branch


def test_the_life_of_a_view(trino476, work):
    sql, ns = trino476.connect(work.target), work.namespace
    catalog = connect_as_documented(work.target).catalog
    sql(f"INSERT INTO {ns}.orders VALUES (4, 'us', 40)")

    sql(f"CREATE VIEW {ns}.big AS SELECT id FROM {ns}.orders WHERE amount > 25")
    assert sql.rows(ns, "big") == [(3,), (4,)]
    sql(f"CREATE OR REPLACE VIEW {ns}.big AS SELECT id, region FROM {ns}.orders WHERE amount > 35")
    sql(f"ALTER VIEW {ns}.big RENAME TO {ns}.biggest")

    assert sql.rows(ns, "biggest") == [(4, "us")]
    assert catalog.list_views(ns) == [(ns, "biggest")]
    assert trino476.connect(work.lake.at("main"))(f"SHOW TABLES FROM {ns}") == [("orders",)]

    sql(f"DROP VIEW {ns}.biggest")
    assert catalog.list_views(ns) == []


def test_a_merged_view_reads_the_table_of_its_new_branch(trino476, work, prod):
    ns, dev = work.namespace, f"{work.namespace}@{work.branch}"
    sql = trino476.connect(work.lake.at(prod), schema=dev)
    sql("CREATE VIEW big AS SELECT id FROM orders WHERE amount > 25")

    work.lake.server.tarn("merge", work.branch, "--into", prod)
    sql("INSERT INTO orders VALUES (4, 'us', 40)")
    sql(f"INSERT INTO {ns}.orders VALUES (5, 'us', 50)")

    assert sql.rows(ns, "big") == [(3,), (5,)]
    assert sql.rows(dev, "big") == [(3,), (4,)]


def test_a_view_made_through_the_catalog_of_a_branch_conflicts(trino476, work, prod):
    """Trino stores its own catalog's name in the view."""
    sql, ns = trino476.connect(work.target), work.namespace
    sql(f"CREATE VIEW {ns}.big AS SELECT id FROM {ns}.orders WHERE amount > 25")

    with pytest.raises(AssertionError, match=f"(?s)exited 3.*catalog that is set to {work.branch}"):
        work.lake.server.tarn("merge", work.branch, "--into", prod)

    as_hinted = trino476.connect(work.lake.at(prod), schema=f"{ns}@{work.branch}")
    as_hinted("CREATE OR REPLACE VIEW big AS SELECT id FROM orders WHERE amount > 25")
    work.lake.server.tarn("merge", work.branch, "--into", prod)
    sql(f"INSERT INTO {ns}.orders VALUES (4, 'us', 40)")

    assert as_hinted.rows(ns, "big") == [(3,)]


def test_a_view_that_names_the_branch_conflicts(trino476, work, prod):
    sql, ns, tarn = trino476.connect(work.lake.at(prod)), work.namespace, work.lake.server.tarn
    dev = sql.name(f"{ns}@{work.branch}")
    sql(f"CREATE VIEW {dev}.pinned AS SELECT id FROM {dev}.orders")
    head = tarn.head(prod)

    conflict = f"view {ns}.pinned: its SQL names the branch {work.branch}"
    with pytest.raises(AssertionError, match=f"(?s)exited 3.*{conflict}"):
        tarn("merge", work.branch, "--into", prod)

    assert tarn.head(prod) == head
