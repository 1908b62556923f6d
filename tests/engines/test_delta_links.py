"""On S3, a branch of a Delta table names the files that it inherits by absolute paths."""

import json
import sys

import duckdb as duckdb_package
import pytest
from deltalake import DeltaTable, QueryBuilder
from pyarrow.fs import FileSelector
from trino.exceptions import TrinoQueryError

from harness import provided, spark_process
from harness.spark_process import SparkError

ROWS = "VALUES (1, 'eu'), (2, 'eu'), (3, 'a/b c%'), (4, 'a/b c%'), (5, NULL), (6, NULL)"
ALL = [1, 2, 3, 4, 5, 6]


@pytest.fixture(scope="module")
def spark(lake, tmp_path_factory):
    jar, directory = provided("ICEBERG_SPARK_JAR"), tmp_path_factory.mktemp("delta-s3-")
    with spark_process.start(
        sys.executable, jar, "4", directory, lake.over_thrift(), with_delta=True
    ) as running:
        sql = running.hive()
        sql("SET spark.databricks.delta.retentionDurationCheck.enabled=false")
        sql("SET spark.sql.sources.parallelPartitionDiscovery.parallelism=1")
        yield sql


class Table:
    """A Delta table with the ids 1 to 6, in partitions of two."""

    def __init__(self, lake, trino, unique, settings):
        self.lake, self.tarn, self.db, self.branch = lake, lake.server.tarn, unique, f"dev{unique}"
        self.main, self.dev = f"{unique}.t", f"{unique}__{self.branch}.t"
        trino(f"CREATE SCHEMA {unique}")
        trino(f"""CREATE TABLE {self.main} WITH (partitioned_by = ARRAY['region'], {settings})
            AS SELECT * FROM ({ROWS}) AS v(id, region)""")

    def folder(self, revision):
        self.tarn("sync", "--on", revision, "--table", self.main)
        shown = self.tarn("table", "show", self.main, "--at", revision, "--json")
        return json.loads(shown)["location"]

    def data_files(self, revision):
        selector = FileSelector(self.folder(revision).removeprefix("s3://"), False, True)
        listed = self.lake.store.files.get_file_info(selector)
        return [file.path for file in listed if file.is_file and "/_delta_log/" not in file.path]

    def in_delta_rs(self, revision):
        options = {"AWS_ENDPOINT_URL": self.lake.store.endpoint, "AWS_ALLOW_HTTP": "true"}
        return DeltaTable(self.folder(revision), storage_options=options)


@pytest.fixture(scope="module")
def delta476(trino476, lake):
    return trino476.delta(lake.over_thrift(), {"delta.vacuum.min-retention": "0s"})


def ids(sql, table):
    return sorted(row[0] for row in sql(f"SELECT id FROM {table}"))


def ids_by_query(table):
    rows = QueryBuilder().register("t", table).execute("SELECT id FROM t ORDER BY id").read_all()
    return rows["id"].to_pylist()


def test_engines_change_the_files_that_a_branch_has_inherited(spark, delta476, lake, unique):
    t = Table(lake, delta476, unique, "deletion_vectors_enabled = true, checkpoint_interval = 3")
    delta476(f"DELETE FROM {t.main} WHERE id = 1")
    # The branch's log then begins with a checkpoint of Tarn's.
    log = t.folder("main").removeprefix("s3://") + "/_delta_log"
    for version in range(2, 104):
        with lake.store.files.open_output_stream(f"{log}/{version:020}.json") as commit:
            commit.write(b'{"txn":{"appId":"idle","version":%d}}' % version)
    t.tarn("branch", "create", t.branch)
    assert t.data_files(t.branch) == []
    assert ids(delta476, f"{t.dev} FOR VERSION AS OF 50") == ALL[1:]
    with pytest.raises(SparkError):
        ids(spark, f"{t.dev} VERSION AS OF 0")

    delta476(f"UPDATE {t.dev} SET id = 30 WHERE id = 3")
    delta476(f"DELETE FROM {t.dev} WHERE id = 2")
    spark(f"UPDATE {t.dev} SET id = 50 WHERE id = 5")
    spark(f"VACUUM {t.dev} RETAIN 0 HOURS")
    changed = [4, 6, 30, 50]
    assert ids(spark, t.dev) == ids(delta476, t.dev) == changed
    assert ids_by_query(t.in_delta_rs(t.branch)) == changed
    assert ids(delta476, t.main) == ALL[1:]

    t.tarn("merge", t.branch, "--into", "main")
    assert ids(spark, t.main) == ids(delta476, t.main) == changed
    assert ids_by_query(t.in_delta_rs("main")) == changed
    spark(f"DROP TABLE {t.dev}")
    t.tarn("verify")


