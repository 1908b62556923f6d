"""Tarn compacts what engines have written, also while they are changing it."""

import json
from dataclasses import replace

import pytest
from pyarrow.fs import FileSelector

from harness import tripwire
from harness.documented import properties
from harness.pyiceberg_engine import connect_as_documented
from harness.spark_process import CATALOG
from test_row_merge import (
    COPY,
    DELETES,
    EVERYONE,
    PARTITIONS,
    TYPES,
    Table,
    agree,
    find_by_every_cell,
    stored,
    typed_rows,
)


@pytest.fixture
def t(lake, spark41, trino476, duckdb, unique):
    return Table(lake, spark41, trino476, duckdb, unique)


def compact(t):
    return json.loads(t.tarn("table", "compact", t.name, "--on", t.prod, "--json"))


@pytest.mark.parametrize("version", [2, 3])
def test_every_engine_reads_the_same_rows_afterwards(t, version):
    rows = typed_rows()
    filters = [f"'write.parquet.bloom-filter-enabled.column.{name}' = 'true'" for name in TYPES]
    columns = ", ".join(f"{name} {kind}" for name, kind in TYPES.items())
    t.create(columns, PARTITIONS, version, DELETES, ", " + ", ".join(filters))
    t.spark(f"ALTER TABLE {t.name} WRITE LOCALLY ORDERED BY id DESC")
    for some in rows[::2], [*rows[1::2], rows[0] | {"id": 6}]:
        cells = (", ".join(stored(name, row[name]) for name in TYPES) for row in some)
        t.spark(f"INSERT INTO {t.name} " + " UNION ALL ".join(f"SELECT {c}" for c in cells))
    t.spark(f"DELETE FROM {t.name} WHERE id = 6")
    t.spark(f"UPDATE {t.name} SET label = label WHERE id = 2")
    lineage = ["id", "_row_id", "_last_updated_sequence_number"] if version == 3 else ["id"]
    before = t.select("Spark", lineage)

    done = compact(t)
    assert (done["added"]["data_files"], done["added"]["delete_files"]) == (2, 0)
    assert t.spark(f"SELECT count(*) FROM {t.name}.files") == [(2,)]
    readers = EVERYONE if version == 2 else ("Spark", "PyIceberg", "DuckDB")
    t.is_read_as(rows, list(TYPES), [reader for reader in readers if reader != "PyIceberg"])
    agree(readers, lambda reader: find_by_every_cell(t, reader, rows), [[1], [2], [3], [4], [5]])
    assert t.select("Spark", lineage) == before
    assert t.spark(f"SELECT _pos, id FROM {t.name} WHERE id < 4") == [(0, 3), (1, 2), (2, 1)]


@pytest.fixture(scope="module")
def wires(lake):
    with (
        tripwire.in_front_of(lake.server.iceberg_uri) as rest,
        tripwire.in_front_of(lake.server.thrift_uri) as thrift,
    ):
        yield {"rest": rest, "thrift": thrift}


def fill(t, version=2, mode=DELETES):
    """Write the ids 1 to 6 in three files, and delete the first."""
    t.create("id BIGINT, amount BIGINT, day INT", "day", version, mode)
    for first in 1, 3, 5:
        t.spark(f"INSERT INTO {t.name} SELECT id, 0, 1 FROM range({first}, {first + 2}, 1, 1)")
    t.spark(f"DELETE FROM {t.name} WHERE id = 1")


def change(t, wire, sql, action):
    """Update the ids 2 and 3, and act once the engine has written its files for that."""
    folder = json.loads(t.tarn("table", "show", t.name, "--at", t.prod, "--json"))["location"]

    def count_files():
        listed = t.lake.store.files.get_file_info(FileSelector(folder[len("s3://") :], False, True))
        return sum(file.path.endswith((".parquet", ".puffin")) for file in listed)

    before = count_files()
    wire.action, wire.is_tripped_by = action, lambda _: count_files() > before
    sql(f"UPDATE {t.name} SET amount = amount + 1 WHERE id IN (2, 3)")
    assert wire.action is None, "the statement never asked again"


UPDATED = [(2, 1), (3, 1), (4, 0), (5, 0), (6, 0)]


def actions(t):
    query = f"SELECT summary['tarn.action'] FROM {t.name}.snapshots ORDER BY committed_at"
    return [action for action in t.spark.column(query) if action]


@pytest.mark.parametrize(("door", "release"), [("rest", "trino476"), ("thrift", "trino")])
def test_trino_updates_files_that_are_compacted_meanwhile(t, wires, request, door, release):
    fill(t)
    trino, wire = request.getfixturevalue(release), wires[door]
    if door == "rest":
        sql = trino.connect(replace(t.lake.at(t.prod), iceberg_uri=wire.uri))
    else:
        sql = trino.iceberg_over_thrift(replace(t.lake.over_thrift(t.prod), uri=wire.uri))
    change(t, wire, sql, lambda: compact(t))

    assert actions(t) == ["compact", "uncompact"]
    agree(EVERYONE, lambda reader: t.select(reader, ["id", "amount"]), UPDATED)


@pytest.mark.parametrize(
    ("door", "version", "mode"), [("rest", 2, COPY), ("rest", 3, DELETES), ("thrift", 2, COPY)]
)
def test_a_compaction_gives_way_to_spark(t, wires, spark41, door, version, mode):
    fill(t, version, mode)
    wire = wires[door]
    more = {
        f"{CATALOG}.cache-enabled": "true",
        f"{CATALOG}.rest-metrics-reporting-enabled": "false",
    }
    if door == "rest":
        settings = properties(replace(t.lake.at(t.prod), iceberg_uri=wire.uri).settings("Spark"))
        caching = spark41.catalog(settings | more)
    else:
        sql = spark41.iceberg_over_thrift(replace(t.lake.over_thrift(), uri=wire.uri), more)

        def caching(statement):
            sql(statement.replace(t.name, t.name.replace(".", f"__{t.prod}.")))

    refusals = []

    def try_to_compact():
        with pytest.raises(AssertionError) as refusal:
            compact(t)
        refusals.append(str(refusal.value))

    change(t, wire, caching, try_to_compact)
    assert "a Spark statement" in refusals[0]

    # The session's cache hides this compaction from its next statement.
    assert compact(t)["commits"]
    caching(f"DELETE FROM {t.name} WHERE id = 3")
    assert actions(t) == ["compact", "uncompact"]
    assert t.select("Spark", ["id", "amount"]) == [UPDATED[0], *UPDATED[2:]]
    assert compact(t)["commits"]


def test_pyiceberg_commits_on_the_table_that_it_loaded(t):
    fill(t, mode=COPY)
    table = connect_as_documented(t.lake.at(t.prod)).catalog.load_table(t.name)
    with table.transaction() as transaction:
        transaction.set_properties({"commit.retry.num-retries": "0"})
    rows = table.scan("id = 2").to_arrow()

    compact(t)
    table.append(rows)
    assert actions(t) == ["compact"]
    compact(t)
    table.overwrite(rows, "id = 2 or id = 5")

    assert actions(t) == ["compact", "compact", "uncompact"]
    agree(EVERYONE, lambda reader: t.select(reader, ["id"]), [(2,), (3,), (4,), (6,)])
