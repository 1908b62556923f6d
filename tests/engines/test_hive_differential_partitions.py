"""The same Thrift calls on a real Hive Metastore and on Tarn: partitions."""

import pytest
from hive_metastore import ttypes as t

from harness.hive_objects import (
    BAD_OBJECT,
    BAD_OPERATION,
    EXISTS,
    META,
    MISSING,
    UNDECLARED,
    changed,
    columns,
    external,
    partition,
    storage,
    table,
)
from harness.hive_pair import OK, WAREHOUSE, Each

NULL = "__HIVE_DEFAULT_PARTITION__"
CONTEXT = t.EnvironmentContext({})


@pytest.fixture
def db(both, unique):
    """A database whose table `orders` has five partitions."""
    both.create_table(table(unique, "orders", "day int, region string"))
    rows = [("1", "eu"), ("1", "us"), ("2", "EU"), ("2", "a/b=c %ü"), ("10", "eu")]
    both.add_partitions([partition(unique, "orders", *row) for row in rows])
    return unique


def test_adding(both, db):
    def new(*values, **fields):
        return partition(db, "orders", *values, **fields)

    both.add_partition(new("3", "eu", parameters={"numRows": "7"}, lastAccessTime=4))
    both.add_partitions(
        [partition(db.upper(), "ORDERS", "3", "us", sd=storage("ID int", inputFormat="Other"))]
    )
    both.add_partition_with_environment_context(new("3", NULL), CONTEXT)
    both.add_partition(new("4", "eu", sd=storage(location=f"{WAREHOUSE}/{db}-outside")))
    roots = vars(both.get_table(db, "orders")).values()
    both.add_partition(
        Each(*(new("4", "us", sd=storage(location=f"{r.sd.location}/custom")) for r in roots))
    )
    both.add_partition(new("03", "eu"))
    both.add_partition(new("many", "eu"))
    both.append_partition(db, "orders", ["5", "eu"])
    both.append_partition_with_environment_context(db, "orders", ["5", "us"], CONTEXT)
    both.append_partition_by_name(db, "orders", "day=6/region=x%2Fy")
    both.append_partition_by_name_with_environment_context(db, "orders", "day=6/region=z", CONTEXT)
    both.add_partitions([])
    both.add_partitions_req(
        t.AddPartitionsRequest(db, "orders", [new("1", "eu"), new("7", "eu")], True)
    )
    both.add_partitions_req(t.AddPartitionsRequest(db, "orders", [new("7", "us")], False, False))
    both.seen(lambda r: r.get("partitions", [])).add_partitions_req(
        t.AddPartitionsRequest(db, "orders", [], False)
    )
    both.get_partitions(db, "orders", -1)


def test_additions_that_are_refused(both, db):
    old, new = partition(db, "orders", "1", "eu"), partition(db, "orders", "9", "eu")
    both.create_table(table(db, "plain"))
    both.fails(EXISTS).add_partition(old)
    both.fails(EXISTS).add_partitions([new, old])
    both.fails(EXISTS).add_partitions_req(t.AddPartitionsRequest(db, "orders", [new, old], False))
    both.fails(EXISTS).append_partition(db, "orders", ["1", "eu"])
    both.fails(BAD_OBJECT).add_partition(partition(db, "none", "1"))
    both.fails(BAD_OBJECT).add_partition(partition("none", "orders", "1"))
    both.fails(BAD_OBJECT).append_partition(db, "none", ["1"])
    both.fails(BAD_OBJECT).append_partition_by_name(db, "none", "day=1")
    both.fails(BAD_OBJECT).append_partition_by_name(db, "orders", "day=9")
    sooner = both.differs("Exception types", META, BAD_OBJECT)
    sooner.add_partitions([new, new])
    sooner.add_partitions([new, partition(db, "plain", "1")])
    sooner.add_partition(partition(db, "orders", "9"))
    sooner.add_partition(partition(db, "orders", "9", "eu", "x"))
    sooner.add_partition(partition(db, "plain", "9"))
    both.get_partition_names(db, "orders", -1)
    both.differs("Partition names", OK, BAD_OBJECT).add_partition(partition(db, "orders", "9", ""))


