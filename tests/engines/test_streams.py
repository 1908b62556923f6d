"""Spark's incremental readers and streaming writers go on across a merge, an undo and an expiry."""

import json
import shutil

import pytest

from harness.server import serve


@pytest.fixture
def sql(spark, server, unique):
    """Spark on main, which has a table `orders` with the id 1."""
    main = spark(server.iceberg_uri)
    main.create_namespace(unique)
    main.create_as(f"{unique}.orders", 1)
    return main.sql


def test_an_incremental_read_returns_merged_rows_once(spark41, sql, tarn, unique):
    table = f"{unique}.orders"
    tarn("branch", "create", unique)

    def current():
        return sql.column(f"SELECT snapshot_id FROM {table}.refs WHERE name = 'main'")[0]

    def read_after(snapshot):
        rows = spark41.call("read", table, {"start-snapshot-id": str(snapshot)})
        return sorted(row[0] for row in rows)

    start = current()
    sql(f"INSERT INTO {unique}.`orders@{unique}` VALUES (2)")
    sql(f"INSERT INTO {unique}.`orders@{unique}` VALUES (3)")
    sql(f"INSERT INTO {table} VALUES (4)")
    assert read_after(start) == [4]

    seen = current()
    tarn("merge", unique, "--into", "main")
    sql(f"INSERT INTO {table} VALUES (5)")
    assert read_after(seen) == [2, 3, 5]

    seen = current()
    sql(f"INSERT INTO {unique}.`orders@{unique}` VALUES (6)")
    tarn("merge", "main", "--into", unique)
    tarn("merge", unique, "--into", "main")
    assert read_after(seen) == [6]
    assert read_after(start) == [2, 3, 4, 5, 6]


def test_a_streaming_writer_loses_and_doubles_nothing(spark41, sql, tarn, unique, tmp_path):
    table, on_branch = f"{unique}.orders", f"{unique}.`orders@{unique}`"
    inbox, checkpoint = tmp_path / "inbox", tmp_path / "checkpoint"
    inbox.mkdir()

    def deliver(*ids):
        for row_id in ids:
            (inbox / ".partial").write_text(json.dumps({"id": row_id}))
            (inbox / ".partial").rename(inbox / f"{row_id}.json")
            spark41.call("drain_streams")

    def ids():
        return sorted(sql.column(f"SELECT id FROM {table}"))

    try:
        spark41.call("start_stream", str(inbox), table, str(checkpoint))
        deliver(2)
        spark41.call("stop_streams")

        # A trial of the same job on a branch gets further than production, in the job's own epochs.
        tarn("branch", "create", unique)
        shutil.copytree(checkpoint, tmp_path / "trial")
        spark41.call("start_stream", str(inbox), on_branch, str(tmp_path / "trial"))
        deliver(10, 11, 12)
        spark41.call("stop_streams")
        for row_id in (10, 11, 12):
            (inbox / f"{row_id}.json").unlink()

        spark41.call("start_stream", str(inbox), table, str(checkpoint))
        deliver(3)
        tarn("merge", unique, "--into", "main")
        deliver(4)
        assert ids() == [1, 2, 3, 4, 10, 11, 12]

        # It dies after its last commit to the table, before its checkpoint says so.
        spark41.call("stop_streams")
        assert (checkpoint / "commits" / "2").exists()
        for marker in (checkpoint / "commits").glob("*2*"):
            marker.unlink()
        sql(f"INSERT INTO {on_branch} VALUES (13)")
        tarn("merge", unique, "--into", "main")
        spark41.call("start_stream", str(inbox), table, str(checkpoint))
        deliver(5)
        assert ids() == [1, 2, 3, 4, 5, 10, 11, 12, 13]
    finally:
        spark41.call("stop_streams")


class Job:
    """A stream from a folder into a table, which runs until it has caught up."""

    def __init__(self, spark, table, folder):
        self.spark, self.table = spark, table
        self.inbox, self.checkpoint = folder / "inbox", folder / "checkpoint"
        self.inbox.mkdir(parents=True, exist_ok=True)

    def run(self, *ids):
        for row_id in ids:
            (self.inbox / f"{row_id}.json").write_text(json.dumps({"id": row_id}))
        try:
            self.spark.call("start_stream", str(self.inbox), self.table, str(self.checkpoint))
            self.spark.call("drain_streams")
        finally:
            self.spark.call("stop_streams")

    def repeat(self, epoch):
        """Run as after a crash between the last commit to the table and that to the checkpoint."""
        assert (self.checkpoint / "commits" / str(epoch)).exists()
        for marker in (self.checkpoint / "commits").glob(f"*{epoch}*"):
            marker.unlink()
        self.run()


def ids_of(sql, table):
    sql(f"REFRESH TABLE {table}")
    return sorted(sql.column(f"SELECT id FROM {table}"))


def test_a_replay_writes_undone_batches_once(spark41, sql, tarn, unique, tmp_path):
    table, empty = f"{unique}.orders", tarn.head("main")
    job = Job(spark41, table, tmp_path)
    job.run(2)
    tarn("restore", table, "--from", empty, "--on", "main")
    job.repeat(0)
    assert ids_of(sql, table) == [1, 2]

    job.run(3)
    tarn("revert", "main", "--on", "main")
    job.repeat(1)
    job.repeat(1)
    assert ids_of(sql, table) == [1, 2, 3]


def test_a_merge_into_an_idle_table_brings_no_marker(spark41, sql, tarn, unique, tmp_path):
    table = f"{unique}.orders"
    job = Job(spark41, table, tmp_path / "job")
    job.run(2)
    tarn("branch", "create", unique)
    trial = Job(spark41, f"{unique}.`orders@{unique}`", tmp_path / "trial")
    shutil.copytree(job.checkpoint, trial.checkpoint)
    trial.inbox = job.inbox  # which the checkpoint names
    trial.run(10)
    (job.inbox / "10.json").unlink()
    tarn("merge", unique, "--into", "main")
    job.run(3)
    assert ids_of(sql, table) == [1, 2, 3, 10]


def test_expiry_keeps_the_last_marker(spark41, spark, binary, tmp_path):
    with serve(binary, tmp_path) as own:  # a collection reads the whole catalog
        main, table = spark(own.iceberg_uri), "shop.orders"
        main.create_namespace("shop")
        main.create(table)
        main.sql(
            f"ALTER TABLE {table} SET TBLPROPERTIES ('history.expire.max-snapshot-age-ms'='0')"
        )
        job = Job(spark41, table, tmp_path / "job")
        job.run(1)
        main.append(table, 2)
        batch = main.sql.column(f"SELECT snapshot_id FROM {table}.history ORDER BY made_current_at")
        own.tarn("gc", "--yes")
        job.repeat(0)
        assert ids_of(main.sql, table) == [1, 2]
        assert batch[0] not in main.sql.column(f"SELECT snapshot_id FROM {table}.snapshots")
