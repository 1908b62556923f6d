"""Every statement with which an engine removes rows, snapshots or files, at its shortest retention.

Each runs through REST and Thrift: on main of a new catalog, and on a branch of the one that the
first release stored. After each, every commit of every ref must read the rows that it had.
ALL_PAIRINGS=1 adds the other branch of each catalog.
"""

import os
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest

from harness import CHECKOUT, minio
from harness.cli import Cli
from harness.history import History
from harness.lake import Lake
from harness.pyiceberg_engine import connect_as_documented, connect_over_thrift, id_rows
from harness.server import serve

FORMAT_1 = CHECKOUT / "tests" / "stores" / "testdata" / "format-1"
T = "sales.orders"
GC_IS_OFF = "GC is disabled"
FAR_FUTURE = "TIMESTAMP '2200-01-01 00:00:00'"
PAIRINGS = [("new", "main"), ("format-1", "dev")]
if os.environ.get("ALL_PAIRINGS"):
    PAIRINGS += [("new", "dev"), ("format-1", "main")]


def load_format_1(binary, directory, store):
    with zipfile.ZipFile(FORMAT_1 / "warehouse.zip") as objects:
        for name in objects.namelist():
            with store.files.open_output_stream(f"{store.bucket}/{name}") as target:
                target.write(objects.read(name))
    backup, data = FORMAT_1 / "catalog.zip", directory / "data"
    Cli(binary, "", directory)("backup", "load", str(backup), "--data-dir", str(data))


def fill(lake):
    """The same shape as the stored catalog: a tag, and two branches with files of their own."""
    main = connect_as_documented(lake.at("main"))
    main.create_namespace("sales")
    main.create_as(T, 1)
    lake.server.tarn("tag", "create", "v1")
    lake.server.tarn("branch", "create", "dev")
    main.append(f"{T}@dev", 2)
    main.append(T, 3)


@pytest.fixture(scope="module", params=PAIRINGS, ids="-".join)
def place(request, binary, tmp_path_factory):
    """A catalog with nothing of other tests in it, and the branch to work on."""
    origin, branch = request.param
    directory = tmp_path_factory.mktemp("destructive")
    with minio.start(tmp_path_factory.mktemp("destructive-store")) as store:
        if origin == "format-1":
            load_format_1(binary, directory, store)
        # The stored catalog grows older, and its history must not expire under the tests.
        flags = ["--warehouse", f"s3://{store.bucket}", "--gc-every", "off"]
        with serve(binary, directory, *flags, AWS_ENDPOINT_URL=store.endpoint) as server:
            lake = Lake(server, store, glue=None)
            if origin == "new":
                fill(lake)
            else:
                server.tarn("unprotect", "main")
                for restored in ("main", "dev"):  # the files of its Hive table were copied
                    server.tarn("sync", "--on", restored, "--discard")
            yield lake, branch


@dataclass
class Trial:
    lake: Lake
    branch: str
    history: History
    sql = None

    def ids(self):
        return connect_as_documented(self.lake.at(self.branch)).read(T)

    def did(self, ids=None):
        self.history.check()
        assert ids is None or self.ids() == ids

    def run(self, statement, ids=None):
        self.sql(statement)
        self.did(ids)

    def refuses(self, statement, message):
        before = self.ids()
        with pytest.raises(Exception, match=message):
            self.sql(statement)
        self.did(before)

    def undo_drop(self, ids):
        self.lake.server.tarn("revert", self.branch, "--on", self.branch)
        self.did(ids)

    def snapshot(self):
        table = connect_as_documented(self.lake.at(self.branch)).catalog.load_table(T)
        return table.current_snapshot().snapshot_id


@pytest.fixture
def trial(place):
    """The table asks for its engines' clean-up. Afterwards the branch is put back."""
    own_lake, branch = place
    tarn = own_lake.server.tarn
    start = tarn.head(branch)
    table = connect_as_documented(own_lake.at(branch)).catalog.load_table(T)
    clean_up = {"gc.enabled": "true", "write.metadata.delete-after-commit.enabled": "true"}
    table.transaction().set_properties(clean_up).commit_transaction()
    history = History(own_lake)
    yield Trial(own_lake, branch, history)
    history.check_all()
    tarn("reset", branch, "--to", start)


@pytest.fixture(params=["rest", "thrift"])
def door(request):
    return request.param


def test_spark(spark41, trial, door):
    if door == "rest":
        trial.sql = spark41.connect(trial.lake.at(trial.branch))
        namespace = "sales"
    else:
        trial.sql = spark41.iceberg_over_thrift(trial.lake.over_thrift())
        namespace = f"sales__{trial.branch}"
    t, run = f"{namespace}.orders", trial.run

    run(f"ALTER TABLE {t} SET TBLPROPERTIES ('gc.enabled' = 'true')")
    run(f"INSERT OVERWRITE {t} SELECT /*+ COALESCE(1) */ * FROM range(10, 14)", [10, 11, 12, 13])
    first = trial.snapshot()
    run(f"UPDATE {t} SET id = 14 WHERE id = 10", [11, 12, 13, 14])
    run(f"ALTER TABLE {t} SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')")
    run(f"DELETE FROM {t} WHERE id = 11", [12, 13, 14])
    everything = "options => map('rewrite-all', 'true')"
    run(f"CALL system.rewrite_position_delete_files('{t}', {everything})", [12, 13, 14])
    run(f"CALL system.rewrite_data_files('{t}', {everything})", [12, 13, 14])
    run(f"CALL system.rewrite_manifests('{t}')", [12, 13, 14])
    source = "(SELECT 12 AS id) s ON t.id = s.id"
    run(f"MERGE INTO {t} t USING {source} WHEN MATCHED THEN DELETE", [13, 14])
    run(f"CALL system.compute_table_stats('{t}')")
    run(f"ALTER TABLE {t} CREATE BRANCH audit")
    run(f"CALL system.rollback_to_snapshot('{t}', {first})", [10, 11, 12, 13])
    run(f"ALTER TABLE {t} DROP BRANCH audit")
    trial.refuses(f"CALL system.expire_snapshots('{t}', older_than => {FAR_FUTURE})", GC_IS_OFF)
    trial.refuses(f"CALL system.remove_orphan_files('{t}')", GC_IS_OFF)
    run(f"TRUNCATE TABLE {t}", [])
    replacement = "TBLPROPERTIES ('gc.enabled' = 'true') AS SELECT 15L AS id"
    run(f"REPLACE TABLE {t} USING iceberg {replacement}", [15])
    trial.refuses(f"DROP TABLE {t} PURGE", GC_IS_OFF)
    run(f"DROP TABLE {t}")
    trial.undo_drop([15])
    run(f"INSERT INTO {t} VALUES (16)", [15, 16])


