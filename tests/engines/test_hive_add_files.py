"""What would point an Iceberg table at the files of an isolated Hive table is refused."""

import json
import sys
from pathlib import Path

import pytest
from hive_metastore.ttypes import InvalidOperationException
from pyiceberg.exceptions import BadRequestError

from harness import provided, spark_process
from harness.documented import ThriftTarget
from harness.pyiceberg_engine import connect, connect_over_thrift
from harness.spark_process import SparkError

REFUSAL = "working directory of an isolated Hive table.*Trino's migrate"
SESSION = "spark.sql.catalog.spark_catalog"


@pytest.fixture(scope="module")
def spark(server, tmp_path_factory):
    """A Spark of its own, since migrate needs Iceberg's class for the session's catalog."""
    jar, directory = provided("ICEBERG_SPARK_JAR"), tmp_path_factory.mktemp("spark-session-")
    with spark_process.start(
        sys.executable, jar, "4", directory, ThriftTarget(server.thrift_uri)
    ) as running:
        yield running


@pytest.fixture(params=["rest", "hive"])
def sql(request, spark, server):
    """A new session, whose own catalog has Hive's tables, and Iceberg's over REST or Thrift."""
    uri = server.iceberg_uri if request.param == "rest" else server.thrift_uri
    settings = {
        SESSION: "org.apache.iceberg.spark.SparkSessionCatalog",
        f"{SESSION}.type": request.param,
        f"{SESSION}.uri": uri,
        f"{SESSION}.cache-enabled": "false",
    }
    spark.call("start_session", settings)
    return spark.run


def files_of(tarn, table):
    shown = json.loads(tarn("table", "show", table, "--json"))
    assert shown["format"] == "hive"
    directory = Path(shown["location"].removeprefix("file://"))
    return sorted(path for path in directory.rglob("*") if not path.name.startswith((".", "_")))


def test_spark(sql, tarn, unique):
    db = unique
    sql(f"CREATE DATABASE {db}")
    sql(f"CREATE TABLE {db}.t STORED AS PARQUET AS SELECT 1L AS id")
    sql(f"CREATE TABLE {db}.ice (id BIGINT) USING iceberg")
    before = files_of(tarn, f"{db}.t")

    for call in (
        f"add_files('{db}.ice', '{db}.t')",
        f"add_files('{db}.ice', '`parquet`.`{before[0].parent}`')",
        f"snapshot('{db}.t', '{db}.copy')",
        f"migrate('{db}.t')",
    ):
        with pytest.raises(SparkError, match=REFUSAL):
            sql(f"CALL spark_catalog.system.{call}")
        assert files_of(tarn, f"{db}.t") == before, call

    assert f"{db}.copy" not in tarn("table", "list")
    assert sql(f"SELECT id FROM {db}.ice") == []
    sql(f"INSERT INTO {db}.t VALUES (2)")
    sql(f"INSERT INTO {db}.ice SELECT id FROM {db}.t")
    assert sorted(sql(f"SELECT id FROM {db}.ice")) == [[1], [2]]


def test_spark_migrates_a_shared_table(sql, tarn, unique, server):
    db = unique
    sql(f"CREATE DATABASE {db}")
    sql(f"CREATE TABLE {db}.t STORED AS PARQUET AS SELECT 1L AS id")
    tarn("table", "share", f"{db}.t")

    sql(f"CALL spark_catalog.system.migrate('{db}.t')")

    assert connect(server.iceberg_uri).read(f"{db}.t") == [1]


def test_pyiceberg(spark, server, tarn, unique):
    db, rest = unique, connect(server.iceberg_uri)
    spark.call("start_session", {})
    spark.run(f"CREATE DATABASE {db}")
    spark.run(f"CREATE TABLE {db}.t STORED AS PARQUET AS SELECT 1L AS id")
    rest.create_as(f"{db}.ice", 7)
    paths = [path.as_uri() for path in files_of(tarn, f"{db}.t")]

    for client in rest, connect_over_thrift(ThriftTarget(server.thrift_uri)):
        with pytest.raises((BadRequestError, InvalidOperationException), match=REFUSAL):
            client.catalog.load_table(f"{db}.ice").add_files(paths)

    assert rest.read(f"{db}.ice") == [7]
    assert spark.run(f"SELECT id FROM {db}.t") == [[1]]
