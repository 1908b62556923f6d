"""Every procedure and argument, in Spark and Trino. PyIceberg writes the rows, being quicker."""

import json
from datetime import datetime, timedelta
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from trino.exceptions import TrinoQueryError

from harness import sql_session
from harness.spark_process import SparkError

JSON = "application/json"
AWKWARD = 'it\'s "a" b/c \\ 100% é'


def refused(text):
    return pytest.raises((SparkError, TrinoQueryError), match=text)


@pytest.fixture(params=["spark41", "trino"])
def session(request, tarn, unique):
    return sql_session.connect(
        request.getfixturevalue(request.param), tarn.server_url, f"c_{unique}", {}
    )


@pytest.fixture
def engine(pyiceberg):
    return pyiceberg


@pytest.fixture
def on_dev(pyiceberg, server, dev):
    return pyiceberg(server.iceberg_uri, warehouse=dev)


def refs(tarn, kind):
    return {ref["name"]: ref for ref in json.loads(tarn(kind, "list", "--json"))}


def newest(tarn, branch):
    commit = json.loads(tarn("log", branch, "--limit", "1", "--json"))[0]
    return commit["message"], commit["meta"].get(AWKWARD)


def test_branches_and_tags(session, tarn, orders, unique):
    branch, tag, old = f"team/{unique}", f"v/{unique}", tarn.head("main~1")

    rows = session.call("create_branch", branch, "main~1", "1d12h")
    session.call("create_tag", name=tag, source=branch, message=AWKWARD, meta={AWKWARD: AWKWARD})

    assert rows == ([(branch, old, [])] if session.is_spark else [])
    made = refs(tarn, "branch")[branch]
    life = datetime.fromisoformat(made["expires_at"]) - datetime.fromisoformat(made["created_at"])
    assert life == timedelta(hours=36)
    made = refs(tarn, "tag")[tag]
    assert (made["head"]["id"], made["message"], made["meta"]) == (old, AWKWARD, {AWKWARD: AWKWARD})

    for name in (f"team%2F{unique}", f"{branch}?x", f"{branch}#x", f"x/../{branch}", "..", AWKWARD):
        with refused(None) as error:
            session.call("delete_branch", name)
        assert json.dumps(name, ensure_ascii=False) in message_of(error.value)
    assert branch in refs(tarn, "branch")

    for kind, name in (("branch", branch), ("tag", tag)):
        session.call(f"delete_{kind}", name)
        assert name not in refs(tarn, kind)
        session.call(f"delete_{kind}", name=name, if_exists=True)
        with refused(name):
            session.call(f"delete_{kind}", name)


def message_of(error):
    return getattr(error, "message", str(error))


def test_bad_arguments_are_refused(session, tarn, unique):
    with refused("expected a duration"):
        session.call("create_branch", name=unique, ttl="7")
    with refused("source of create_branch cannot be empty"):
        session.call("create_branch", unique, "")
    with refused("target of merge cannot be NULL"):
        session.call("merge", "main", None)
    with refused("(?i)cannot be null"):
        session.call("merge", "main", "main", None)
    assert unique not in refs(tarn, "branch")


@pytest.mark.parametrize("session", ["spark41", "spark35", "trino"], indirect=True)
def test_a_conflict_names_its_table_and_take_settles_it(session, tarn, main, on_dev, dev, unique):
    table = f"{unique}.it's a/b"
    on_dev.create_as(table, 2)
    main.create_as(table, 3)
    head = tarn.head("main")
    body = json.dumps({"source": dev, "target": "main"}).encode()
    with pytest.raises(HTTPError) as from_api:
        urlopen(Request(f"{tarn.server_url}/api/v1/merge", body, {"Content-Type": JSON}))
    refusal = json.load(from_api.value)["error"]
    [conflict] = refusal["conflicts"]

    for dry_run in (True, False):
        with refused(None) as error:
            session.call("merge", dev, "main", dry_run)
        for text in (refusal["message"], conflict["name"], conflict["reason"]):
            assert text in message_of(error.value)
    assert tarn.head("main") == head

    session.call("merge", source=dev, target="main", take={conflict["name"]: "source"})
    assert main.read(table) == [2]


def test_merge_options(session, tarn, main, on_dev, dev, orders):
    on_dev.append(orders, 2)
    main.append(orders, 3)
    head, both = tarn.head("main"), {"source": dev, "target": "main"}

    preview = session.call("merge", **both, dry_run=True)
    with refused(orders):
        session.call("merge", **both, strict=True)
    with refused("conflict|expected"):
        session.call("merge", **both, expected_head=tarn.head("main~1"))
    assert tarn.head("main") == head
    rows = session.call(
        "merge", **both, squash=True, message=AWKWARD, meta={AWKWARD: "1"}, expected_head=head
    )

    assert main.read(orders) == [1, 2, 3]
    assert tarn.log("main")[0].parents == [head]
    assert newest(tarn, "main") == (AWKWARD, "1")
    if session.is_spark:
        assert preview[0][:3] == ("main", None, [f"changed table {orders}"])
        assert rows[0][:3] == ("main", tarn.head("main"), [f"changed table {orders}"])


def test_compacting(session, tarn, on_dev, dev, orders):
    on_dev.append(orders, 2)
    on_dev.append(orders, 3)
    head = tarn.head(dev)
    session.call("compact_table", orders, dev, True)
    assert tarn.head(dev) == head
    session.call("compact_table", name=orders, branch=dev)
    assert tarn.log(dev)[0].parents == [head]
    assert on_dev.read(orders) == [1, 2, 3]


def test_undoing(session, tarn, on_dev, dev, orders):
    start = tarn.head(dev)
    on_dev.append(orders, 2)
    two = tarn.head(dev)
    on_dev.append(orders, 3)
    three = tarn.head(dev)

    def change(procedure, **arguments):
        head = tarn.head(dev)
        session.call(procedure, branch=dev, dry_run=True, **arguments)
        assert tarn.head(dev) == head
        session.call(procedure, branch=dev, message=procedure, meta={AWKWARD: "1"}, **arguments)
        assert newest(tarn, dev) == (procedure, "1")
        return on_dev.read(orders)

    assert change("restore_table", name=orders, source=two) == [1, 2]
    with refused("conflict|expected"):
        session.call("reset", dev, three, start)
    session.call("reset", branch=dev, target=three, expected_head=tarn.head(dev))
    assert change("revert", commit=f"{start}..{three}", take={orders: "source"}) == [1]
    session.call("reset", dev, start)
    # Alone, that commit would bring only its own row.
    assert change("cherry_pick", commit=three, take={orders: "source"}) == [1, 2, 3]