def test_reading(both, db):
    both.get_partition(db.upper(), "ORDERS", ["2", "a/b=c %ü"])
    both.get_partition_with_auth(db, "orders", ["2", "EU"], "ann", ["staff"])
    for name in both.get_partition_names(db, "orders", -1).hive:
        both.get_partition_by_name(db, "orders", name)
    both.differs("Partition names", MISSING, OK).get_partition_by_name(
        db, "orders", "DAY=1/Region=eu"
    )
    both.differs("Partition names", OK, MISSING).get_partition_by_name(
        db, "orders", "region=eu/day=1"
    )
    both.get_partitions(db, "orders", -1)
    both.get_partitions_with_auth(db, "orders", -1, "ann", [])
    both.get_partitions_by_names(
        db,
        "orders",
        [
            "day=2/region=EU",
            "day=1/region=eu",
            "day=1/region=eu",
            "day=3/region=eu",
            "day=1",
            "junk",
        ],
    )
    both.get_partitions_by_names(db, "orders", [])
    for spec in (
        ["2"],
        ["1", ""],
        ["", "eu"],
        ["2", "EU"],
        ["", ""],
        ["3"],
        ["01"],
        ["", "a/b=c %ü"],
        ["", "e"],
        ["", ".*"],
    ):
        both.seen(sorted).get_partition_names_ps(db, "orders", spec, -1)
        both.get_partitions_ps(db, "orders", spec, -1)
    both.get_partitions_ps_with_auth(db, "orders", ["2"], -1, "ann", [])
    both.differs("Partial specs", 3, 2, len).get_partition_names_ps(db, "orders", ["1"], -1)
    both.differs("Partial specs", 2, 0, len).get_partition_names_ps(db, "orders", ["", "e."], -1)
    both.differs("Partial specs", META, 5, len).get_partition_names_ps(db, "orders", [], -1)


def test_limits(both, db):
    for limit in (0, 2, 5, 100):
        both.get_partitions(db, "orders", limit)
        both.seen(len).get_partitions_ps(db, "orders", ["", "eu"], limit)
        both.seen(len).get_partition_names_ps(db, "orders", ["", "eu"], limit)
        both.seen(len).get_partitions_by_filter(db, "orders", "day < 3", limit)
    both.get_partition_names(db, "orders", 2)
    both.differs("Limits", 5, 0, len).get_partition_names(db, "orders", 0)
    third = both.differs("Limits", "day=10/region=eu", "day=2/region=EU", lambda names: names[2])
    third.get_partition_names(db, "orders", 3)


def test_reading_what_is_not_there(both, db):
    both.create_table(table(db, "plain"))
    missing = both.fails(MISSING)
    missing.get_partition(db, "orders", ["1", "EU"])
    missing.get_partition(db, "orders", ["01", "eu"])
    missing.get_partition_with_auth(db, "orders", ["9", "eu"], "ann", [])
    missing.get_partition_by_name(db, "orders", "day=9/region=eu")
    missing.get_partition_by_name(db, "orders", "day=1")
    both.fails(META).get_partition(db, "orders", ["1"])
    both.fails(META).get_partition(db, "plain", ["1"])
    both.fails(META).get_partitions_ps(db, "orders", ["1", "eu", "x"], -1)
    both.fails(META).get_partition_names_ps(db, "orders", ["1", "eu", "x"], -1)
    both.get_partitions(db, "plain", -1)
    both.get_partition_names(db, "plain", -1)
    for where in ((db, "none"), ("none", "orders")):
        missing.get_partition(*where, ["1"])
        missing.get_partition_by_name(*where, "day=1")
        missing.get_partitions(*where, -1)
        missing.get_partitions_ps(*where, ["1"], -1)
        missing.get_partitions_ps_with_auth(*where, ["1"], -1, "ann", [])
        missing.get_partitions_by_names(*where, ["day=1"])
        missing.get_partitions_by_filter(*where, "day = 1", -1)
        missing.get_num_partitions_by_filter(*where, "day = 1")
        missing.get_partition_names_ps(*where, ["1"], -1)
        both.differs("Hive's slips", UNDECLARED, MISSING).get_partition_names(*where, -1)


