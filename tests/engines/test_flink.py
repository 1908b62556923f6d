"""Flink's streams write and read through merges, undos, checks, exports, upkeep and crashes."""

import json
import os
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow.parquet as parquet
import pytest

from harness import flink_process
from harness.client import in_order
from harness.documented import Target
from harness.flink_job import COLUMNS, PATIENCE_SECONDS, Job, wait_until
from harness.front import in_front_of
from harness.minio import BUCKET
from harness.process import free_address
from harness.server import serve
from harness.workspace import ORDERS

APPEND = "INSERT INTO {} SELECT `after`.id, `after`.region, `after`.amount FROM arrivals"
UPSERT = "INSERT INTO {} SELECT * FROM changes"
# The tests say when to compact.
KEYED = f"""({COLUMNS}, PRIMARY KEY (id, region) NOT ENFORCED) PARTITIONED BY (region)
    WITH ('write.upsert.enabled' = 'true', 'tarn.compaction' = 'off'{{}})"""
EQUALITY_DELETES = 2


@pytest.fixture(scope="module")
def flink(tmp_path_factory):
    with flink_process.start(tmp_path_factory.mktemp("flink")) as running:
        yield running


def rows_in(tarn, table, revision):
    """Ask Tarn, which is the quickest way to see whether a job has committed."""
    shown = json.loads(tarn("table", "head", table, "--at", revision, "-n", "100", "--json"))
    return in_order(shown["rows"])


def compact(tarn, table, branch):
    """Return the commits, of which there is none if there was nothing to compact."""
    return json.loads(tarn("table", "compact", table, "--on", branch, "--json"))["commits"]


def test_appends_and_a_streaming_read(flink, spark41, lake, work, tmp_path):
    tarn, prod, trial = lake.server.tarn, work.branch, f"trial-{work.namespace}"
    orders, copy = f"{work.namespace}.orders", f"{work.namespace}.copied"
    sql = flink.connect(work.target)
    sql(f"CREATE TABLE {copy} ({COLUMNS})")
    tarn("branch", "create", trial, "--from", prod)
    options = "'streaming' = 'true', 'monitor-interval' = '100ms'"
    options += ", 'starting-strategy' = 'TABLE_SCAN_THEN_INCREMENTAL'"
    follow = f"INSERT INTO {copy} SELECT * FROM {orders} /*+ OPTIONS({options}) */"
    reader = Job(flink, work.target, tmp_path / "reader", follow)
    writer = Job(flink, work.target, tmp_path / "writer", APPEND.format(orders))
    other = Job(flink, lake.at(trial), tmp_path / "other", APPEND.format(orders))
    for job in (reader, writer, other):
        job.start()

    def append(job, branch, row):
        before = rows_in(tarn, orders, branch)
        job.send([row])
        job.wait_for(partial(rows_in, tarn, orders, branch), in_order([*before, row]))

    append(writer, prod, (4, "eu", 40))
    append(other, trial, (5, "us", 50))
    append(other, trial, (6, "us", 60))
    other.stop()
    # The reader passes over a compaction, so the merge must bring these rows as appends.
    assert compact(tarn, orders, trial)
    tarn("merge", trial, "--into", prod)
    # Both sides then rewrite one file, so the next merge goes by rows. The reader gets no update.
    on_trial = spark41.connect(lake.at(trial))
    on_trial(f"INSERT INTO {orders} VALUES (8, 'us', 80)")
    on_trial(f"UPDATE {orders} SET amount = 51 WHERE id = 5")
    spark = spark41.connect(work.target)
    spark(f"DELETE FROM {orders} WHERE id = 6")
    tarn("merge", trial, "--into", prod, "--key", f"{orders}=id")
    by_rows = f"SELECT operation FROM {orders}.snapshots WHERE summary['tarn.by-rows'] = 'true'"
    assert spark(by_rows) == [("overwrite",)]
    merged = [*ORDERS, (4, "eu", 40), (5, "us", 51), (8, "us", 80)]
    good_checkpoint, good_commit = writer.last_checkpoint(), tarn.head(prod)
    append(writer, prod, (7, "eu", 70))
    everything = in_order([*merged, (7, "eu", 70)])
    appended = [*ORDERS, (4, "eu", 40), (5, "us", 50), (6, "us", 60), (7, "eu", 70), (8, "us", 80)]
    reader.wait_for(partial(rows_in, tarn, copy, prod), appended)
    reader.stop()
    assert spark.rows(work.namespace, "copied") == appended

    # A replay, as docs/streaming.md has it.
    writer.stop()
    tarn("restore", orders, "--from", good_commit, "--on", prod)
    assert spark.rows(work.namespace, "orders") == merged
    writer.start(good_checkpoint)
    writer.wait_for(partial(rows_in, tarn, orders, prod), everything)
    writer.stop()
    assert sql.rows(work.namespace, "orders") == everything

    # Flink drops with a purge, and `work` checks that no file of main has gone.
    sql(f"DROP TABLE {orders}")
    assert sql("SHOW TABLES IN " + work.namespace) == [("copied",)]


