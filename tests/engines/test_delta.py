"""Delta Lake tables on branches: Trino on S3, and Spark on a local disk."""

import json
from contextlib import suppress

import pytest
from trino.exceptions import TrinoQueryError

from harness.hive_tables import ROWS, check_isolation, contents
from harness.minio import BUCKET
from harness.pyiceberg_engine import connect_as_documented
from harness.spark_process import SparkError

OLD = [1, 2, 3]


@pytest.fixture(scope="module")
def trino_delta(trino476, lake):
    return trino476.delta(lake.over_thrift())


def test_trino(trino_delta, lake, unique):
    sql, tarn = trino_delta, lake.server.tarn
    sql(f"CREATE SCHEMA {unique}")
    sql(f"""CREATE TABLE {unique}.parts
        WITH (partitioned_by = ARRAY['region'], checkpoint_interval = 2) AS {ROWS}""")
    for name in ("wider", "emptied", "dropped"):
        sql(f"CREATE TABLE {unique}.{name} AS {ROWS}")

    def change(db):
        sql(f"INSERT INTO {db}.parts VALUES (5, 'uk'), (6, 'a/b c%')")
        sql(f"DELETE FROM {db}.parts WHERE region = 'us'")
        sql(f"UPDATE {db}.parts SET id = 4 WHERE id = 1")
        sql(f"ALTER TABLE {db}.wider ADD COLUMN note varchar")
        sql(f"INSERT INTO {db}.wider VALUES (7, 'eu', 'new')")
        sql(f"DELETE FROM {db}.emptied")
        sql(f"DROP TABLE {db}.dropped")

    before = dict.fromkeys(("parts", "wider", "emptied", "dropped"), OLD)
    after = {"parts": [3, 4, 5, 6], "wider": [*OLD, 7], "emptied": []}
    check_isolation(sql, tarn, unique, change, before, after)

    assert "- delta version: 0\n  + delta version: 3" in tarn(
        "diff", f"old{unique}", f"new{unique}"
    )
    history = sql(f'SELECT version, operation FROM {unique}."parts$history"')
    assert history[4] == (4, "RESTORE")
    assert [version for version, _ in history] == list(range(8))


def test_trino_reads_a_tag_and_cannot_write_it(trino_delta, lake, unique):
    sql, tag = trino_delta, f"{unique}__old{unique}"
    sql(f"CREATE SCHEMA {unique}")
    sql(f"CREATE TABLE {unique}.t WITH (column_mapping_mode = 'name') AS {ROWS}")
    lake.server.tarn("tag", "create", f"old{unique}")

    with pytest.raises(TrinoQueryError, match="writeToABranch"):
        sql(f"INSERT INTO {tag}.t VALUES (9, 'eu')")

    assert contents(sql, tag, ["t"]) == {"t": OLD}


def test_an_export_has_the_live_files(trino, trino_delta, lake, unique):
    sql, tarn, table = trino_delta, lake.server.tarn, f"{unique}.t"
    sql(f"CREATE SCHEMA {unique}")
    sql(f"""CREATE TABLE {table} WITH (partitioned_by = ARRAY['region'], checkpoint_interval = 2)
        AS SELECT id, ARRAY[CAST(ROW(id) AS ROW(x bigint))] AS nested, region FROM ({ROWS})""")
    sql(f"INSERT INTO {table} VALUES (4, NULL, NULL), (5, NULL, 'a/b c%')")
    sql(f"UPDATE {table} SET id = 6 WHERE id = 1")
    sql(f"DELETE FROM {table} WHERE id = 2")
    rows = sql.rows(unique, "t")
    to = ["--to", f"s3://{BUCKET}/warehouse/exports/{unique}", "--glue-database", unique]

    export = json.loads(tarn("export", "symlink", "main", "--table", table, *to, "--json"))

    sql(f"DROP TABLE {table}")
    athena = trino.on_glue("Hive tables in Trino", lake.over_thrift(), lake.glue.endpoint)
    assert athena.rows(unique, "t") == rows
    assert export["tables"][0]["files"] == len(rows) == 4