def test_trino(each_trino, trial, door):
    is_476 = each_trino.release == 476
    procedures = ("expire_snapshots", "remove_orphan_files")
    if is_476:
        procedures = ("expire-snapshots", "remove-orphan-files")
    no_retention = {f"iceberg.{name}.min-retention": "0s" for name in procedures}
    if door == "rest":
        trial.sql = each_trino.connect(trial.lake.at(trial.branch), no_retention)
    else:
        target = trial.lake.over_thrift(trial.branch)
        trial.sql = each_trino.iceberg_over_thrift(target, no_retention)
    run, execute = trial.run, f"ALTER TABLE {T} EXECUTE"
    remove_orphans = f"{execute} remove_orphan_files(retention_threshold => '0s')"

    run(remove_orphans, trial.ids())
    values = "SELECT CAST(id AS bigint) AS id FROM (VALUES 10, 11, 12, 13) t(id)"
    run(f"CREATE OR REPLACE TABLE {T} AS {values}", [10, 11, 12, 13])
    first = trial.snapshot()
    run(f"UPDATE {T} SET id = 14 WHERE id = 10", [11, 12, 13, 14])
    run(f"DELETE FROM {T} WHERE id = 11", [12, 13, 14])
    run(
        f"MERGE INTO {T} t USING (VALUES 12) s(id) ON t.id = s.id WHEN MATCHED THEN DELETE",
        [13, 14],
    )
    run(f"{execute} optimize", [13, 14])
    run(f"ANALYZE {T}")
    run(f"{execute} drop_extended_stats")
    if is_476:
        run(f"{execute} optimize_manifests", [13, 14])
        run(f"TRUNCATE TABLE {T}", [])
    run(f"CALL system.rollback_to_snapshot('sales', 'orders', {first})", [10, 11, 12, 13])
    trial.refuses(f"{execute} expire_snapshots(retention_threshold => '0s')", GC_IS_OFF)

    # After a reset, the table is as it was when these files were written, and does not name them.
    before = trial.lake.server.tarn.head(trial.branch)
    run(f"INSERT INTO {T} VALUES 15", [10, 11, 12, 13, 15])
    trial.lake.server.tarn("reset", trial.branch, "--to", before)
    run(remove_orphans, [10, 11, 12, 13])

    run(f"DROP TABLE {T}")
    trial.undo_drop([10, 11, 12, 13])
    run(f"INSERT INTO {T} VALUES 16", [10, 11, 12, 13, 16])

    run("CREATE SCHEMA scratch")
    run("CREATE TABLE scratch.t AS SELECT 1 AS id")
    run("DROP SCHEMA scratch CASCADE")


def test_pyiceberg(trial, door):
    if door == "rest":
        client = connect_as_documented(trial.lake.at(trial.branch))
    else:
        client = connect_over_thrift(trial.lake.over_thrift(trial.branch))
    table = client.catalog.load_table(T)

    table.overwrite(id_rows(10, 11))
    trial.did([10, 11])
    first = trial.snapshot()
    table.delete("id = 10")
    trial.did([11])
    table.manage_snapshots().rollback_to_snapshot(first).commit()
    trial.did([10, 11])
    table.maintenance.expire_snapshots().older_than(datetime.now(UTC)).commit()
    trial.did([10, 11])
    assert [snapshot.snapshot_id for snapshot in table.refresh().snapshots()] == [first]

    client.drop(T)
    trial.did()
    trial.undo_drop([10, 11])
    if door == "rest":  # its Hive catalog has no purge
        client.catalog.purge_table(T)
        trial.did()


def test_duckdb(duckdb, trial):
    """It has no client for Thrift, and no statement for maintenance."""
    trial.sql = duckdb.connect(trial.lake.at(trial.branch), "sales")
    run = trial.run

    run(f"TRUNCATE {T}", [])
    run(f"INSERT INTO {T} VALUES (10), (11), (12)", [10, 11, 12])
    run(f"UPDATE {T} SET id = 13 WHERE id = 10", [11, 12, 13])
    run(f"DELETE FROM {T} WHERE id = 11", [12, 13])
    source = "(SELECT 12 AS id) s ON t.id = s.id"
    run(f"MERGE INTO {T} t USING {source} WHEN MATCHED THEN DELETE", [13])
    run(f"DROP TABLE {T}")
    trial.undo_drop([13])
