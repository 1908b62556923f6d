"""Trino reads exports from S3 through its Hive connector and Glue, and gets Iceberg's rows."""

import json
from dataclasses import dataclass

import pytest

from harness import pyiceberg_engine
from harness.client import Sql
from harness.lake import Lake
from harness.minio import BUCKET

# Under one name it needs one catalog in Trino, where each takes seconds.
BRANCH = "exported"
VALUES = ["eu", "a/b=c d", "100%", "%2F", "Zoë's", 'x"y\\z', "#?*[", "null", "a+b", "_x", ".y"]


def text(value):
    return "'" + value.replace("'", "''") + "'"


@dataclass(frozen=True)
class Exporter:
    lake: Lake
    name: str
    iceberg: Sql
    athena: Sql

    def __call__(self, *flags, revision=BRANCH):
        to = ["--to", f"s3://{BUCKET}/warehouse/exports/{self.name}", "--glue-database", self.name]
        arguments = ["symlink", revision, "--namespace", self.name, *to, *flags]
        export = json.loads(self.lake.server.tarn("export", *arguments, "--json"))
        return {table["table"]: table for table in export["tables"]}

    def agree(self, table, count, columns="*", where="true"):
        if columns == "*":
            columns = ", ".join(self.iceberg.column(f"DESCRIBE {self.name}.{table}"))
        query = f"SELECT {columns} FROM {self.name}.{table} WHERE {where}"
        rows = self.iceberg(query)
        assert self.athena(query) == rows
        assert len(rows) == count


@pytest.fixture(scope="module")
def athena(lake, trino):
    return trino.on_glue("Hive tables in Trino", lake.over_thrift(), lake.glue.endpoint)


@pytest.fixture
def export(lake, trino, athena, unique):
    """Has a new BRANCH, and a namespace and a Glue database of one name."""
    lake.server.tarn("branch", "create", BRANCH)
    iceberg = trino.connect(lake.at(BRANCH), schema=unique)
    iceberg(f"CREATE SCHEMA {unique}")
    yield Exporter(lake, unique, iceberg, athena)
    lake.server.tarn("branch", "delete", BRANCH)


def test_partitions_overwrites_and_empty_tables(export, lake, spark41, unique):
    sql = export.iceberg
    rows = [f"({i}, {text(v)}, DATE '2024-01-0{1 + i % 2}')" for i, v in enumerate(VALUES)]
    source = f"SELECT * FROM (VALUES {', '.join(rows)}, (99, NULL, NULL)) AS v(id, region, day)"
    sql(f"CREATE TABLE plain AS {source}")
    sql(f"CREATE TABLE parts WITH (partitioning = ARRAY['region', 'day']) AS {source}")
    sql(f"CREATE TABLE hidden WITH (partitioning = ARRAY['bucket(id, 2)']) AS {source}")
    sql(f"CREATE TABLE orc WITH (format = 'ORC', partitioning = ARRAY['day']) AS {source}")
    sql("CREATE TABLE empty (id int)")
    sql("CREATE TABLE no_parts (id int, day date) WITH (partitioning = ARRAY['day'])")
    lake.server.tarn("tag", "create", f"v-{unique}", "--from", BRANCH)

    assert export()["parts"]["partitions"] == 12

    for table in ("plain", "parts", "hidden", "orc"):
        export.agree(table, 12)
    export.agree("parts", 1, where="region IS NULL AND day IS NULL")
    export.agree("empty", 0)
    export.agree("no_parts", 0)

    before = sql("SELECT id, region, day FROM parts")
    spark = spark41.connect(lake.at(BRANCH))
    spark(
        f"INSERT OVERWRITE {unique}.parts PARTITION (region = 'eu') VALUES (50, DATE '2025-01-01')"
    )
    spark(f"INSERT OVERWRITE {unique}.plain VALUES (51, 'only', NULL)")
    assert export.athena(f"SELECT id, region, day FROM {unique}.parts") == before

    assert export()["parts"]["written_manifests"] == 1
    export.agree("parts", 12)
    export.agree("plain", 1)

    assert export("--unpartitioned", revision=f"v-{unique}")["parts"]["partitions"] == 0
    assert export.athena(f"SELECT id, region, day FROM {unique}.parts") == before


def test_orc_without_metrics(export, lake, spark41, unique):
    properties = "'write.format.default' = 'orc', 'write.metadata.metrics.default' = 'none'"
    spark41.connect(lake.at(BRANCH))(f"""CREATE TABLE {unique}.t PARTITIONED BY (region)
        TBLPROPERTIES ({properties}) AS SELECT 1 AS id, 'eu' AS region, 2 AS amount""")
    export()
    export.agree("t", 1)

    mapping = json.dumps([{"field-id": 1, "names": ["id"]}])
    spark41.connect(lake.at(BRANCH))(
        f"ALTER TABLE {unique}.t SET TBLPROPERTIES ('schema.name-mapping.default' = '{mapping}')"
    )
    with pytest.raises(AssertionError, match="holds the partition column region"):
        export("--unpartitioned")


