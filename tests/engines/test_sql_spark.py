"""What Tarn's catalog class adds to Spark's sessions, and what it keeps of Iceberg's."""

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
