"""Iceberg tables over the Hive Metastore API, which are the same tables as over REST."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from hive_metastore.ttypes import InvalidOperationException, MetaException
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.types import StringType

from harness.documented import ThriftTarget
from harness.pyiceberg_engine import connect, connect_over_thrift


@pytest.fixture
def rest(server, unique):
    """PyIceberg on main, which has the table `unique.orders` with the id 1."""
    main = connect(server.iceberg_uri)
    main.create_namespace(unique)
    main.create_as(f"{unique}.orders", 1)
    return main


@pytest.fixture(params=["main", "bound"])
def revision(request, rest):
    return "main" if request.param == "main" else request.getfixturevalue("bound")


@pytest.fixture
def listener(server, revision):
    """The listener that serves `revision`."""
    return ThriftTarget(server.thrift_uri if revision == "main" else server.bound_thrift_uri)


def check_inherited_table(sql, rest, tarn, ns, revision):
    """A table from REST takes a commit, and a tag that holds it outlives its drop."""
    tarn("tag", "create", f"old{ns}")
    sql(f"INSERT INTO {ns}.orders VALUES (2)")
    sql(f"DROP TABLE {ns}.orders")
    assert sql.rows(f"{ns}@old{ns}", "orders") == [(1,)]
    tarn("revert", revision, "--on", revision)
    assert sql.rows(ns, "orders") == [(1,), (2,)]
    assert rest.read(f"{ns}.orders") == ([1, 2] if revision == "main" else [1])


def test_spark(spark41, listener, revision, rest, tarn, unique):
    sql, ns = spark41.iceberg_over_thrift(listener), unique
    check_inherited_table(sql, rest, tarn, ns, revision)

    sql(f"CREATE TABLE {ns}.t USING iceberg PARTITIONED BY (id) AS SELECT 1L AS id")
    sql(f"INSERT OVERWRITE {ns}.t VALUES (2), (3)")
    rest.append(f"{ns}.t@{revision}", 4)
    sql(f"ALTER TABLE {ns}.t ADD COLUMN note STRING")
    sql(f"ALTER TABLE {ns}.t RENAME TO {ns}.renamed")
    sql(f"INSERT INTO {ns}.renamed VALUES (5, 'new')")
    sql(f"CALL system.compute_table_stats('{ns}.renamed')")
    assert len(rest.catalog.load_table(f"{ns}.renamed@{revision}").metadata.statistics) == 1
    sql(f"CREATE VIEW {ns}.big AS SELECT * FROM {ns}.renamed WHERE id > 4")
    sql(f"CREATE OR REPLACE VIEW {ns}.big AS SELECT * FROM {ns}.renamed WHERE id > 3")
    assert sql.rows(ns, "big") == [(4, None), (5, "new")]
    assert rest.read(f"{ns}.renamed@{revision}") == [2, 3, 4, 5]

    sql(f"DROP VIEW {ns}.big")
    sql(f"DROP TABLE {ns}.renamed")
    sql(f"CREATE TABLE {ns}.renamed (id BIGINT) USING iceberg")
    assert sql.rows(ns, "renamed") == []
    assert [row[1] for row in sql(f"SHOW TABLES FROM {ns}")] == ["orders", "renamed"]


def test_trino(trino, listener, revision, rest, tarn, unique):
    sql, ns = trino.iceberg_over_thrift(listener), unique
    check_inherited_table(sql, rest, tarn, ns, revision)

    sql(f"CREATE TABLE {ns}.t AS SELECT BIGINT '1' AS id")
    sql(f"CREATE OR REPLACE TABLE {ns}.t AS SELECT BIGINT '2' AS id")
    rest.append(f"{ns}.t@{revision}", 3)
    sql(f"ALTER TABLE {ns}.t ADD COLUMN note varchar")
    sql(f"COMMENT ON TABLE {ns}.t IS 'a comment'")
    sql(f"ALTER TABLE {ns}.t RENAME TO {ns}.renamed")
    sql(f"INSERT INTO {ns}.renamed VALUES (4, 'new')")
    sql(f"ANALYZE {ns}.renamed")
    sql(f"CREATE VIEW {ns}.big AS SELECT * FROM {ns}.renamed WHERE id > 2")
    assert sql.rows(ns, "big") == [(3, None), (4, "new")]
    table = rest.catalog.load_table(f"{ns}.renamed@{revision}")
    assert table.properties["comment"] == "a comment" and table.metadata.statistics
    assert rest.read(f"{ns}.renamed@{revision}") == [2, 3, 4]

    sql(f"DROP VIEW {ns}.big")
    sql(f"DROP TABLE {ns}.renamed")
    sql(f"CREATE TABLE {ns}.renamed (id bigint)")
    assert sql(f"SHOW TABLES FROM {ns}") == [("orders",), ("renamed",)]


def test_trino_476_names_a_branch_as_its_catalog(trino476, lake, work):
    catalog_name = {"hive.metastore.thrift.catalog-name": work.branch}
    sql, ns = trino476.iceberg_over_thrift(lake.over_thrift(), catalog_name), work.namespace

    sql(f"INSERT INTO {ns}.orders VALUES (4, 'us', 40)")
    sql(f"CREATE TABLE {ns}.big AS SELECT id FROM {ns}.orders WHERE amount > 25")
    sql(f"ALTER TABLE {ns}.big RENAME TO {ns}.renamed")

    assert sql.rows(ns, "renamed") == [(3,), (4,)]
    assert sql(f"SHOW TABLES FROM {ns}") == [("orders",), ("renamed",)]


def test_pyiceberg(server, revision, rest, tarn, unique):
    hive, ns = connect_over_thrift(ThriftTarget(server.thrift_uri, revision)), unique
    tarn("tag", "create", f"old{ns}")
    hive.append(f"{ns}.orders", 2)
    assert rest.read(f"{ns}.orders@{revision}") == [1, 2]
    assert rest.read(f"{ns}.orders") == ([1, 2] if revision == "main" else [1])

    tag = connect_over_thrift(ThriftTarget(server.thrift_uri, f"old{ns}"))
    with pytest.raises(InvalidOperationException, match="only a branch takes writes"):
        tag.append(f"{ns}.orders", 3)
    assert tag.read(f"{ns}.orders") == [1]

    hive.create_namespace(f"{ns}_new")
    hive.create_as(f"{ns}_new.t", 1)
    table = hive.catalog.load_table(f"{ns}_new.t")
    table.overwrite(pa.table({"id": [2, 3]}))
    rest.append(f"{ns}_new.t@{revision}", 4)
    table.refresh().update_schema().add_column("note", StringType()).commit()
    hive.rename(f"{ns}_new.t", f"{ns}.renamed")
    hive.catalog.drop_namespace(f"{ns}_new")
    assert hive.rows(ns, "renamed", row_filter="id > 2") == [(3, None), (4, None)]
    assert rest.read(f"{ns}.renamed@{revision}") == [2, 3, 4]

    hive.drop(f"{ns}.renamed")
    hive.create(f"{ns}.renamed")
    assert hive.read(f"{ns}.renamed") == []
    assert hive.tables(ns) == ["orders", "renamed"]


def test_thrift_and_rest_writers_lose_no_append(server, rest, unique):
    table, appends = f"{unique}.orders", 5
    writers = [connect_over_thrift(ThriftTarget(server.thrift_uri)) for _ in range(2)]
    writers += [connect(server.iceberg_uri) for _ in range(2)]

    def write(number, writer):
        """Return the ids of the appends that were acknowledged. Each try has a new one."""
        acknowledged = []
        for row_id in range(number * 1000, number * 1000 + 200):
            try:
                writer.append(table, row_id)
                acknowledged.append(row_id)
            except CommitFailedException:
                pass
            except MetaException as error:  # REST writers take no lock
                assert "The table has been modified" in error.message
            if len(acknowledged) == appends:
                break
        return acknowledged

    with ThreadPoolExecutor(len(writers)) as pool:
        acknowledged = sum(pool.map(write, range(1, 5), writers), [])

    assert len(acknowledged) == appends * len(writers)
    assert rest.read(table) == writers[0].read(table) == [1, *acknowledged]