def test_types(export):
    export.iceberg("""
        CREATE TABLE t WITH (partitioning = ARRAY['flag', 'price', 'big', 'at']) AS SELECT
            1 AS id, true AS flag, DECIMAL '-1.50' AS price, BIGINT '9007199254740993' AS big,
            TIMESTAMP '2024-01-02 03:04:05.006000' AS at, REAL '0.1' AS r, 1e-7 AS d,
            X'00ff' AS bytes, CAST('12345678901234567890.12' AS decimal(25, 2)) AS wide,
            TIMESTAMP '2024-01-02 03:04:05.006000 UTC' AS zoned,
            ARRAY[CAST(ROW(1, MAP(ARRAY['k'], ARRAY[ARRAY[DATE '1969-12-31']]))
                AS ROW(x int, y map(varchar, array(date)))), NULL] AS nested""")
    columns = "id, flag, price, big, at, r, d, bytes, wide, nested, CAST(zoned AS timestamp)"

    export()
    export.agree("t", 1, columns)

    export.iceberg("ALTER TABLE t RENAME COLUMN r TO renamed")
    assert export("--materialize")["t"]["materialized_files"] == 1
    export.agree("t", 1, columns.replace(" r,", " renamed,"))


def test_materializing(export, lake, spark41, unique):
    sql, spark = export.iceberg, spark41.connect(lake.at(BRANCH))
    source = "SELECT * FROM (VALUES (1, 'a', 'eu'), (2, 'b', 'eu'), (3, 'c', 'us')) AS v(id, s, p)"
    for table in ("deleted", "changed"):
        sql(f"CREATE TABLE {table} WITH (partitioning = ARRAY['p']) AS {source}")
    sql("DELETE FROM deleted WHERE id = 1")
    for change in (
        "RENAME COLUMN id TO n",
        "ALTER COLUMN n SET DATA TYPE bigint",
        "DROP COLUMN s",
        "ADD COLUMN s varchar",
    ):
        sql(f"ALTER TABLE changed {change}")
    sql("INSERT INTO changed VALUES (4, 'us', 'new')")
    properties = "'format-version' = '3', 'write.delete.mode' = 'merge-on-read'"
    spark(f"""CREATE TABLE {unique}.vectors TBLPROPERTIES ({properties})
        AS SELECT /*+ COALESCE(1) */ id FROM range(4)""")
    spark(f"DELETE FROM {unique}.vectors WHERE id = 2")

    with pytest.raises(AssertionError, match=r"(?s)3 tables.*renamed from id.*row-level deletes"):
        export()

    materialized = {
        name: table["materialized_files"] for name, table in export("--materialize").items()
    }
    assert materialized == {"deleted": 1, "changed": 2, "vectors": 1}
    export.agree("deleted", 2)
    export.agree("changed", 4)
    assert export.athena.rows(unique, "vectors") == [(0,), (1,), (3,)]


def test_hive_tables_keep_their_rows_after_an_overwrite(export, lake, trino, unique):
    hive = trino.hive(lake.over_thrift(BRANCH))
    source = "SELECT * FROM (VALUES (1, 'a/b'), (2, NULL)) AS v(id, p)"
    hive(f"""CREATE TABLE {unique}.parts WITH (format = 'PARQUET', partitioned_by = ARRAY['p'])
        AS {source}""")
    hive(f"CREATE TABLE {unique}.plain WITH (format = 'ORC') AS {source}")

    export()

    for table in ("parts", "plain"):
        hive(f"DELETE FROM {unique}.{table}")
        assert export.athena.rows(unique, table) == [(1, "a/b"), (2, None)]


def test_iceberg_metadata_in_glue(export, lake, trino, unique):
    export.iceberg("CREATE TABLE t AS SELECT * FROM (VALUES 1, 2) AS v(id)")
    reader = trino.on_glue("Iceberg tables in Trino", lake.over_thrift(), lake.glue.endpoint)
    command = ["export", "iceberg", BRANCH, "--namespace", unique, "--glue-database", unique]

    lake.server.tarn(*command)
    export.iceberg("DELETE FROM t WHERE id = 1")
    assert reader.rows(unique, "t") == [(1,), (2,)]

    lake.server.tarn(*command)
    assert reader.rows(unique, "t") == [(2,)]

    reader(f"INSERT INTO {unique}.t VALUES 3")
    with pytest.raises(AssertionError, match="written through Glue"):
        lake.server.tarn(*command)
    assert pyiceberg_engine.connect_as_documented(lake.at(BRANCH)).rows(unique, "t") == [(2,)]


def test_clean_up_through_glue_deletes_nothing_of_tarns(export, lake, each_trino, unique):
    export.iceberg("CREATE TABLE t AS SELECT * FROM (VALUES 1, 2) AS v(id)")
    export.iceberg("DELETE FROM t WHERE id = 1")
    export.iceberg("ANALYZE t")
    is_476 = each_trino.release == 476
    procedures = ("expire_snapshots", "remove_orphan_files")
    names = [name.replace("_", "-") if is_476 else name for name in procedures]
    no_retention = {f"iceberg.{name}.min-retention": "0s" for name in names}
    heading, table = "Iceberg tables in Trino", f"{unique}.t"
    reader = each_trino.on_glue(heading, lake.over_thrift(), lake.glue.endpoint, no_retention)
    command = ["export", "iceberg", BRANCH, "--namespace", unique, "--glue-database", unique]
    lake.server.tarn(*command)

    with pytest.raises(Exception, match="GC is disabled"):
        reader(f"ALTER TABLE {table} EXECUTE expire_snapshots(retention_threshold => '0s')")
    reader(f"ALTER TABLE {table} EXECUTE remove_orphan_files(retention_threshold => '0s')")
    assert reader.rows(unique, "t") == [(2,)]
    if is_476:
        reader(f"DROP TABLE {table}")
    else:
        with pytest.raises(Exception, match="cannot be dropped"):
            reader(f"DROP TABLE {table}")

    lake.server.tarn("verify", BRANCH)
    assert pyiceberg_engine.connect_as_documented(lake.at(BRANCH)).rows(unique, "t") == [(2,)]
    lake.server.tarn(*command)
    assert reader.rows(unique, "t") == [(2,)]