def test_a_reader_that_cannot_follow_links_fails_until_it_gets_copies(
    spark, delta476, trino, duckdb, lake, unique
):
    t = Table(lake, delta476, unique, "checkpoint_interval = 2")
    t.tarn("branch", "create", t.branch)
    delta476(f"INSERT INTO {t.dev} VALUES (7, 'eu')")
    old_trino, duck = trino.delta(lake.over_thrift()), duckdb.on_s3(lake.store.address)

    def in_duckdb():
        return ids(duck, f"delta_scan('{t.folder(t.branch)}')")

    def in_pyarrow():
        return sorted(t.in_delta_rs(t.branch).to_pyarrow_table()["id"].to_pylist())

    with pytest.raises(TrinoQueryError):
        ids(old_trino, t.dev)
    with pytest.raises(duckdb_package.Error):
        in_duckdb()
    with pytest.raises(FileNotFoundError):
        in_pyarrow()

    spark(f"ALTER TABLE {t.dev} SET TBLPROPERTIES ('tarn.branch-files' = 'copy')")
    t.tarn("commit", "--on", t.branch)
    assert ids(old_trino, t.dev) == in_duckdb() == in_pyarrow() == [*ALL, 7]


def test_no_engine_can_harm_the_stored_files(spark, delta476, lake, unique):
    t = Table(lake, delta476, unique, "checkpoint_interval = 2")
    t.tarn("branch", "create", t.branch)
    [path, *_] = delta476.column(f'SELECT "$path" FROM {t.dev}')
    name = path.split("/")[-2].replace("-", "_")
    source = f'tarn_stored_files."{name}"'
    assert delta476(f"SELECT count(*) FROM {source}") == [(0,)]

    for statement in (
        f"CALL system.vacuum('tarn_stored_files', '{name}', '0s')",
        f"INSERT INTO {source} VALUES ('x')",
        f"DROP TABLE {source}",
    ):
        with pytest.raises(TrinoQueryError):
            delta476(statement)
    with pytest.raises(SparkError):
        spark(f"VACUUM tarn_stored_files.`{name}` RETAIN 0 HOURS")
    delta476(f"DELETE FROM {t.dev} WHERE id = 1")
    t.in_delta_rs(t.branch).vacuum(0, dry_run=False, enforce_retention_duration=False)
    delta476(f"CALL system.vacuum('{t.dev.split('.')[0]}', 't', '0s')")

    assert ids(delta476, t.dev) == ALL[1:]
    t.tarn("verify")


def test_both_sides_changes_merge_and_revert(spark, delta476, lake, unique):
    settings = "deletion_vectors_enabled = true, column_mapping_mode = 'name'"
    t = Table(lake, delta476, unique, f"checkpoint_interval = 3, {settings}")
    delta476(f"INSERT INTO {t.main} SELECT n, 'eu' FROM unnest(sequence(11, 18)) AS v(n)")
    t.tarn("tag", "create", f"old{unique}")
    t.tarn("branch", "create", t.branch)
    for table, first in (t.main, 11), (t.dev, 15):
        for sql, n in (spark, first), (delta476, first + 2):
            sql(f"INSERT INTO {table} VALUES ({n + 10}, 'eu')")
            sql(f"UPDATE {table} SET id = id + 100 WHERE id = {n}")
            sql(f"DELETE FROM {table} WHERE id = {n + 1}")
    on_main, on_dev = ids(delta476, t.main), ids(delta476, t.dev)

    with pytest.raises(AssertionError, match="no key to tell"):
        t.tarn("merge", t.branch, "--into", "main")
    t.tarn("merge", t.branch, "--into", "main", "--key", f"{t.main}=id")
    merged = [*ALL, 21, 23, 25, 27, 111, 113, 115, 117]
    assert ids(spark, t.main) == ids(delta476, t.main) == merged
    assert ids_by_query(t.in_delta_rs("main")) == merged
    t.tarn("tag", "create", f"new{unique}")

    delta476(f"UPDATE {t.main} SET id = 115 WHERE id = 115")
    t.tarn("revert", f"new{unique}", "--on", "main")
    assert ids(spark, t.main) == ids(delta476, t.main) == on_main

    spark(f"VACUUM {t.main} RETAIN 0 HOURS")
    spark(f"DROP TABLE {t.main}")
    assert ids(delta476, t.dev) == on_dev
    spark(f"VACUUM {t.dev} RETAIN 0 HOURS")
    delta476(f"DROP TABLE {t.dev}")
    assert ids(delta476, f"{unique}__new{unique}.t") == merged
    assert ids(delta476, f"{unique}__old{unique}.t") == [*ALL, *range(11, 19)]
