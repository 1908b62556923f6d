"""The same calls on a real Hive Metastore and on Tarn: databases, functions, locks and more."""

import re
from operator import itemgetter
from pathlib import Path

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
    function,
    table,
    view,
)
from harness.hive_pair import OK, WAREHOUSE, Each


def test_the_manual_lists_the_differences_that_are_asserted():
    here = Path(__file__).parent
    sources = "".join(path.read_text() for path in here.glob("test_hive_differential*.py"))
    asserted = set(re.findall(r'\.differs\(\s*"([^"]+)"', sources))
    rows = (here / "../../docs/hive-calls.md").read_text().split("| Name | Hive | Tarn |")[1]
    assert set(re.findall(r"^\| (.+?) \|", rows, re.MULTILINE)) == asserted


def test_databases(both, unique):
    name = f"{unique}_sales"
    full = t.Database(
        name.upper(), "Für alle", None, {"team": "bi"}, None, "ops", t.PrincipalType.ROLE
    )
    both.create_database(full)
    both.get_database(name)
    both.get_database(name.upper())
    both.get_database(unique)
    both.fails(EXISTS).create_database(t.Database(name))
    both.fails(EXISTS).create_database(t.Database("default"))
    both.fails(BAD_OBJECT).create_database(t.Database(""))
    both.fails(MISSING).get_database(f"{unique}_none")
    both.fails(MISSING).get_database("")

    both.alter_database(
        name.upper(), changed(both.get_database(name), parameters={"a": ""}, ownerName="bob")
    )
    both.get_database(name)
    both.differs("Hive's slips", OK, MISSING).alter_database(
        f"{unique}_none", t.Database(f"{unique}_none")
    )
    both.alter_database(
        name,
        t.Database(
            name, "Für alle", parameters={}, ownerName="ann", ownerType=t.PrincipalType.USER
        ),
    )
    both.get_database(name)

    both.create_database(
        t.Database(f"{unique}_placed", None, f"{WAREHOUSE}/{unique}-elsewhere", {})
    )
    both.create_table(table(f"{unique}_placed", "orders"))
    both.get_database(f"{unique}_placed")
    both.get_table(f"{unique}_placed", "orders")
    default = both.differs(
        "Locations", WAREHOUSE, f"{WAREHOUSE}/default.db", lambda r: r["locationUri"]
    )
    default.get_database("default")


def test_database_patterns(both, unique):
    for suffix in ("_a", "_ab", "_b1"):
        both.create_database(t.Database(unique + suffix))
    for pattern in (
        "{}*",
        "{}_A*",
        "{}_a|{}_b1",
        "{}_a.",
        "{}.*",
        "{}",
        "{}_x*",
        " {}_a ",
        "{}%",
        "{}_a|",
    ):
        both.get_databases(pattern.replace("{}", unique))
    ours = both.seen(lambda names: [n for n in names if n.startswith(unique) or n == "default"])
    ours.get_all_databases()
    ours.get_databases("*")
    both.differs("Name patterns", False, True, bool).get_databases("")
    both.differs("Name patterns", 0, 2, len).get_databases(f"{unique}_[ab].")
    both.differs("Name patterns", OK, META).get_databases("(")


def test_dropping_databases(both, unique):
    both.differs("Exception types", META, BAD_OPERATION).drop_database("default", True, True)
    both.differs("Hive's slips", META, MISSING).drop_database(f"{unique}_none", True, False)
    both.create_function(function(unique, "f"))
    both.fails(BAD_OPERATION).drop_database(unique, True, False)
    both.create_table(table(unique, "orders", "day int"))
    both.create_table(view(unique, "recent"))
    both.append_partition(unique, "orders", ["1"])
    both.fails(BAD_OPERATION).drop_database(unique, True, False)
    both.drop_database(unique.upper(), True, True)
    both.fails(MISSING).get_database(unique)
    both.create_database(t.Database(unique))
    both.get_all_tables(unique)
    both.get_functions(unique, "*")
    both.drop_database(unique, False, False)


def test_functions(both, unique):
    db = unique
    for name in ("upper", "lower", "trim"):
        both.create_function(function(db.upper(), name))
    both.create_table(table(db, "upper"))
    both.get_function(db, "UPPER")
    for pattern in ("*", "*ER", "trim|lower", "x*", None):
        both.seen(sorted).get_functions(db, pattern)
    both.get_functions("none", "*")
    both.seen(
        lambda r: sorted((f for f in r["functions"] if f["dbName"] == db), key=str)
    ).get_all_functions()
    both.fails(EXISTS).create_function(function(db, "upper"))
    both.fails(MISSING).create_function(function("none", "f"))
    both.fails(BAD_OBJECT).create_function(function(db, "classless", None))
    both.fails(MISSING).get_function(db, "none")
    both.fails(MISSING).get_function("none", "f")

    both.alter_function(db, "upper", function(db, "upper", "org.example.Other"))
    both.get_function(db, "upper")
    both.alter_function(db, "upper", function(db, "shout"))
    both.get_function(db, "shout")
    both.differs("Exception types", META, BAD_OPERATION).alter_function(
        db, "none", function(db, "none")
    )
    both.differs("Exception types", META, BAD_OPERATION).alter_function(
        db, "shout", function(db, "lower")
    )
    both.differs("Exception types", UNDECLARED, BAD_OPERATION).alter_function(
        db, "shout", function("none", "shout")
    )
    both.drop_function(db, "SHOUT")
    both.fails(MISSING).drop_function(db, "shout")
    both.fails(MISSING).drop_function("none", "f")
    both.seen(sorted).get_functions(db, "*")
    both.create_function(function(db, "Mixed"))
    both.differs("Hive's slips", MISSING, OK).get_function(db, "Mixed")


