"""Row merges, row diffs and blame in the Python client."""

import pytest

from harness.diverged import BIG, diverge
from harness.front import in_front_of
from harness.python_client import package as tarn


@pytest.fixture
def client(server):
    return tarn.Client(server.tarn.server_url, token="", author="tester")


@pytest.fixture
def sides(server, unique):
    return diverge(server, unique)


def test_a_conflict_has_its_rows_and_prefer_settles_them(client, sides):
    source, target, orders = sides.source, sides.target, sides.orders
    key, later = {orders: ["id"]}, f"{sides.namespace}.later"
    sides.on(source).create(later)

    with pytest.raises(tarn.ConflictError) as refused:
        client.merge(source, target, key=key)
    [conflict] = refused.value.conflicts
    [row] = conflict.rows.rows
    assert (conflict.rows.key, row.columns) == (("id",), ("amount",))
    assert [version["amount"] for version in (row.base, row.source, row.target)] == [10, BIG, 11]

    merged = client.merge(source, target, key=key, prefer={orders: "source"}, only=orders)
    assert merged.changes[0].merged_rows == tarn.results.MergedRows(added=2, removed=2)
    assert sides.rows(target) == [(1, BIG), (2, 21), (3, 31)]
    assert sides.on(target).tables(sides.namespace) == ["orders"]

    sides.set_amounts(target, 12, 22, 31)
    with pytest.raises(tarn.ConflictError) as refused:
        client.revert(merged.commit.id, target, key=key, conflict_rows=1)
    rows = refused.value.conflicts[0].rows
    assert (rows.count, len(rows.rows), rows.truncated) == (2, 1, True)


def test_cherry_pick_takes_a_range_and_a_transaction_a_key(client, sides):
    source, target, orders = sides.source, sides.target, sides.orders
    options = {"key": {orders: "id"}, "prefer": {orders: "target"}}
    sides.set_amounts(source, BIG, 21, 30, 40)

    client.cherry_pick(f"{source}~2..{source}", target, **options)
    assert sides.rows(target) == [(1, 11), (2, 21), (3, 31), (4, 40)]

    job = tarn.transaction(target, server=client, **options)
    with job:
        sides.set_amounts(job.branch, 1, 2, 31, 40)
        sides.set_amounts(target, 12, 21, 31, 40)
    assert sides.rows(target) == [(1, 12), (2, 2), (3, 31), (4, 40)]


def test_diffs_and_blame_say_when_rows_are_left_out(client, sides):
    source, target, orders = sides.source, sides.target, sides.orders
    head = client.commit(source)

    diff = client.diff_rows(orders, target, source, merge_base=True, key="id", where="id != 2")
    assert (diff.after, diff.total, diff.truncated) == (head.id, 1, False)
    assert diff.rows == (
        tarn.results.RowChange(
            change="changed", before={"id": 1, "amount": 10}, after={"id": 1, "amount": BIG}
        ),
    )
    counted = client.diff_rows(orders, target, source, limit=0)
    assert (counted.added, counted.removed, counted.rows, counted.truncated) == (3, 3, (), True)
    [found] = client.blame(orders, "id = 2", source).rows
    assert (found.row, found.commit, found.time) == ({"id": 2, "amount": 21}, head.id, head.time)

    sides.set_amounts(source, *range(10_001))
    with pytest.raises(tarn.InvalidError, match="10,001 rows .* where=.* limit=10000"):
        client.blame(orders, "id > 0", source)


def test_an_empty_selection_or_key_never_means_the_default(client):
    for call in (
        lambda: client.merge("main", "main", only=[]),
        lambda: client.merge("main", "main", key={"a.b": []}),
        lambda: client.merge("main", "main", key=["id"]),
        lambda: client.diff_rows("a.b", "main", "main", key=[]),
        lambda: client.diff_rows("a.b", "main", "main", key=["a,b"]),
        lambda: client.diff_rows("a.b", "main", "main", where=""),
    ):
        with pytest.raises(tarn.InvalidError) as refused:
            call()
        assert refused.value.status == 0


def test_a_key_and_a_preference_settle_a_merge_request(client, sides):
    request = client.open_request(sides.source, sides.target)
    client.merge_request(request.id, key={sides.orders: "id"}, prefer={sides.orders: "target"})
    assert sides.rows(sides.target) == [(1, 11), (2, 21), (3, 31)]


def test_a_lost_reply_says_how_to_find_the_work(server):
    with in_front_of(server.tarn.server_url) as front:
        front.lose = "POST"
        client = tarn.Client(front.url, token="")
        for call in client.merge, client.revert, client.cherry_pick:
            with pytest.raises(tarn.OutcomeUnknownError, match="running cancel [-0-9a-f]{36}"):
                call("main", "main", dry_run=True)
    assert len(front.seen) == 3
