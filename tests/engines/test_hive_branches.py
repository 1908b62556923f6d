"""Hive views, tags and shared tables on branches, in Spark and Trino."""

import pytest
from trino.exceptions import TrinoQueryError

from harness.hive_tables import ROWS, contents
from harness.spark_process import SparkError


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

    assert contents(spark_hive, tag) == contents(spark_hive, db) == {"t": [1, 2, 3]}


def test_spark_cannot_insert_into_a_tag(spark_hive, tarn, unique):
    sql, db, tag = spark_hive, unique, f"{unique}__old{unique}"
    tables = {
        "plain": "USING parquet",
        "parts": "USING parquet PARTITIONED BY (region)",
        "serde": "STORED AS parquet",
        "serde_parts": "STORED AS parquet PARTITIONED BY (region)",
        "text": "STORED AS textfile",
        "text_parts": "STORED AS textfile PARTITIONED BY (region)",
    }
    sql(f"CREATE DATABASE {db}")
    for name, stored in tables.items():
        sql(f"CREATE TABLE {db}.{name} {stored} AS SELECT 1 AS id, 'eu' AS region")
    tarn("tag", "create", f"old{db}")

    # Hive's own writer is stopped by its metastore call, and for a partition hides the reason.
    refusals = {"text": "only a branch takes", "text_parts": "Exception when loading"}
    for name in tables:
        for verb in ("INTO", "OVERWRITE"):
            with pytest.raises(SparkError, match=refusals.get(name, "(?i)write to a branch")):
                sql(f"INSERT {verb} {tag}.{name} VALUES (4, 'eu')")

    assert contents(sql, tag, list(tables)) == {name: [1] for name in tables}
    sql(f"CREATE TABLE {db}.copied LIKE {tag}.plain")
    sql(f"INSERT INTO {db}.copied SELECT * FROM {tag}.plain")
    assert sql.rows(db, "copied") == [(1, "eu")]


def test_a_protected_branch_refuses_writes(spark_hive, trino_hive, tarn, unique):
    db, branch, kept = unique, f"kept{unique}", f"{unique}__kept{unique}"
    spark_hive(f"CREATE DATABASE {db}")
    spark_hive(f"CREATE TABLE {db}.t USING parquet AS {ROWS}")
    tarn("branch", "create", branch)
    tarn("protect", branch)

    for verb in ("INTO", "OVERWRITE"):
        with pytest.raises(SparkError, match="(?i)this branch is protected"):
            spark_hive(f"INSERT {verb} {kept}.t VALUES (4, 'eu')")
    with pytest.raises(SparkError, match="TRUNCATE TABLE on external tables"):
        spark_hive(f"TRUNCATE TABLE {kept}.t")
    for statement in (f"INSERT INTO {kept}.t VALUES (4, 'eu')", f"DELETE FROM {kept}.t"):
        with pytest.raises(TrinoQueryError, match="non-managed Hive table"):
            trino_hive(statement)

    assert contents(spark_hive, kept) == contents(trino_hive, kept, ["t"]) == {"t": [1, 2, 3]}
    tarn("unprotect", branch)
    spark_hive(f"INSERT INTO {kept}.t VALUES (4, 'eu')")
    assert contents(spark_hive, kept) == {"t": [1, 2, 3, 4]}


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


def test_an_overwrite_of_a_shared_partition_with_no_rows_is_found(spark_hive, tarn, unique):
    sql, db = spark_hive, unique
    sql(f"CREATE DATABASE {db}")
    warehouse = dict(sql(f"DESCRIBE DATABASE {db}"))["Location"].split("/hive/main/")[0]
    sql(f"""CREATE TABLE {db}.t USING parquet PARTITIONED BY (region)
            LOCATION '{warehouse}/{db}/t' AS {ROWS}""")
    tarn("tag", "create", f"old{db}")
    tarn("branch", "create", f"dev{db}")

    sql(f"INSERT OVERWRITE {db}.t PARTITION (region = 'eu') SELECT 1 WHERE false")

    with pytest.raises(SparkError, match="no longer has the rows of the tag"):
        sql(f"SELECT id FROM {db}__old{db}.t")
    assert f"{db}.t shares partitions with main" in tarn("status", "--on", f"dev{db}")