READ, WRITE, EXCLUSIVE = t.LockType.SHARED_READ, t.LockType.SHARED_WRITE, t.LockType.EXCLUSIVE


def request(mode, *path):
    component = t.LockComponent(mode, len(path), *path, operationType=t.DataOperationType.NO_TXN)
    return t.LockRequest([component], None, "ann", "here", "job")


def lock(both, mode, *path):
    return both.seen(itemgetter("state")).lock(request(mode, *path))


def by_id(kind, held):
    return Each(kind(held.hive.lockid), kind(held.tarn.lockid))


@pytest.mark.parametrize("first", [READ, WRITE, EXCLUSIVE])
def test_which_locks_go_together(both, unique, first):
    paths = [(unique,), (unique, "a"), (unique, "ab"), (unique, "a", "p=1"), (unique, "a", "p=12")]
    for held_path in paths[0], paths[1], paths[3]:
        held = lock(both, first, *held_path)
        for path in paths:
            for second in READ, WRITE, EXCLUSIVE:
                both.unlock(by_id(t.UnlockRequest, lock(both, second, *path)))
        both.unlock(by_id(t.UnlockRequest, held))


def test_locks_queue(both, unique):
    state = both.seen(lambda r: r["state"])
    locks = [lock(both, mode, unique, "orders") for mode in (EXCLUSIVE, WRITE, WRITE)]
    fields = itemgetter(
        "dbname", "tablename", "state", "type", "user", "hostname", "agentInfo", "lastheartbeat"
    )
    both.seen(lambda r: sorted(map(fields, r["locks"]))).show_locks(
        t.ShowLocksRequest(unique, "orders")
    )
    timed = both.differs("Locks", True, False, lambda r: "acquiredat" in r["locks"][0])
    timed.show_locks(t.ShowLocksRequest(unique))
    both.show_locks(t.ShowLocksRequest(unique, "other"))
    while locks:
        for held in locks:
            both.heartbeat(by_id(t.HeartbeatRequest, held))
            state.check_lock(by_id(t.CheckLockRequest, held))
        gone = locks.pop(0)
        both.unlock(by_id(t.UnlockRequest, gone))
    both.fails("NoSuchLockException").check_lock(by_id(t.CheckLockRequest, gone))
    both.fails("NoSuchLockException").heartbeat(by_id(t.HeartbeatRequest, gone))
    both.unlock(by_id(t.UnlockRequest, gone))
    both.show_locks(t.ShowLocksRequest(unique))


def test_a_reader_behind_a_waiting_writer(both, unique):
    locks = [lock(both, mode, unique, "orders") for mode in (READ, EXCLUSIVE)]
    late = both.differs("Locks", t.LockState.ACQUIRED, t.LockState.WAITING, itemgetter("state"))
    for held in [*locks, late.lock(request(READ, unique, "orders"))]:
        both.unlock(by_id(t.UnlockRequest, held))


def test_small_calls(both, unique):
    both.create_table(table(unique, "orders"))
    both.set_ugi("ann", ["staff"])
    both.flushCache()
    both.get_config_value("hive.exec.default.partition.name", "x")
    both.get_config_value("hive.no.such.setting", "fallback")
    both.differs("Settings", "ConfigValSecurityException", OK).get_config_value(
        "secret", "fallback"
    )
    both.getMetaConf("hive.metastore.try.direct.sql")
    both.fails(META).getMetaConf("hive.no.such.setting")
    both.partition_name_has_valid_characters(["a/b", "ü"], True)
    for name in ("a=1/B=x%2Fy", "", "a=__HIVE_DEFAULT_PARTITION__", "a=50%", "a=1/", "a=%C3%BC"):
        both.partition_name_to_vals(name)
        both.partition_name_to_spec(name)
    both.differs("Partition names", OK, META).partition_name_to_vals("a")
    both.get_primary_keys(t.PrimaryKeysRequest(unique, "orders"))
    both.get_foreign_keys(t.ForeignKeysRequest(None, None, unique, "orders"))
    orders = t.HiveObjectRef(t.HiveObjectType.TABLE, unique, "orders")
    both.list_privileges("ann", t.PrincipalType.USER, orders)
    both.seen(lambda r: [p for held in r.values() for p in held.values() if p]).get_privilege_set(
        orders, "ann", []
    )
    both.differs("Roles", ["admin", "public"], [], sorted).get_role_names()
    both.differs("Roles", 1, 0, len).list_roles("ann", t.PrincipalType.USER)
    both.differs("Roles", 1, 0, lambda r: len(r["principalGrants"])).get_role_grants_for_principal(
        t.GetRoleGrantsForPrincipalRequest("ann", t.PrincipalType.USER)
    )
    both.differs("Unserved calls", OK, UNDECLARED).get_current_notificationEventId()
    both.differs("ACID", OK, UNDECLARED).get_open_txns_info()
    both.fails(UNDECLARED).get_dataconnectors()
    both.get_table(unique, "orders")
