"""Each way to name a revision over Iceberg REST."""

from datetime import UTC, datetime

import pytest


def on_table(engine, uri, namespace, revision):
    return engine(uri), f"{namespace}.orders@{revision}"


def on_namespace(engine, uri, namespace, revision):
    return engine(uri), f"{namespace}@{revision}.orders"


def as_warehouse(engine, uri, namespace, revision):
    return engine(uri, warehouse=revision), f"{namespace}.orders"


def in_uri(engine, uri, namespace, revision):
    return engine(f"{uri}/{revision}"), f"{namespace}.orders"


@pytest.fixture(params=[on_table, on_namespace, as_warehouse, in_uri])
def orders_at(request, engine, server, orders, unique):
    """Maps a revision to a connection and the name of `orders` in it, by each spelling in turn."""
    return lambda revision: request.param(engine, server.iceberg_uri, unique, revision)


@pytest.mark.parametrize("prefix", ["dev-", "feature/"], ids=["plain", "slash"])
def test_a_write_reaches_only_the_named_branch(orders_at, main, orders, tarn, unique, prefix):
    branch = prefix + unique
    tarn("branch", "create", branch)
    fork = tarn.head("main")

    catalog, table = orders_at(branch)
    catalog.append(table, 2)

    assert catalog.read(table) == [1, 2]
    assert tarn.log(branch)[0].parents == [fork]
    assert main.read(orders) == [1]
    assert tarn.head("main") == fork


def test_every_kind_of_revision_reads_the_past(orders_at, main, orders, tarn, unique):
    commit, tag = tarn.head("main"), f"v1-{unique}"
    tarn("tag", "create", tag)
    main.append(orders, 2)

    for revision in (tag, tag.upper(), commit, commit[:12], "main~1"):
        catalog, table = orders_at(revision)
        assert catalog.read(table) == [1], revision


def test_a_time_reads_where_the_branch_stood(engine, server, main, orders):
    then = f"main@{{{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}}}"
    main.append(orders, 2)

    assert main.read(f"{orders}@{then}") == [1]
    assert engine(server.iceberg_uri, warehouse=then).read(orders) == [1]


def test_an_unknown_revision_is_an_error_that_names_it(orders_at):
    with pytest.raises(Exception, match="no-such-branch"):
        catalog, table = orders_at("no-such-branch")
        catalog.read(table)


def test_a_write_to_a_tag_is_refused(orders_at, tarn, unique):
    commit, tag = tarn.head("main"), f"v1-{unique}"
    tarn("tag", "create", tag)
    catalog, table = orders_at(tag)

    with pytest.raises(Exception, match=r"\btag\b"):
        catalog.append(table, 2)

    assert catalog.read(table) == [1]
    assert tarn.head(tag) == commit
    assert tarn.head("main") == commit


def test_metadata_tables_follow_the_revision(main, orders, dev):
    main.append(f"{orders}@{dev}", 2)

    assert main.snapshot_count(f"{orders}@{dev}") == 2
    assert main.snapshot_count(orders) == 1


def test_a_namespace_lists_the_tables_of_its_revision(main, unique, dev):
    main.create(f"{unique}@{dev}.returns")

    assert main.tables(f"{unique}@{dev}") == ["orders", "returns"]
    assert main.tables(unique) == ["orders"]


def test_table_wins_over_namespace_wins_over_catalog(engine, server, main, orders, tarn, unique):
    a, b, c = (f"{letter}-{unique}" for letter in "abc")
    for branch, row_id in ((a, 2), (b, 3), (c, 4)):
        tarn("branch", "create", branch)
        main.append(f"{orders}@{branch}", row_id)

    for catalog in (engine(server.iceberg_uri, warehouse=a), engine(f"{server.iceberg_uri}/{a}")):
        assert catalog.read(orders) == [1, 2]
        assert catalog.read(f"{unique}@{b}.orders") == [1, 3]
        assert catalog.read(f"{unique}@{b}.orders@{c}") == [1, 4]
        assert catalog.read(f"{orders}@main") == [1]


def test_a_storage_uri_as_warehouse_means_main(engine, server, main, orders, tmp_path):
    engine(server.iceberg_uri, warehouse=tmp_path.as_uri()).append(orders, 2)

    assert main.read(orders) == [1, 2]