def test_altering(both, db):
    def fetch(*values, **fields):
        return changed(both.get_partition(db, "orders", list(values)), **fields)

    both.alter_partition(db, "ORDERS", fetch("1", "eu", parameters={"a": "1"}, lastAccessTime=8))
    both.alter_partition_with_environment_context(
        db, "orders", fetch("1", "us", cols=columns("Other int")), CONTEXT
    )
    both.alter_partitions(
        db,
        "orders",
        [
            fetch("2", "EU", parameters={"b": "2"}),
            fetch("10", "eu", sd=storage(location=f"{WAREHOUSE}/{db}-moved")),
        ],
    )
    both.alter_partitions_with_environment_context(
        db, "orders", [fetch("2", "EU", parameters={"transient_lastDdlTime": "0"})], CONTEXT
    )
    both.alter_partitions(db, "orders", [])
    refused = both.fails(BAD_OPERATION)
    refused.alter_partition(db, "orders", partition(db, "orders", "9", "eu"))
    refused.alter_partition(db, "none", partition(db, "none", "1"))
    refused.alter_partitions(
        db,
        "orders",
        [fetch("1", "eu", parameters={"lost": "1"}), partition(db, "orders", "9", "eu")],
    )
    both.differs("Exception types", META, BAD_OPERATION).alter_partition(
        db, "orders", partition(db, "orders", "1")
    )
    both.get_partitions(db, "orders", -1)


def test_renaming(both, db):
    def rename(calls, name, old, new):
        calls.rename_partition(
            db, name, old, changed(both.get_partition(db, name, old), values=new)
        )

    rename(both, "orders", ["1", "eu"], ["3", "a:b"])
    rename(both.fails(BAD_OPERATION), "orders", ["1", "us"], ["2", "EU"])
    rename(both.fails(BAD_OPERATION), "orders", ["1", "us"], ["1", "us"])
    both.fails(BAD_OPERATION).rename_partition(
        db, "orders", ["9", "eu"], partition(db, "orders", "8", "eu")
    )
    both.fails(BAD_OPERATION).rename_partition(db, "none", ["9"], partition(db, "none", "8"))
    both.get_partitions(db, "orders", -1)

    both.create_table(external(db, "outside", f"{WAREHOUSE}/{db}-outside", "day int"))
    both.add_partition(partition(db, "outside", "1"))
    rename(both, "outside", ["1"], ["2"])
    both.get_partitions(db, "outside", -1)


def test_dropping(both, db):
    def by_names(*names, of="orders", **fields):
        return t.DropPartitionsRequest(db, of, t.RequestPartsSpec(list(names)), True, **fields)

    missing = both.fails(MISSING)
    both.add_partitions([partition(db, "orders", "5", region) for region in "abc"])
    both.drop_partition(db.upper(), "ORDERS", ["1", "eu"], True)
    both.drop_partition_with_environment_context(db, "orders", ["1", "us"], False, CONTEXT)
    both.drop_partition_by_name(db, "orders", "day=2/region=a%2Fb%3Dc %25ü", True)
    both.drop_partition_by_name_with_environment_context(
        db, "orders", "day=10/region=eu", True, CONTEXT
    )
    missing.drop_partition(db, "orders", ["1", "eu"], True)
    missing.drop_partition(db, "none", ["1"], True)
    missing.drop_partition_by_name(db, "orders", "day=1/region=eu", True)
    missing.drop_partition_by_name(db, "orders", "day=5", True)
    both.fails(META).drop_partition(db, "orders", ["5"], True)
    both.fails(META).drop_partition(db, "orders", [], True)
    missing.drop_partitions_req(by_names("day=5/region=a", "day=9/region=a", ifExists=False))
    missing.drop_partitions_req(by_names("day=5/region=a", "junk", ifExists=False))
    missing.drop_partitions_req(by_names("day=5", of="none"))
    both.drop_partitions_req(by_names("day=5/region=a", "day=9/region=a"))
    both.drop_partitions_req(by_names("day=5/region=b", needResult=False))
    both.drop_partitions_req(by_names())
    both.drop_partitions_req(by_names(ifExists=False))
    expression = t.RequestPartsSpec(exprs=[])
    refusal = both.differs("Serialized expressions", OK, META).drop_partitions_req(
        t.DropPartitionsRequest(db, "orders", expression)
    )
    assert "drop them by name" in refusal.tarn.message
    both.get_partition_names(db, "orders", -1)
