"""Spark's incremental readers and streaming writers go on across a merge."""

import json
import shutil

import pytest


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
