"""Row merges, and selecting from conflicts, row diffs and blame, in Spark and Trino."""

import pytest
from trino.exceptions import TrinoQueryError

from harness import sql_page, sql_session
from harness.diverged import BIG, diverge
from harness.documented import properties
from harness.spark_process import SparkError
from harness.trino_engine import Trino


@pytest.fixture(params=["spark41", "spark35", "trino", "trino476"])
def session(request, tarn, unique):
    engine = request.getfixturevalue(request.param)
    if not isinstance(engine, Trino):
        return sql_session.in_spark(engine, tarn.server_url, f"c_{unique}", {})
    # Without a name, the tests share one catalog.
    sql = engine.catalog(properties(sql_page.settings("Trino", tarn.server_url)))
    return sql_session.Session(sql, "tarn", is_spark=False)


@pytest.fixture
def sides(server, unique):
    return diverge(server, unique)


def refused(text):
    return pytest.raises((SparkError, TrinoQueryError), match=text)


def field(session, row, name):
    function = "get_json_object" if session.is_spark else "json_extract_scalar"
    return f"CAST({function}({row}, '$.{name}') AS BIGINT)"


def test_conflicts_are_selected_from_and_settled(session, tarn, sides):
    orders, twice = sides.orders, f"{sides.namespace}.twice"
    for branch in sides.source, sides.target:
        sides.on(branch).create(twice)
    merge = {"source": sides.source, "target": sides.target, "key": {orders: "id"}}
    head = tarn.head(sides.target)

    conflicts = session.relation("merge_conflicts", **merge)
    amounts = ", ".join(field(session, side, "amount") for side in ("base", "source", "target"))
    assert session.sql(f"SELECT name, key, columns, {amounts} FROM {conflicts}") == [
        (orders, ["id"], ["amount"], 10, BIG, 11),
        (twice, [], [], None, None, None),
    ]
    assert tarn.head(sides.target) == head

    session.call("merge", **merge, prefer={orders: "source"}, only=[orders])
    assert sides.rows(sides.target) == [(1, BIG), (2, 21), (3, 31)]


def test_a_row_diff_joins_with_blame(session, tarn, sides):
    table = {"name": sides.orders}
    diff = session.relation(
        "diff_rows", **table, before=sides.target, after=sides.source, merge_base=True, key="id"
    )
    blame = session.relation("blame", **table, filter="id >= 1", source=sides.source, limit=3)

    rows = session.sql(
        f"SELECT d.change, {field(session, 'd.after', 'amount')}, b.commit, year(b.time) > 2020"
        f" FROM {diff} d JOIN {blame} b ON d.after = b.row"
        f" WHERE {field(session, 'd.before', 'amount')} = 10"
    )

    assert rows == [("changed", BIG, tarn.head(sides.source), True)]


@pytest.mark.parametrize("session", ["spark41", "trino"], indirect=True)
def test_no_result_is_cut_short_unasked(session, sides):
    def count(function, **arguments):
        return session.sql(f"SELECT count(*) FROM {session.relation(function, **arguments)}")

    sides.set_amounts(sides.source, *range(10_001))
    everything = {"name": sides.orders, "filter": "id > 0", "source": sides.source}

    with refused("10,001 rows .* filter, or pass limit => 10000"):
        count("blame", **everything)
    assert count("blame", **everything, limit=2) == [(2,)]
    with refused("no-such-branch"):
        count("revert_conflicts", commit=sides.source, branch="no-such-branch")
    with refused("only cannot be empty"):
        session.call("merge", source=sides.source, target=sides.target, only=[])