@pytest.mark.parametrize("version", [2, 3])
def test_upserts_on_two_branches(version, flink, spark41, lake, work, tmp_path):
    tarn, prod, etl = lake.server.tarn, work.branch, f"etl-{work.namespace}"
    table = f"{work.namespace}.stock"
    sql, spark = flink.connect(work.target), spark41.connect(work.target)
    sql(f"CREATE TABLE {table} " + KEYED.format(f", 'format-version' = '{version}'"))
    live = Job(flink, work.target, tmp_path / "live", UPSERT.format(table))
    live.start()

    def holds(job, branch, rows):
        job.wait_for(partial(rows_in, tarn, table, branch), rows)

    # A key that comes twice in one checkpoint gets a position delete.
    live.send([(1, "eu", 0), *ORDERS, (4, "us", 40)])
    holds(live, prod, [*ORDERS, (4, "us", 40)])
    tarn("branch", "create", etl, "--from", prod)
    fix = Job(flink, lake.at(etl), tmp_path / "fix", UPSERT.format(table))
    fix.start()
    fix.send([(1, "eu", 11), (5, "us", 500)], deleted=[(2, "us", 20)])
    live.send([(3, "eu", 33), (6, "eu", 60)])
    holds(fix, etl, [(1, "eu", 11), (3, "eu", 30), (4, "us", 40), (5, "us", 500)])
    holds(live, prod, [(1, "eu", 10), (2, "us", 20), (3, "eu", 33), (4, "us", 40), (6, "eu", 60)])
    assert (EQUALITY_DELETES,) in spark(f"SELECT content FROM {table}.delete_files")

    # Checks judge the rows that are left, and not those that an upsert has replaced.
    small, once = {"range": {"column": "amount", "max": 99}}, {"unique": {}}
    scope = {"tables": table, "branches": prod}
    checks = [scope | {"name": "small"} | small, scope | {"name": "once"} | once]
    (tmp_path / "checks.yaml").write_text(json.dumps({"checks": checks}))
    (tmp_path / "none.yaml").write_text("checks: []")
    tarn("check", "apply", str(tmp_path / "checks.yaml"))
    try:
        with pytest.raises(AssertionError, match="(?s)exited 3.*small on .* 1 of 2 rows"):
            tarn("merge", etl, "--into", prod)
        fix.send([(5, "us", 50)])
        holds(fix, etl, [(1, "eu", 11), (3, "eu", 30), (4, "us", 40), (5, "us", 50)])
        tarn("merge", etl, "--into", prod)
    finally:
        tarn("check", "apply", str(tmp_path / "none.yaml"))
    merged = [(1, "eu", 11), (3, "eu", 33), (4, "us", 40), (5, "us", 50), (6, "eu", 60)]
    assert spark.rows(work.namespace, "stock") == merged
    [merge] = [commit.id for commit in tarn.log(prod) if len(commit.parents) == 2][:1]

    # The job's later deletes reach merged rows, and one key on both sides is a conflict.
    live.send([(4, "us", 44), (5, "us", 55)])
    fix.send([(4, "us", 45)])
    updated = [(1, "eu", 11), (3, "eu", 33), (4, "us", 44), (5, "us", 55), (6, "eu", 60)]
    holds(live, prod, updated)
    holds(fix, etl, [(1, "eu", 11), (3, "eu", 30), (4, "us", 45), (5, "us", 50)])
    fix.stop()
    with pytest.raises(AssertionError, match="(?s)exited 3.*44.*45|exited 3.*45.*44"):
        tarn("merge", etl, "--into", prod)

    to = f"s3://{BUCKET}/warehouse/exports/{work.namespace}"
    export = ("export", "symlink", prod, "--table", table, "--to", to, "--unpartitioned")
    with pytest.raises(AssertionError, match="delete"):
        tarn(*export)
    tarn(*export, "--materialize")
    assert exported_rows(lake, to) == updated

    assert compact(tarn, table, prod)
    assert spark.rows(work.namespace, "stock") == updated

    # The revert keeps the one merged row that the job has changed since.
    tarn("revert", merge, "--on", prod, "--prefer", f"{table}=target")
    live.send([(1, "eu", 12)])
    reverted = [(1, "eu", 12), (2, "us", 20), *updated[1:]]
    holds(live, prod, reverted)
    live.stop()
    assert spark.rows(work.namespace, "stock") == sql.rows(work.namespace, "stock") == reverted


