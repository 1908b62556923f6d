"""Real engines against what Tarn records: running jobs, emptied tables and wiped ones."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlparse

import pytest
from trino.exceptions import TrinoQueryError

from harness.hive_tables import ROWS, contents


def location_of(tarn, table):
    return json.loads(tarn("table", "show", table, "--json"))["location"]


def history(tarn, branch):
    return json.loads(tarn("log", branch, "--json"))


def test_a_running_trino_insert_is_not_recorded(trino, lake, unique):
    tarn, db = lake.server.tarn, unique
    sql = trino.hive(lake.over_thrift())
    sql(f"CREATE SCHEMA {db}")
    sql(f"CREATE TABLE {db}.t WITH (format = 'TEXTFILE') AS SELECT BIGINT '0' AS id")
    folder = urlparse(location_of(tarn, f"{db}.t"))
    before = lake.store.objects()
    # It closes a file after each page of rows, and would go on for days.
    small = {"hive.target-max-file-size": "1kB", "hive.compression-codec": "NONE"}
    writer = trino.hive(lake.over_thrift(), small)
    endless = f"""INSERT INTO {db}.t SELECT n FROM TABLE(sequence(1, 1000000000000)) AS s(n)
        WHERE length(to_hex(sha512(to_utf8(cast(n AS varchar))))) > 0 AND n % 50 = 0"""

    with ThreadPoolExecutor() as pool:
        job = pool.submit(writer, endless)
        try:
            while not any(folder.path in path for path, _ in lake.store.objects() - before):
                assert not job.done(), job.result()
                time.sleep(0.1)
            # A metastore call about the table records it without looking twice.
            sql(f"COMMENT ON TABLE {db}.t IS 'loading'")
            sql(f"ANALYZE {db}.t")
            tarn("tag", "create", f"during{db}")
        finally:
            running = f"state = 'RUNNING' AND query LIKE 'INSERT INTO {db}.t%'"
            for query in sql.column(f"SELECT query_id FROM system.runtime.queries WHERE {running}"):
                sql(f"CALL system.runtime.kill_query('{query}', 'enough')")

    assert sql(f'SELECT count(*) FROM "{db}@during{db}".t') == [(1,)]


@contextmanager
def endless_append(trino, lake, table):
    """Append to the partition region=eu until the block ends, and give the query's id."""
    sql = trino.hive(lake.over_thrift())
    small = {"hive.target-max-file-size": "1kB", "hive.compression-codec": "NONE"}
    endless = f"""INSERT INTO {table} SELECT n, 'eu' FROM TABLE(sequence(1, 1000000000000)) AS s(n)
        WHERE length(to_hex(sha512(to_utf8(cast(n AS varchar))))) > 0 AND n % 50 = 0"""
    running = f"""SELECT query_id FROM system.runtime.queries
        WHERE state = 'RUNNING' AND query LIKE 'INSERT INTO {table}%'"""

    def await_file():
        before = lake.store.objects()
        while not any("region=eu/" in path for path, _ in lake.store.objects() - before):
            assert not job.done(), job.result()
            time.sleep(0.1)

    with ThreadPoolExecutor() as pool:
        job = pool.submit(trino.hive(lake.over_thrift(), small), endless)
        try:
            await_file()
            yield sql.column(running)[0], await_file
        finally:
            for query in sql.column(running):
                sql(f"CALL system.runtime.kill_query('{query}', 'enough')")


@pytest.fixture
def parts(trino, lake, unique):
    """A partitioned table on the branch `unique`, and a function that empties region=eu."""
    sql, table = trino.hive(lake.over_thrift()), f"{unique}__{unique}.t"
    sql(f"CREATE SCHEMA {unique}")
    lake.server.tarn("branch", "create", unique)
    sql(f"""CREATE TABLE {table} WITH (format = 'TEXTFILE', partitioned_by = ARRAY['region'])
        AS SELECT BIGINT '0' AS id, 'eu' AS region""")
    ((path,),) = sql(f'SELECT "$path" FROM {table}')
    return table, lambda: lake.store.files.delete_file(path.removeprefix("s3://"))


def test_a_trino_append_after_a_truncate_is_not_recorded_in_part(trino, lake, unique, parts):
    table, truncate = parts
    truncate()
    with endless_append(trino, lake, table), pytest.raises(AssertionError, match="empty partition"):
        lake.server.tarn("tag", "create", f"during{unique}", "--from", unique)


def test_a_truncate_during_a_trino_append_is_reported(trino, lake, unique, parts):
    tarn, (table, truncate) = lake.server.tarn, parts
    with endless_append(trino, lake, table) as (query, await_file):
        truncate()  # which is all that shows of the end of an overwrite
        # A partition is skipped if a file appears between the two listings.
        assert any("Record changed" in tarn("commit", "--on", unique) for _ in range(30))
        await_file()
        warning = f"only part of what Trino wrote to {unique}.t in the query {query}"
        assert warning in tarn("status", "--on", unique)
        assert warning in tarn("commit", "--on", unique, "--force")
    assert warning in history(tarn, unique)[0]["message"]


