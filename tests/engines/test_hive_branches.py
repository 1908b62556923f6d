"""What Spark and Trino do to Hive tables on a branch stays there until it is merged."""

import pytest
from trino.exceptions import TrinoQueryError

from harness.spark_process import SparkError

ROWS = "SELECT * FROM (VALUES (1, 'eu'), (2, 'us'), (3, 'uk')) AS v(id, region)"


def contents(sql, db):
    """Return the ids in each table of a database."""
    tables = [row[1] if len(row) > 1 else row[0] for row in sql(f"SHOW TABLES FROM {sql.name(db)}")]
    query = " UNION ALL ".join(f"SELECT '{name}', id FROM {sql.name(db, name)}" for name in tables)
    rows = sql(query)
    return {name: [row_id for table, row_id in rows if table == name] for name in tables}


def branch_off(tarn, db):
    tarn("tag", "create", f"old{db}")
    tarn("branch", "create", f"dev{db}")


def check_isolation_merge_and_revert(sql, tarn, db, before, after):
    assert contents(sql, f"{db}__dev{db}") == after
    assert contents(sql, db) == before
    tarn("merge", f"dev{db}", "--into", "main")
    assert contents(sql, db) == after
    assert contents(sql, f"{db}@old{db}") == before
    tarn("revert", "main", "--on", "main")
    assert contents(sql, db) == before


def test_spark_changes_inherited_tables(spark_hive, trino_hive, tarn, unique):
    sql, db, dev = spark_hive, unique, f"{unique}__dev{unique}"
    tables = {
        "parts": "USING parquet PARTITIONED BY (region)",
        "serde_parts": "STORED AS parquet PARTITIONED BY (region)",
        "plain": "USING parquet",
        "serde": "STORED AS textfile",
        "dropped": "USING parquet",
    }
    sql(f"CREATE DATABASE {db}")
    for name, stored in tables.items():
        sql(f"CREATE TABLE {db}.{name} {stored} AS {ROWS}")
    # No call to the metastore follows this, so it is the tag that records it.
    sql(f"INSERT INTO {db}.plain VALUES (0, 'eu')")
    branch_off(tarn, db)

    for name in ("parts", "serde_parts"):
        sql(f"INSERT OVERWRITE {dev}.{name} PARTITION (region = 'eu') VALUES (4)")
        sql(f"ALTER TABLE {dev}.{name} DROP PARTITION (region = 'us')")
        sql(f"INSERT INTO {dev}.{name} VALUES (5, 'uk'), (6, 'ch')")
    sql(f"ALTER TABLE {dev}.parts RENAME TO {dev}.renamed")
    sql(f"INSERT OVERWRITE {dev}.plain VALUES (7, 'eu')")
    sql(f"TRUNCATE TABLE {dev}.serde")
    sql(f"DROP TABLE {dev}.dropped")

    before = dict.fromkeys(tables, [1, 2, 3]) | {"plain": [0, 1, 2, 3]}
    after = {"renamed": [3, 4, 5, 6], "serde_parts": [3, 4, 5, 6], "plain": [7], "serde": []}
    assert contents(trino_hive, dev) == after
    check_isolation_merge_and_revert(sql, tarn, db, before, after)


def test_trino_changes_inherited_tables(trino_hive, tarn, unique):
    sql, db, dev = trino_hive, unique, f'"{unique}@dev{unique}"'
    (catalog,) = sql.column("SELECT current_catalog")
    session = f"SESSION {catalog}.insert_existing_partitions_behavior"
    sql(f"CREATE SCHEMA {db}")
    sql(f"CREATE TABLE {db}.parts WITH (partitioned_by = ARRAY['region']) AS {ROWS}")
    for name in ("plain", "replaced"):
        sql(f"CREATE TABLE {db}.{name} AS {ROWS}")
    branch_off(tarn, db)

    sql(f"INSERT INTO {dev}.parts VALUES (5, 'uk')")
    sql(f"DELETE FROM {dev}.parts WHERE region = 'us'")
    sql(f"SET {session} = 'OVERWRITE'")
    try:
        sql(f"INSERT INTO {dev}.parts VALUES (4, 'eu')")
        sql(f"INSERT INTO {dev}.replaced VALUES (6, 'eu')")
    finally:
        sql(f"RESET {session}")
    sql(f"ALTER TABLE {dev}.parts RENAME TO {dev}.renamed")
    sql(f"DELETE FROM {dev}.plain")

    before = dict.fromkeys(("parts", "plain", "replaced"), [1, 2, 3])
    after = {"renamed": [3, 4, 5], "plain": [], "replaced": [6]}
    check_isolation_merge_and_revert(sql, tarn, db, before, after)


