"""The same Thrift calls on a real Hive Metastore and on Tarn: column statistics."""

import pytest
from hive_metastore import ttypes as t

from harness.hive_objects import (
    BAD_OBJECT,
    META,
    MISSING,
    UNDECLARED,
    changed,
    columns,
    partition,
    storage,
    table,
)

TYPES = "n bigint, x double, s string, b boolean, raw binary, price decimal(9,2), day date"
NAMES = [column.name for column in columns(TYPES)]


def described(k):
    """Statistics for every column, which grow with k."""
    data = [
        {"longStats": t.LongColumnStatsData(-k, 10 * k, k, 5 * k)},
        {"doubleStats": t.DoubleColumnStatsData(-0.5 * k, 1.5 * k, k, 5 * k)},
        {"stringStats": t.StringColumnStatsData(9 * k, 2.5 * k, k, 5 * k)},
        {"booleanStats": t.BooleanColumnStatsData(k, 2 * k, 3 * k)},
        {"binaryStats": t.BinaryColumnStatsData(9 * k, 2.5 * k, k)},
        {
            "decimalStats": t.DecimalColumnStatsData(
                t.Decimal(2, bytes([256 - k])), t.Decimal(2, bytes([k, 1])), k, 5 * k
            )
        },
        {"dateStats": t.DateColumnStatsData(t.Date(100 - k), t.Date(100 + k), k, 5 * k)},
    ]
    return [
        t.ColumnStatisticsObj(c.name, c.type, t.ColumnStatisticsData(**d))
        for c, d in zip(columns(TYPES), data, strict=True)
    ]


def of(db, name, objects, part=None):
    return t.ColumnStatistics(t.ColumnStatisticsDesc(part is None, db, name, part), objects)


def by_column(objects):
    return {column["colName"]: column for column in objects}


def of_table(both, db, name="t", names=NAMES):
    both.seen(lambda r: by_column(r["tableStats"])).get_table_statistics_req(
        t.TableStatsRequest(db, name, names)
    )


def of_partitions(both, db, parts=("p=1", "p=2", "p=3", "p=9")):
    both.seen(
        lambda r: {p: by_column(c) for p, c in r["partStats"].items()}
    ).get_partitions_statistics_req(t.PartitionsStatsRequest(db, "t", NAMES, list(parts)))


def test_of_a_table(both, unique):
    db = unique
    both.create_table(table(db, "t", sd=storage(TYPES)))
    of_table(both, db)
    both.differs("Hive's slips", UNDECLARED, MISSING).get_table_column_statistics(db, "t", "n")
    both.update_table_column_statistics(of(db.upper(), "T", described(1)))
    of_table(both, db)
    both.differs(
        "Accuracy marks", True, False, lambda r: "COLUMN_STATS_ACCURATE" in r["parameters"]
    ).get_table(db, "t")
    both.update_table_column_statistics(of(db, "t", described(2)[:2]))
    both.set_aggr_stats_for(t.SetPartitionsStatsRequest([of(db, "t", described(3)[2:3])]))
    both.delete_table_column_statistics(db, "t", "x", "hive")
    unbounded = t.ColumnStatisticsData(doubleStats=t.DoubleColumnStatsData(numNulls=4, numDVs=0))
    both.update_table_column_statistics(
        of(db, "t", [t.ColumnStatisticsObj("X", "double", unbounded)])
    )
    of_table(both, db)
    of_table(both, db, "T", ["N", "none"])
    of_table(both, db, "t", [])
    both.get_table_column_statistics(db, "t", "N")

    both.delete_table_column_statistics(db, "t", "N", "hive")
    both.fails(MISSING).delete_table_column_statistics(db, "t", "n", "hive")
    both.alter_table(
        db,
        "t",
        changed(
            both.get_table(db, "t"),
            cols=columns(TYPES.replace("x double", "x string").removesuffix(", day date")),
        ),
    )
    of_table(both, db)
    both.alter_table(db, "t", changed(both.get_table(db, "t"), tableName="u"))
    of_table(both, db, "u")
    both.delete_table_column_statistics(db, "u", None, "hive")
    of_table(both, db, "u")