def test_trinos_finished_statements_are_recorded_and_a_wipe_is_not(trino, lake, unique):
    tarn, db = lake.server.tarn, unique
    sql = trino.hive(lake.over_thrift())
    overwrite = {"hive.insert-existing-partitions-behavior": "OVERWRITE"}
    sql(f"CREATE SCHEMA {db}")
    sql(f"CREATE TABLE {db}.parts WITH (partitioned_by = ARRAY['region']) AS {ROWS}")
    sql(f"CREATE TABLE {db}.t AS {ROWS}")

    sql(f"ANALYZE {db}.t")
    sql(f"ANALYZE {db}.parts WITH (partitions = ARRAY[ARRAY['us']])")
    sql(f"INSERT INTO {db}.t VALUES (4, 'eu')")
    sql(f"INSERT INTO {db}.parts VALUES (4, 'eu'), (5, 'us'), (6, 'ch')")
    trino.hive(lake.over_thrift(), overwrite)(f"INSERT INTO {db}.parts VALUES (7, 'eu'), (8, 'fr')")
    tarn("tag", "create", f"full{db}")
    full = {"parts": [2, 3, 5, 6, 7, 8], "t": [1, 2, 3, 4]}
    assert contents(sql, f"{db}@full{db}", ["parts", "t"]) == full

    lake.store.files.delete_dir(location_of(tarn, f"{db}.t").removeprefix("s3://"))
    try:
        with pytest.raises(AssertionError, match="is gone"):
            tarn("tag", "create", f"wiped{db}")
        with pytest.raises(TrinoQueryError, match="is gone"):
            sql(f"SELECT * FROM {db}.t")
    finally:
        tarn("sync", "--on", "main", "--table", f"{db}.t", "--discard")
    assert contents(sql, db) == full

    sql(f"DELETE FROM {db}.t")
    tarn("tag", "create", f"empty{db}")
    assert sql(f"SELECT * FROM {db}.t") == sql(f'SELECT * FROM "{db}@empty{db}".t') == []


@pytest.mark.parametrize(
    ("stored", "overwritten"), [("USING parquet", [5, 6, 7]), ("STORED AS parquet", [4, 5, 6, 7])]
)
def test_sparks_emptied_partitions_are_recorded_and_a_wiped_one_is_not(
    spark_hive, tarn, unique, stored, overwritten
):
    sql, db, dev = spark_hive, unique, f"{unique}__{unique}"
    sql(f"CREATE DATABASE {db}")
    sql(f"CREATE TABLE {db}.t {stored} PARTITIONED BY (region) AS {ROWS}")
    tarn("branch", "create", unique)

    sql(f"TRUNCATE TABLE {dev}.t PARTITION (region = 'eu')")
    tarn("commit", "--on", unique)
    sql(f"INSERT OVERWRITE {dev}.t PARTITION (region = 'us') SELECT 1 WHERE false")
    sql(f"INSERT INTO {dev}.t PARTITION (region = 'ch') VALUES (4)")
    tarn("tag", "create", f"v{db}", "--from", unique)
    assert sql.rows(f"{db}@v{db}", "t") == [(3, "uk"), (4, "ch")]

    sql(f"INSERT OVERWRITE {dev}.t VALUES (5, 'fr'), (6, 'uk')")
    sql(f"ALTER TABLE {dev}.t RENAME TO {dev}.u")
    sql(f"INSERT INTO {dev}.u VALUES (7, 'ch')")
    tarn("tag", "create", f"w{db}", "--from", unique)
    assert contents(sql, f"{db}@w{db}", ["u"]) == contents(sql, dev) == {"u": overwritten}

    ((path,),) = sql(f"SELECT input_file_name() FROM {dev}.u WHERE region = 'uk'")
    sql(f"INSERT INTO {dev}.u VALUES (8, 'ch')")
    shutil.rmtree(Path(urlparse(path).path).parent)
    with pytest.raises(AssertionError, match="region=uk/ is gone"):
        tarn("merge", unique, "--into", "main")
    with pytest.raises(AssertionError, match="exited 1"):
        tarn("commit", "--on", unique, "--json")


def test_a_wipe_after_a_spark_job_looks_like_an_empty_overwrite_and_is_reported(
    spark_hive, tarn, unique
):
    sql, db, dev = spark_hive, unique, f"{unique}__{unique}"
    sql(f"CREATE DATABASE {db}")
    tarn("branch", "create", unique)
    folders = {}
    for table in ("overwritten", "wiped"):
        sql(f"CREATE TABLE {dev}.{table} USING parquet PARTITIONED BY (region) AS {ROWS}")
        ((path,),) = sql(f"SELECT input_file_name() FROM {dev}.{table} WHERE region = 'uk'")
        folders[table] = Path(urlparse(path).path).parent
    tarn("commit", "--on", unique)
    rows, before = sql.rows(dev, "wiped"), tarn.log(unique)[0]

    sql(f"INSERT OVERWRITE {dev}.overwritten PARTITION (region = 'uk') SELECT 1 WHERE false")
    sql(f"INSERT INTO {dev}.wiped PARTITION (region = 'uk') SELECT 1 WHERE false")
    shutil.rmtree(folders["wiped"])

    left = [sorted(path.name for path in folder.parent.iterdir()) for folder in folders.values()]
    assert left[0] == left[1]
    assert sql(f"SHOW PARTITIONS {dev}.overwritten") == sql(f"SHOW PARTITIONS {dev}.wiped")
    assert tarn.log(unique)[0] == before
    warning = "their folders are gone: region=uk/."
    assert tarn("status", "--on", unique).count(warning) == 2
    assert tarn("tag", "create", f"v{db}", "--from", unique).count(warning) == 2

    (wipe,) = [each for each in history(tarn, unique)[:2] if f"{db}.wiped" in each["message"]]
    assert warning in wipe["message"]
    tarn("revert", wipe["id"], "--on", unique)
    sql(f"REFRESH TABLE {dev}.wiped")
    assert sql.rows(dev, "wiped") == rows