def test_a_merged_view_reads_the_table_of_its_new_branch(spark_hive, tarn, unique):
    sql, db, dev = spark_hive, unique, f"{unique}__dev{unique}"
    sql(f"CREATE DATABASE {db}")
    sql(f"CREATE TABLE {db}.t USING parquet AS SELECT 1 AS id")
    tarn("branch", "create", f"dev{db}")
    sql(f"USE {dev}")
    try:
        sql("CREATE VIEW v AS SELECT id FROM t")
    finally:
        sql("USE default")

    tarn("merge", f"dev{db}", "--into", "main")
    sql(f"INSERT INTO {dev}.t VALUES (2)")

    assert sql.rows(db, "v") == [(1,)]
    assert sql.rows(dev, "v") == [(1,), (2,)]


def test_a_tag_refuses_writes(spark_hive, trino_hive, tarn, unique):
    db, tag = unique, f"{unique}__old{unique}"
    spark_hive(f"CREATE DATABASE {db}")
    spark_hive(f"CREATE TABLE {db}.t USING parquet AS {ROWS}")
    tarn("tag", "create", f"old{db}")

    for statement in (f"INSERT INTO {tag}.t VALUES (4, 'eu')", f"DELETE FROM {tag}.t"):
        with pytest.raises(TrinoQueryError, match="non-managed Hive table"):
            trino_hive(statement)
    for statement in (f"CREATE TABLE {tag}.other (id INT)", f"DROP TABLE {tag}.t"):
        with pytest.raises(SparkError, match="only a branch takes writes"):
            spark_hive(statement)
    with pytest.raises(SparkError, match="TRUNCATE TABLE on external tables"):
        spark_hive(f"TRUNCATE TABLE {tag}.t")
    # Spark tells no metastore of this one, so it can only be undone.
    spark_hive(f"INSERT OVERWRITE {tag}.t VALUES (4, 'eu')")

    assert contents(spark_hive, tag) == contents(spark_hive, db) == {"t": [1, 2, 3]}


def test_an_acid_table_is_refused(trino_hive, spark_hive, unique):
    refusal = "Hive ACID tables are not supported"
    with pytest.raises(SparkError, match=refusal):
        spark_hive(f"""CREATE TABLE default.{unique} (id INT) STORED AS orc
                       TBLPROPERTIES ('transactional' = 'true')""")
    with pytest.raises(TrinoQueryError, match=refusal):
        trino_hive(f"CREATE TABLE default.{unique} (id int) WITH (transactional = true)")


def test_external_tables_are_guarded_on_a_branch(spark_hive, trino_hive, tarn, unique):
    sql, db, dev = spark_hive, unique, f"{unique}__dev{unique}"
    sql(f"CREATE DATABASE {db}")
    warehouse = dict(sql(f"DESCRIBE DATABASE {db}"))["Location"].split("/hive/main/")[0]
    tables = {
        "parts": "USING parquet PARTITIONED BY (region)",
        "serde_parts": "STORED AS parquet PARTITIONED BY (region)",
        "plain": "USING parquet",
    }
    for name, stored in tables.items():
        sql(f"CREATE TABLE {db}.{name} {stored} LOCATION '{warehouse}/{db}/{name}' AS {ROWS}")
    tarn("branch", "create", f"dev{db}")

    shared = "has files that are shared with other revisions"
    for name in ("parts", "serde_parts"):
        for statement in (
            f"INSERT INTO {dev}.{name} VALUES (9, 'ch')",
            f"INSERT OVERWRITE {dev}.{name} PARTITION (region = 'eu') VALUES (9)",
        ):
            with pytest.raises(SparkError, match=shared):
                sql(statement)
        sql(f"INSERT INTO {dev}.{name} PARTITION (region = 'ch') VALUES (4)")
        assert trino_hive(f"SELECT id FROM {dev}.{name}") == [(1,), (2,), (3,), (4,)]
    with pytest.raises(TrinoQueryError, match=shared):
        trino_hive(f"SELECT id FROM {dev}.plain")
    sql(f"ALTER TABLE {db}.plain SET TBLPROPERTIES ('tarn.files.unguarded' = 'true')")
    assert sql(f"SELECT id FROM {dev}.plain") == [(1,), (2,), (3,)]
    sql(f"DROP TABLE {dev}.plain")
    assert contents(sql, db) == dict.fromkeys(tables, [1, 2, 3])

    # main has changed the table that the branch dropped.
    tarn("merge", f"dev{db}", "--into", "main", "--take", f"{db}.plain=source")
    assert contents(sql, db) == {"parts": [1, 2, 3, 4], "serde_parts": [1, 2, 3, 4]}