def exported_rows(lake, folder):
    """Read the files that the symlinks name, as a reader that knows no deletes does."""
    prefix, files = folder.removeprefix("s3://") + "/", lake.store.files
    rows = []
    for path, _ in lake.store.objects():
        if path.startswith(prefix) and Path(path).name == "manifest":
            with files.open_input_stream(path) as manifest:
                for link in manifest.read().decode().splitlines():
                    found = parquet.ParquetFile(link.removeprefix("s3://"), filesystem=files)
                    own = found.read(["id", "region", "amount"])  # without format 3's row ids
                    rows += [row.values() for row in own.to_pylist()]
    return in_order(rows)


class Stock:
    """A job that upserts to main of a server of its own, and the last value of each key."""

    TABLE = "shop.stock"

    def __init__(self, flink, spark41, tarn, front, folder):
        self.tarn, self.front, self.amounts = tarn, front, {}
        direct = Target(f"{tarn.server_url}/iceberg", "main", s3_address="")
        self.spark, sql = spark41.connect(direct), flink.connect(direct)
        sql("CREATE DATABASE shop")
        # Then each commit has rows, so that the test knows which one it interrupts.
        seldom = ", 'flink.max-continuous-empty-commits' = '1000000'"
        sql(f"CREATE TABLE {self.TABLE} " + KEYED.format(seldom))
        target = replace(direct, iceberg_uri=f"{front.url}/iceberg")
        self.job = Job(flink, target, folder, UPSERT.format(self.TABLE))

    def rows(self, amounts=None):
        return [(key, f"r{key % 2}", n) for key, n in sorted((amounts or self.amounts).items())]

    def send(self, amount, *keys):
        written = dict.fromkeys(keys, amount)
        self.amounts |= written
        self.job.send(self.rows(written))

    def catch_up(self):
        self.job.wait_for(partial(rows_in, self.tarn, self.TABLE, "main"), self.rows())

    def upsert(self, amount, *keys):
        self.send(amount, *keys)
        self.catch_up()

    def interrupt_commit(self, action, amount, key):
        """Do something when Flink's checkpoint is complete, and its commit on the way."""
        is_done = threading.Event()

        def before(method, path):
            if method == "POST" and path.endswith("/tables/stock"):
                self.front.before = None
                action()
                is_done.set()

        self.front.before = before
        self.send(amount, key)
        assert is_done.wait(PATIENCE_SECONDS)

    def compact_during_commit(self, amount, key):
        self.interrupt_commit(partial(compact, self.tarn, self.TABLE, "main"), amount, key)
        self.catch_up()
        assert ("replace",) in self.spark(f"SELECT operation FROM {self.TABLE}.snapshots")

    def erase_during_commit(self, amount, committed, pending):
        """Erase two keys by their amount, of which one is in a checkpoint that looks abandoned."""
        warehouse = self.tarn.home.parent / "data/warehouse"
        erase = partial(self.tarn, "erase", self.TABLE, f"--where=amount = {amount}", "--yes")

        def erase_too_early():
            for file in warehouse.glob("**/*.parquet"):
                os.utime(file, (0, 0))
            with pytest.raises(AssertionError, match="a stream may be about to commit"):
                erase()

        self.upsert(amount, committed)
        self.interrupt_commit(erase_too_early, amount, pending)
        del self.amounts[committed]
        self.catch_up()
        erase()
        del self.amounts[pending]
        for file in warehouse.glob("**/*.parquet"):
            rows = parquet.ParquetFile(file).read().to_pylist()
            assert not {committed, pending} & {row.get("id") for row in rows}

    def update_on_branch(self, branch, amount, key):
        self.tarn("branch", "create", branch)
        self.spark(f"UPDATE shop.`stock@{branch}` SET amount = {amount} WHERE id = {key}")

    def merge(self, branch, amount, key):
        self.tarn("merge", branch, "--into", "main")
        self.tarn("branch", "delete", branch)
        self.amounts[key] = amount

    def collect(self):
        """Leave only the files of the current snapshot, and check that some have gone."""
        before = set(self.tarn.home.parent.glob("data/warehouse/**/*.parquet"))
        self.tarn("gc", "--keep", "0s", "--grace", "0s", "--yes")
        assert not all(file.exists() for file in before)

    def verify(self):
        assert self.spark.rows("shop", "stock") == self.rows()
        assert json.loads(self.tarn("verify", "--json"))["problem_count"] == 0


