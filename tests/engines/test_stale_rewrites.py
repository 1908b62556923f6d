"""A rewrite that Spark planned before an undo, and commits after it, changes no row."""

from contextlib import suppress

import pytest

from harness import tripwire
from harness.documented import ThriftTarget
from harness.spark_engine import SparkCatalog
from harness.spark_process import SparkError

COMPACT = "CALL system.rewrite_data_files('{t}', options => map('rewrite-all', 'true'))"
FOLD = "CALL system.rewrite_position_delete_files('{t}', map('rewrite-all', 'true'))"
DELETE = "DELETE FROM {t} WHERE id = 2"
UPDATE = "UPDATE {t} SET id = 20 WHERE id = 2"


@pytest.fixture(scope="module")
def doors(spark41, server):
    """Spark on main through each API, with the tripwire in front of that."""
    with (
        tripwire.in_front_of(server.iceberg_uri) as rest,
        tripwire.in_front_of(server.thrift_uri) as thrift,
    ):
        yield {
            "rest": (SparkCatalog(spark41, rest.uri).sql, rest),
            "thrift": (spark41.iceberg_over_thrift(ThriftTarget(thrift.uri)), thrift),
        }


class Orders:
    """A table that has the ids 1 to 3 in one file, and deletes 1 by position."""

    def __init__(self, sql, wire, tarn, namespace, version):
        self.sql, self.wire, self.name = sql, wire, f"{namespace}.orders"
        sql(f"CREATE NAMESPACE {namespace}")
        self.run(
            "CREATE TABLE {t} USING iceberg PARTITIONED BY (day) TBLPROPERTIES ("
            f"'format-version' = '{version}', 'write.delete.mode' = 'merge-on-read', "
            "'write.update.isolation-level' = 'snapshot') "
            "AS SELECT id, DATE '2026-03-01' AS day FROM range(1, 4, 1, 1)"
        )
        self.whole = tarn.head("main")
        self.run("DELETE FROM {t} WHERE id = 1")
        self.deletion = tarn.head("main")

    def run(self, statement):
        return self.sql(statement.format(t=self.name))

    def race(self, statement, undo):
        """Run a statement, which may fail, with an undo between its work and its commit."""
        self.wire.action = undo
        with suppress(SparkError):
            self.run(statement)
        assert self.wire.action is None, "the statement never tried to commit"

    def ids(self):
        self.run("REFRESH TABLE {t}")
        return sorted(row[0] for row in self.run("SELECT id FROM {t}"))


@pytest.mark.parametrize(
    ("door", "version", "undo", "statement", "afterwards"),
    [
        ("rest", 2, "revert", COMPACT, [1, 2, 3]),
        ("thrift", 3, "restore", COMPACT, [1, 2, 3]),
        ("rest", 3, "revert", UPDATE, [1, 3, 20]),
        ("thrift", 2, "restore", DELETE, [1, 3]),
        ("rest", 3, "restore", DELETE, [1, 3]),
    ],
)
def test_restored_rows_stay(doors, tarn, unique, door, version, undo, statement, afterwards):
    orders = Orders(*doors[door], tarn, unique, version)
    arguments = [orders.deletion] if undo == "revert" else [orders.name, "--from", orders.whole]
    orders.race(statement, lambda: tarn(undo, *arguments, "--on", "main"))
    assert orders.ids() == [1, 2, 3]

    orders.run(statement)
    assert orders.ids() == afterwards


def test_restored_deletes_stay(doors, tarn, unique):
    orders = Orders(*doors["rest"], tarn, unique, 2)
    tarn("revert", orders.deletion, "--on", "main")
    assert orders.ids() == [1, 2, 3]
    fence = orders.run("SELECT snapshot_id FROM {t}.snapshots WHERE summary['tarn.action']='fence'")
    for (snapshot,) in fence:
        assert sorted(orders.run(f"SELECT id FROM {{t}} VERSION AS OF {snapshot}")) == [(2,), (3,)]

    restore = ["restore", orders.name, "--from", orders.deletion, "--on", "main"]
    orders.race(COMPACT, lambda: tarn(*restore))
    assert orders.ids() == [2, 3]


@pytest.mark.parametrize("door", ["rest", "thrift"])
def test_deletes_that_no_longer_dangle_stay(doors, tarn, unique, door):
    orders = Orders(*doors[door], tarn, unique, 2)
    orders.run(COMPACT)
    compaction = tarn.head("main")
    orders.race(FOLD, lambda: tarn("revert", compaction, "--on", "main"))
    assert orders.ids() == [2, 3]

    orders.run(FOLD)
    assert orders.ids() == [2, 3]


def test_a_rewrite_of_manifests_keeps_the_undo(doors, tarn, unique):
    orders = Orders(*doors["rest"], tarn, unique, 2)
    orders.run("INSERT INTO {t} VALUES (4, DATE '2026-03-01')")
    restore = ["restore", orders.name, "--from", orders.whole, "--on", "main"]
    orders.race("CALL system.rewrite_manifests('{t}')", lambda: tarn(*restore))
    assert orders.ids() == [1, 2, 3]