def test_spark(spark_delta, tarn, unique):
    sql = spark_delta.hive()
    sql(f"CREATE DATABASE {unique}")
    features = "'delta.enableDeletionVectors' = 'true', 'delta.checkpointInterval' = '2'"
    sql(f"""CREATE TABLE {unique}.parts USING delta PARTITIONED BY (region)
        TBLPROPERTIES ({features}) AS SELECT /*+ COALESCE(1) */ * FROM ({ROWS})
        UNION ALL SELECT 0, 'us' ORDER BY 1""")
    for name in ("wider", "emptied", "dropped"):
        sql(f"CREATE TABLE {unique}.{name} USING delta AS {ROWS}")

    def change(db):
        sql(f"INSERT OVERWRITE {db}.parts PARTITION (region = 'eu') VALUES (4)")
        sql(f"DELETE FROM {db}.parts WHERE id = 2")
        sql(f"INSERT INTO {db}.parts VALUES (5, 'uk')")
        sql(f"ALTER TABLE {db}.wider ADD COLUMN note STRING")
        sql(f"ALTER TABLE {db}.wider RENAME TO {db}.renamed")
        sql(f"TRUNCATE TABLE {db}.emptied")
        sql(f"DROP TABLE {db}.dropped")

    before = {"parts": [0, *OLD], "wider": OLD, "emptied": OLD, "dropped": OLD}
    after = {"parts": [0, 3, 4, 5], "renamed": OLD, "emptied": []}
    check_isolation(sql, tarn, unique, change, before, after)

    with pytest.raises(AssertionError, match="has a deletion vector"):
        to = json.loads(tarn("table", "show", f"{unique}.parts", "--json"))["location"]
        to = to.split("/hive/main/")[0] + f"/exports-{unique}"
        tarn("export", "symlink", "main", "--table", f"{unique}.parts", "--to", to)
    tag = f"{unique}__old{unique}"
    for statement in (f"INSERT INTO {tag}.dropped VALUES (9, 'eu')", f"DELETE FROM {tag}.parts"):
        with pytest.raises(SparkError, match="(?i)writeToABranch"):
            sql(statement)
    assert contents(sql, f"{unique}@old{unique}") == before


def test_trinos_vacuum_leaves_history_whole(trino, lake, unique):
    sql, tarn = (
        trino.delta(lake.over_thrift(), {"delta.vacuum.min-retention": "0s"}),
        lake.server.tarn,
    )
    sql(f"CREATE SCHEMA {unique}")
    # This release follows no absolute path, and none can optimize files that have one.
    catalog = connect_as_documented(lake.at("main")).catalog
    catalog.update_namespace_properties(unique, updates={"tarn.branch-files": "copy"})
    sql(f"CREATE TABLE {unique}.t AS {ROWS}")

    def change(db):
        sql(f"DELETE FROM {db}.t WHERE id = 1")
        sql(f"ALTER TABLE {db}.t EXECUTE optimize")
        sql(f"CALL system.vacuum('{db}', 't', '0s')")

    check_isolation(sql, tarn, unique, change, {"t": OLD}, {"t": [2, 3]})


@pytest.mark.parametrize("stored", ["USING delta", "STORED AS textfile"])
def test_a_write_that_passes_protection_is_reported_and_undone(spark_delta, tarn, unique, stored):
    sql, branch, kept = spark_delta.hive(), f"kept{unique}", f"{unique}__kept{unique}"
    sql(f"CREATE DATABASE {unique}")
    sql(f"CREATE TABLE {unique}.t {stored} AS {ROWS}")
    tarn("branch", "create", branch)
    tarn("protect", branch)
    head = tarn.head(branch)

    with suppress(SparkError):  # a call that follows the files is refused
        sql(f"INSERT INTO {kept}.t VALUES (4, 'eu')")

    assert contents(sql, kept) == {"t": [*OLD, 4]}
    assert "is protected, but an engine has written" in tarn("status", "--on", branch)
    log = (tarn.home.parent / "server.log").read_text().splitlines()
    assert any("on a protected branch" in line and branch in line for line in log)
    tarn("tag", "create", f"after{unique}", "--from", branch)  # which records what it may
    assert tarn.head(branch) == head
    tarn("sync", "--discard", "--on", branch, "--table", f"{unique}.t")
    sql(f"REFRESH TABLE {kept}.t")
    assert contents(sql, kept) == {"t": OLD}
    tarn("unprotect", branch)