def test_upserts_survive_upkeep_and_kills(flink, spark41, binary, tmp_path):
    address = free_address()
    start_server = partial(serve, binary, tmp_path, address=address)
    with in_front_of(f"http://{address}") as front:
        with start_server() as server:
            stock = Stock(flink, spark41, server.tarn, front, tmp_path / "job")
            stock.job.start(restarts=True)
            stock.upsert(1, *range(10))
            stock.upsert(2, *range(5, 15))
            stock.update_on_branch("fix", 100, key=0)
            stock.upsert(3, 2, 3, 7, 15)
            stock.compact_during_commit(4, key=3)
            stock.merge("fix", 100, key=0)
            stock.erase_during_commit(77, committed=20, pending=21)
            stock.upsert(4, 1, 2, 8)
            stock.collect()
            stock.verify()
            # This commit never arrives, so Flink must make it again.
            stock.interrupt_commit(server.kill, 5, key=0)

        with start_server():
            stock.catch_up()
            # This one lands, and Flink must learn that from the marker of a snapshot that has gone.
            stock.interrupt_commit(flink.kill, 6, key=9)
            wait_until(lambda: rows_in(stock.tarn, stock.TABLE, "main"), stock.rows())
            stock.update_on_branch("later", 200, key=9)
            stock.merge("later", 200, key=9)
            assert compact(stock.tarn, stock.TABLE, "main")
            stock.collect()
            stock.send(7, 3, 16)
            stock.job.start(stock.job.last_checkpoint())
            stock.catch_up()
            stock.job.stop()
            stock.verify()
