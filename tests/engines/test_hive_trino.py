"""The life of Hive tables in Trino, whose results Spark reads."""

import shutil
from pathlib import Path

import pytest

from harness.documented import ThriftTarget

OVERWRITE = "SET SESSION {}.insert_existing_partitions_behavior = 'OVERWRITE'"


@pytest.fixture(params=["main", "branch"])
def connection(request, trino, server, tarn, unique):
    """Trino's session, with a new database `unique`, and Spark's name for that."""
    if request.param == "main":
        sql, spelled = trino.hive(ThriftTarget(server.thrift_uri)), unique
    else:
        tarn("branch", "create", f"dev{unique}")
        sql = trino.hive(ThriftTarget(server.thrift_uri, f"dev{unique}"))
        spelled = f"{unique}__dev{unique}"
    head = tarn.head("main")
    sql(f"CREATE SCHEMA {unique}")
    yield sql, spelled
    assert (tarn.head("main") == head) == (request.param == "branch")


def test_the_life_of_tables(connection, spark_hive, unique):
    (sql, spelled), db = connection, unique
    (catalog,) = sql.column("SELECT current_catalog")
    sql(f"CREATE TABLE {db}.plain AS SELECT 1 AS id")
    sql(f"ALTER TABLE {db}.plain ADD COLUMN note varchar")
    sql(f"INSERT INTO {db}.plain VALUES (2, 'new')")
    sql(f"ALTER TABLE {db}.plain RENAME TO {db}.renamed")
    sql(f"ANALYZE {db}.renamed")
    assert sql(f"SHOW STATS FOR {db}.renamed")[0][-2:] == ("1", "2")
    assert spark_hive.rows(spelled, "renamed") == [(1, None), (2, "new")]
    sql(f"CREATE VIEW {db}.notes AS SELECT note FROM {db}.renamed WHERE id > 1")
    assert sql.rows(db, "notes") == [("new",)]
    assert sql(f"SHOW TABLES FROM {db}") == [("notes",), ("renamed",)]
    sql(f"DROP VIEW {db}.notes")
    sql(f"DROP TABLE {db}.renamed")
    sql(f"CREATE TABLE {db}.renamed AS SELECT 3 AS id")
    assert sql.rows(db, "renamed") == [(3,)]

    sql(f"""CREATE TABLE {db}.t (id int, Region varchar, n int, day date)
            WITH (format = 'PARQUET', partitioned_by = ARRAY['Region', 'n', 'day'])""")
    sql(f"""INSERT INTO {db}.t VALUES (1, 'a/b=c', 9, DATE '2024-01-01'),
            (2, '50% #', 10, DATE '2024-01-02'), (3, NULL, NULL, NULL)""")
    first = "'a/b=c', 9, DATE '2024-01-01'"
    sql(f"INSERT INTO {db}.t VALUES (4, {first})")
    assert sql(f"SELECT id FROM {db}.t WHERE region = 'a/b=c' AND n < 10") == [(1,), (4,)]
    assert sql(f"SELECT id FROM {db}.t WHERE day > DATE '2024-01-01' OR n IS NULL") == [(2,), (3,)]
    assert spark_hive(f"SELECT id FROM {spelled}.t WHERE n > 9") == [(2,)]
    sql(f"DELETE FROM {db}.t WHERE n = 10")
    sql(OVERWRITE.format(catalog))
    sql(f"INSERT INTO {db}.t VALUES (5, {first}), (6, '50% #', 10, DATE '2024-01-02')")
    sql(f"ANALYZE {db}.t")

    (file,) = sql.column(f'SELECT "$path" FROM {db}.t WHERE id = 5')
    written = Path(file.removeprefix("file:")).parent
    shutil.copytree(written, written.with_name("day=2024-02-01"))
    sql(f"CALL system.sync_partition_metadata('{db}', 't', 'FULL')")
    sql(f"ALTER TABLE {db}.t RENAME TO {db}.parts")
    expected = [(3, None), (5, "a/b=c"), (5, "a/b=c"), (6, "50% #")]
    assert sql(f"SELECT id, region FROM {db}.parts") == expected
    assert spark_hive(f"SELECT id, region FROM {spelled}.parts") == expected

    sql(f"DROP SCHEMA {db} CASCADE")
    assert (db,) not in sql("SHOW SCHEMAS")


def test_a_branch_on_s3(trino, lake, unique):
    sql, tarn, db = trino.hive(lake.over_thrift()), lake.server.tarn, unique
    dev, old = sql.name(f"{db}@feature/{db}"), sql.name(f"{db}@old-{db}")
    sql(f"CREATE SCHEMA {db}")
    sql(f"""CREATE TABLE {db}.t WITH (partitioned_by = ARRAY['region'])
            AS SELECT * FROM (VALUES (1, 'a/b c'), (2, 'us'), (3, 'uk')) AS v(id, region)""")
    tarn("tag", "create", f"old-{db}")
    tarn("branch", "create", f"feature/{db}")

    sql(f"DELETE FROM {dev}.t WHERE region = 'us'")
    sql(OVERWRITE.format(*sql.column("SELECT current_catalog")))
    sql(f"INSERT INTO {dev}.t VALUES (4, 'a/b c'), (5, 'eu')")
    sql(f"ALTER TABLE {dev}.t RENAME TO {dev}.renamed")
    assert sql(f"SELECT id FROM {db}.t") == [(1,), (2,), (3,)]

    tarn("merge", f"feature/{db}", "--into", "main")
    assert sql(f"SELECT id FROM {db}.renamed") == [(3,), (4,), (5,)]
    assert sql(f"SELECT id FROM {old}.t") == [(1,), (2,), (3,)]
    tarn("revert", "main", "--on", "main")
    assert sql(f"SELECT id FROM {db}.t") == [(1,), (2,), (3,)]