@pytest.fixture
def db(both, unique):
    """A database whose table `t` has three partitions, two of them with statistics."""
    both.create_table(table(unique, "t", "p int", sd=storage(TYPES)))
    both.add_partitions([partition(unique, "t", p, sd=storage(TYPES)) for p in "123"])
    both.update_partition_column_statistics(of(unique, "t", described(1), "p=1"))
    both.set_aggr_stats_for(t.SetPartitionsStatsRequest([of(unique, "t", described(2), "p=2")]))
    return unique


def test_of_partitions(both, db):
    of_partitions(both, db)
    of_partitions(both, db, [])
    of_table(both, db)
    both.get_partition(db, "t", ["1"])
    both.get_partition_column_statistics(db, "T", "P=1", "S")
    both.differs("Hive's slips", UNDECLARED, MISSING).get_partition_column_statistics(
        db, "t", "p=3", "s"
    )
    both.delete_partition_column_statistics(db, "t", "p=1", "s", "hive")
    both.fails(MISSING).delete_partition_column_statistics(db, "t", "p=1", "s", "hive")
    both.alter_partition(
        db, "t", changed(both.get_partition(db, "t", ["2"]), parameters={"a": "b"})
    )
    of_partitions(both, db)
    both.drop_partition(db, "t", ["2"], True)
    both.add_partition(partition(db, "t", "2", sd=storage(TYPES)))
    of_partitions(both, db)
    both.rename_partition(db, "t", ["1"], changed(both.get_partition(db, "t", ["1"]), values=["9"]))
    of_partitions(both, db)


def test_aggregates(both, db):
    aggregated = both.seen(lambda r: by_column(r["colStats"]) | {"found": r["partsFound"]})
    for parts in (["p=1"], ["p=1", "p=2"], ["p=3"], []):
        aggregated.get_aggr_stats_for(t.PartitionsStatsRequest(db, "t", NAMES[:5], parts))
    nulls = both.differs(
        "Aggregates", 12, 9, lambda r: r["colStats"][0]["statsData"]["booleanStats"]["numNulls"]
    )
    nulls.get_aggr_stats_for(t.PartitionsStatsRequest(db, "t", ["b"], ["p=1", "p=2", "p=3"]))
    highest = both.differs(
        "Aggregates",
        {"scale": 0, "unscaled": b"\x05"},
        {"scale": 2, "unscaled": b"\x02\x01"},
        lambda r: r["colStats"][0]["statsData"]["decimalStats"]["highValue"],
    )
    highest.get_aggr_stats_for(t.PartitionsStatsRequest(db, "t", ["price"], ["p=1", "p=2"]))
    both.set_aggr_stats_for(
        t.SetPartitionsStatsRequest([of(db, "t", described(3)[:5], "p=1")], True)
    )
    of_partitions(both, db)


def test_of_what_is_not_there(both, db):
    one = described(1)[:1]
    stray = [t.ColumnStatisticsObj("none", "bigint", one[0].statsData)]
    missing = both.fails(MISSING)
    missing.update_table_column_statistics(of(db, "none", one))
    both.differs("Exception types", BAD_OBJECT, MISSING).update_partition_column_statistics(
        of(db, "none", one, "p=1")
    )
    missing.update_partition_column_statistics(of(db, "t", one, "p=9"))
    both.differs("Exception types", META, BAD_OBJECT).update_table_column_statistics(
        of(db, "t", stray)
    )
    both.differs("Exception types", UNDECLARED, BAD_OBJECT).update_partition_column_statistics(
        of(db, "t", stray, "p=1")
    )
    missing.get_table_column_statistics(db, "none", "n")
    missing.get_table_statistics_req(t.TableStatsRequest(db, "none", ["n"]))
    missing.get_partitions_statistics_req(t.PartitionsStatsRequest(db, "none", ["n"], ["p=1"]))
    missing.get_aggr_stats_for(t.PartitionsStatsRequest(db, "none", ["n"], ["p=1"]))
    missing.delete_table_column_statistics(db, "none", "n", "hive")
    missing.delete_partition_column_statistics(db, "t", "p=9", "n", "hive")
