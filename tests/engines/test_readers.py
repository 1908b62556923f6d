"""Tarn shows, checks and exports the rows that Spark reads, of tables with unusual files."""

import json
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.client import in_order
from harness.documented import Target


@pytest.fixture
def on(spark41, server, tarn, unique):
    """Spark on a branch of the local server. The branch `unique` has a namespace of that name."""

    def connect(branch):
        return spark41.connect(Target(server.iceberg_uri, branch, "127.0.0.1:1"))

    tarn("branch", "create", unique)
    connect(unique)(f"CREATE NAMESPACE {unique}")
    return connect


def head(tarn, table, branch):
    return in_order(json.loads(tarn("table", "head", table, "--at", branch, "--json"))["rows"])


def location(tarn, table, branch):
    shown = json.loads(tarn("table", "show", table, "--at", branch, "--json"))
    return Path(shown["location"].removeprefix("file://"))


def test_a_partition_name_that_avro_forbids(on, tarn, unique):
    table, dev, prod = f"{unique}.t", f"dev-{unique}", on(unique)
    prod(
        f"CREATE TABLE {table} (id int, `größe` string, `a b` int) PARTITIONED BY (`größe`, `a b`)"
    )
    prod(f"INSERT INTO {table} VALUES (1, 'S', 1)")
    tarn("branch", "create", dev, "--from", unique)
    prod(f"INSERT INTO {table} VALUES (2, 'M', NULL)")
    on(dev)(f"INSERT INTO {table} VALUES (3, 'L', 3)")

    tarn("merge", dev, "--into", unique)

    merged = on(unique)
    assert merged.rows(unique, "t") == [(1, "S", 1), (2, "M", None), (3, "L", 3)]
    assert merged(f"SELECT id FROM {table} WHERE `größe` = 'L'") == [(3,)]
    assert head(tarn, table, unique) == merged.rows(unique, "t")
    tarn("verify", unique)


def test_files_added_from_hive(on, tarn, unique):
    table, spark = f"{unique}.t", on(unique)
    spark(f"CREATE TABLE {table} (id bigint, until timestamp, p string) PARTITIONED BY (p)")
    old = location(tarn, table, unique) / "old"
    (old / "p=eu").mkdir(parents=True)
    rows = pa.table({"id": [1], "until": [datetime(9999, 12, 31)]})
    pq.write_table(rows, old / "p=eu" / "part-0.parquet", use_deprecated_int96_timestamps=True)

    spark(f"CALL system.add_files('{table}', '`parquet`.`{old}`')")

    assert spark(f"SELECT id, unix_seconds(until), p FROM {table}") == [(1, 253402214400, "eu")]
    assert head(tarn, table, unique) == [(1, "9999-12-31T00:00:00Z", "eu")]
