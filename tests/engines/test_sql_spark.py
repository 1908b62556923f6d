"""What Tarn's catalog class adds to Spark's sessions, and what it keeps of Iceberg's."""

import json
from pathlib import Path

import pytest

from harness import sql_session
from harness.spark_process import SparkError


@pytest.fixture(params=["spark41", "spark35"])
def process(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def engine(pyiceberg):
    return pyiceberg


@pytest.fixture
def session(process, tarn, unique):
    return sql_session.in_spark(process, tarn.server_url, f"c_{unique}", {"cache-enabled": "true"})


@pytest.fixture
def table(pyiceberg, server, orders, dev, unique):
    """The full name of `orders`, which holds 1 on main, and 1 and 2 on `dev`."""
    pyiceberg(server.iceberg_uri, warehouse=dev).append(orders, 2)
    return f"c_{unique}.{orders}"


def ids(session, table):
    return [row[0] for row in session.sql(f"SELECT id FROM {table}")]


def test_use_branch_switches_one_session(process, session, tarn, table, dev, unique):
    query = f"SELECT id FROM {table}"
    session.sql(f"CACHE TABLE {table}")
    process.call("keep_frame", table)
    process.call("clone", "earlier")

    assert session.call("use_branch", dev) == [(dev, tarn.head(dev))]
    with pytest.raises(SparkError, match="no-such-branch"):
        session.call("use_branch", "no-such-branch")

    assert process.call("read_frame", table) == [[1]]
    assert ids(session, table) == [1, 2]
    session.sql(f"CACHE TABLE {table}")
    assert process.call("sql_in_clone", "earlier", query) == [[1]]
    process.call("clone", "later")
    assert sorted(process.call("sql_in_clone", "later", query)) == [[1], [2]]

    session.call("create_tag", unique)
    assert tarn.head(unique) == tarn.head(dev)
    assert session.call("use_branch", f"{unique}~1") == [(f"{unique}~1", tarn.head("main"))]
    assert ids(session, table) == [1]


def test_no_cache_outlives_a_change(session, tarn, main, table, orders, dev):
    start = tarn.head("main")
    for call, expected in [
        (("merge", dev, "main"), [1, 2]),
        (("revert", "main", "main"), [1]),
        (("restore_table", orders, dev, "main"), [1, 2]),
        (("reset", "main", start), [1]),
    ]:
        session.sql(f"CACHE TABLE {table}")
        session.call(*call)
        assert ids(session, table) == expected, call

    main.append(orders, 3)
    assert ids(session, table) == [1, 3]


def test_icebergs_own_statements_still_work(process, tarn, server, table, orders, dev, unique):
    in_uri = {"uri": f"{server.iceberg_uri}/{dev}"}
    session = sql_session.in_spark(process, tarn.server_url, f"c_{unique}", in_uri)
    assert session.sql(f"/* a note */ call TARN.`create_branch`('{unique}')")[0][1] == tarn.head(
        dev
    )
    session.call("use_branch", unique)

    session.sql(f"ALTER TABLE {table} WRITE ORDERED BY id")
    session.sql(f"CREATE VIEW {unique}.big AS SELECT id FROM {orders} WHERE id > 1")
    [compacted] = session.sql(
        f"CALL system.rewrite_data_files(table => '{orders}', strategy => 'sort',"
        " sort_order => 'id DESC', options => map('rewrite-all', 'true'))"
    )

    assert compacted[:2] == (2, 1)
    assert ids(session, f"{unique}.big") == [2]
    assert tarn.log(unique)[3].id == tarn.head(dev)


def test_maintenance_jobs_delete_no_file(session, tarn, main, table, orders, dev):
    def snapshots():
        query = f"SELECT snapshot_id FROM {table}.snapshots ORDER BY committed_at"
        return [row[0] for row in session.sql.run(query)]

    session.call("use_branch", dev)
    session.sql(f"INSERT OVERWRITE {table} VALUES (3)")
    session.sql(f"INSERT INTO {table} VALUES (4)")
    shown = tarn("table", "show", orders, "--json")
    folder = Path(json.loads(shown)["location"].removeprefix("file://"))
    files, before, head = set(folder.rglob("*")), snapshots(), tarn.head(dev)

    expire = f"CALL system.expire_snapshots('{orders}'"
    assert session.sql(f"{expire})") == [(0,) * 6]
    assert tarn.head(dev) == head
    session.sql(f"{expire}, TIMESTAMP '2200-01-01 00:00:00', 2)")
    assert snapshots() == before[-2:]
    by_id = f"table => '{table}', snapshot_ids => array({before[-2]})"
    session.sql(f"CALL system.expire_snapshots({by_id})")
    assert snapshots() == before[-1:]
    assert ids(session, table) == [3, 4]

    with pytest.raises(SparkError, match="Tarn removes orphan files by itself"):
        session.sql(f"CALL system.remove_orphan_files(table => '{orders}', dry_run => true)")
    session.sql(f"DROP TABLE {table} PURGE")
    with pytest.raises(SparkError, match="there is no table"):
        session.sql(f"{expire})")
    assert files <= set(folder.rglob("*"))
    assert main.read(orders) == [1]
