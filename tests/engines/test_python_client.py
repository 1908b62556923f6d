"""The calls of the Python client, and its wheel."""

import dataclasses
import socket
import subprocess
from datetime import datetime, timedelta

import pytest

from harness import python_client
from harness.cli import isolated_environment
from harness.documented import first_block
from harness.front import in_front_of
from harness.python_client import package as tarn
from harness.python_shop import open_shop
from harness.server import serve


@pytest.fixture
def shop(server, unique, monkeypatch):
    yield from open_shop(server, unique, monkeypatch)


def test_the_installed_wheel_runs_the_documented_example(binary, tmp_path):
    python = python_client.install_wheel(tmp_path)
    (tmp_path / "example.py").write_text(first_block("python", "python.md"))

    with serve(binary, tmp_path) as server:
        environment = isolated_environment(tmp_path) | {"TARN_SERVER": server.tarn.server_url}
        command = [python, "-I", "example.py"]
        run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert (run.stderr, run.stdout) == ("", first_block("text", "python.md"))
    assert list(tmp_path.glob("venv/lib/*/site-packages/tarn/py.typed"))


def test_write_audit_publish_and_undo(shop, unique):
    client, prod, etl, tag = shop.client, shop.prod, f"etl/{unique}", f"v1.{unique}"
    start = shop.head()
    branch = client.create_branch(etl, prod, "1d12h")
    assert branch.expires_at - branch.created_at == timedelta(hours=36)
    catalog = client.catalog(etl)
    shop.append(catalog, 2, 3)
    catalog.load_table(shop.orders).transaction().set_properties(owner="ops").commit_transaction()

    [change] = client.diff(prod, etl, merge_base=True, table=shop.orders)
    assert (change.name, change.data.added.rows) == (shop.orders, 2)
    assert tarn.results.ValueChange(name="owner", after="ops") in change.properties
    assert client.merge(etl, prod, dry_run=True).commit is None
    merged = client.merge(
        etl, prod, squash=True, meta={"k": "a=b&c"}, expected_head=start.id
    ).commit
    assert merged.parents == (start.id,)
    assert list(client.log(prod, meta={"k": "a=b&c"}, since=datetime(2020, 1, 1))) == [merged]
    assert client.create_tag(tag, prod, "First") in client.tags()

    client.revert(merged.id, prod)
    assert (shop.ids(), shop.ids(client.catalog(tag))) == ([1], [1, 2, 3])
    client.restore_table(shop.orders, tag, prod)
    assert client.table(shop.orders, prod).snapshot.rows == 3
    assert client.table(shop.orders, prod).health.delete_files == 0
    assert client.reset(prod, start.id).after == start
    client.cherry_pick(merged.id, prod)
    assert sorted(client.rows(shop.orders, prod).rows) == [(1,), (2,), (3,)]
    assert client.compact_table(shop.orders, prod, dry_run=True).commits == ()
    client.drop_table(shop.orders, prod)
    assert client.tables(prod, namespace=unique) == []
    client.restore_all(start.id, prod)
    assert shop.ids() == [1]

    assert client.delete_tag(tag).head == merged
    assert client.delete_tag(tag, if_exists=True) is None
    assert client.delete_branch(etl).head.id == next(client.reflog(etl)).before
    with pytest.raises(dataclasses.FrozenInstanceError):
        merged.id = ""


def test_the_calls_for_hive_tables_leave_iceberg_tables_alone(shop, unique):
    before = shop.head()
    for status in shop.client.status(shop.prod), shop.client.record(shop.prod):
        assert status == tarn.results.Status(branch=shop.prod, directories=())
    assert shop.orders not in [table.name for table in shop.client.sync(shop.prod)]
    assert shop.head() == before


def test_a_listing_follows_its_pages(shop, unique):
    before = [commit.id for commit in shop.client.log(shop.prod, author="tester")]
    catalog = shop.client.catalog(shop.prod)
    for n in range(105):
        catalog.update_namespace_properties(unique, updates={"n": str(n)})

    after = [commit.id for commit in shop.client.log(shop.prod, author="tester")]
    assert len(set(after)) == 105 + len(before)
    assert after[105:] == before


@pytest.mark.parametrize("name", ["..", ".", "a b", 'a"b', "a?b", "a#b", "../tags", "{}%2Fx", "é"])
def test_a_name_is_data(shop, server, unique, name):
    name = name.format(unique)
    shop.client.create_branch(f"{unique}/x")
    with pytest.raises(AssertionError) as by_the_command:
        server.tarn("branch", "create", name)

    with pytest.raises(tarn.InvalidError) as refused:
        shop.client.create_branch(name)
    assert refused.value.message in str(by_the_command.value)
    for call in shop.client.branch, shop.client.delete_branch, shop.client.catalog:
        with pytest.raises((tarn.InvalidError, tarn.NotFoundError)) as refused:
            call(name)
        assert name.replace('"', '\\"') in refused.value.message
    assert shop.client.delete_branch(f"{unique}/x")


def test_bad_input_never_means_a_default(shop, unique):
    client = shop.client
    for call in (
        lambda: client.catalog(""),
        lambda: client.create_branch(unique, ""),
        lambda: client.drop_table(shop.orders, ""),
        lambda: client.catalog(None),
        lambda: client.create_branch(unique, None),
        lambda: client.drop_table(shop.orders, None),
        lambda: client.drop_table(f"{shop.orders}@{shop.prod}", "main"),
        lambda: client.record(None),
        lambda: client.sync(None, discard=True),
        lambda: client.create_tag(unique, meta={"run": None}),
        lambda: client.delete_branch("", if_exists=True),
        lambda: client.merge("main", shop.prod, expected_head=""),
        lambda: client.run_checks(shop.prod, None),
        lambda: next(client.check_runs("")),
        lambda: client.get_check_run(""),
        lambda: client.get_request("1/close"),
        lambda: client.revert(shop.prod, shop.prod, override_checks=""),
        lambda: client.sync(shop.prod, [], discard=True),
        lambda: client.create_branch(unique, ttl="0s"),
        lambda: client.create_branch(unique, ttl="7"),
        lambda: client.create_branch(unique, ttl=timedelta(milliseconds=5)),
        lambda: tarn.Client(""),
        lambda: tarn.Client("http://ann:secret@127.0.0.1"),
        lambda: tarn.Client(token="secret\nmore"),
        lambda: tarn.Client(properties={"warehouse": "main"}),
    ):
        with pytest.raises(tarn.InvalidError) as refused:
            call()
        assert "secret" not in str(refused.value)


def test_the_token_and_the_author_go_with_every_call(shop, server, monkeypatch):
    monkeypatch.setenv("TARN_TOKEN", "sesame")
    with in_front_of(server.tarn.server_url) as front:
        client = tarn.Client(front.url, author="Zoë 李")
        with shop.transaction(server=client) as catalog:
            shop.append(catalog, 2)

    assert {token for _, token in front.seen} == {"Bearer sesame"}
    assert any(path.startswith("/iceberg") for path, _ in front.seen)
    assert shop.head().author == shop.client.commit(shop.head().parents[1]).author == "Zoë 李"


def test_an_unreachable_server_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        client = tarn.Client(address)
        for call in client.catalog, client.branches, lambda: client.merge("etl", "main"):
            with pytest.raises(tarn.UnavailableError, match=f"cannot reach .* at {address}"):
                call()
