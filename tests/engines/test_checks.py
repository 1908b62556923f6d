"""Checks on rows that engines wrote, through the procedures and the Python client."""

import json

import pytest
from trino.exceptions import TrinoQueryError

from harness import sql_session
from harness.client import in_order
from harness.pyiceberg_engine import connect_as_documented
from harness.python_client import package as tarn
from harness.python_shop import open_shop
from harness.spark_process import SparkError
from harness.workspace import ORDERS, as_arrow


def guarding(client, branch):
    """Checks belong to the whole server, so these guard one branch, and go with the test."""

    def apply(*checks, **more):
        file = {"checks": [check | {"branches": branch} for check in checks]} | more
        return client.apply_checks(json.dumps(file))

    yield apply
    client.apply_checks("checks: []")


@pytest.fixture
def client(lake):
    return tarn.Client(lake.server.tarn.server_url, token="", author="tester")


@pytest.fixture
def guard(client, work):
    yield from guarding(client, work.branch)


@pytest.fixture
def etl(client, work):
    """A branch of the guarded one."""
    return client.create_branch(f"etl-{work.namespace}", work.branch).name


@pytest.fixture
def spark(spark41, lake, unique):
    return sql_session.in_spark(spark41, lake.server.tarn.server_url, f"c_{unique}", {})


@pytest.fixture
def shop(server, unique, monkeypatch):
    yield from open_shop(server, unique, monkeypatch)


@pytest.fixture
def guard_shop(shop):
    yield from guarding(shop.client, shop.prod)


def test_null_keys_from_spark_merge_once_fixed(spark41, spark, client, work, guard, etl):
    orders, prod, on_etl = (
        f"{work.namespace}.orders",
        work.branch,
        spark41.connect(work.lake.at(etl)),
    )
    small = {"name": "small", "severity": "warn", "range": {"column": "amount", "max": 45}}
    guard({"name": "keys", "tables": orders, "not-null": "id"}, small | {"tables": orders})
    on_etl(f"INSERT INTO {orders} VALUES (4, 'eu', 40), (NULL, 'us', 50), (NULL, 'eu', 6)")
    head = client.commit(prod)

    for procedure in ("run_checks", "merge"):
        with pytest.raises(SparkError, match=f"keys on {orders} failed: in 2 of 3 rows") as error:
            spark.call(procedure, etl, prod)
        assert 'amount="50", id=NULL, region="us"' in str(error.value)
    assert client.commit(prod) == head

    on_etl(f"UPDATE {orders} SET id = amount WHERE id IS NULL")
    [(branch, outcome, _, trial, foreseen)] = spark.call("run_checks", source=etl, target=prod)
    assert (branch, outcome, client.get_check_run(trial).trial) == (prod, "warned", True)
    [(_, commit, _, _, run, [warning])] = spark.call("merge", etl, prod)

    assert warning.startswith(f"small on {orders} warned: in 1 of 3 rows") and foreseen == [warning]
    assert (client.commit(prod).id, client.commit(prod).meta["tarn.checks"]) == (commit, run)
    rows = connect_as_documented(work.target).rows(work.namespace, "orders")
    assert rows == [*ORDERS, (4, "eu", 40), (6, "eu", 6), (50, "us", 50)]


@pytest.mark.parametrize("name", ["spark41", "trino"])
def test_an_undo_can_override_the_checks(request, name, shop, guard_shop, server, unique):
    session = sql_session.connect(
        request.getfixturevalue(name), server.tarn.server_url, f"c_{unique}", {}
    )
    one = shop.head().id
    shop.append(shop.client.catalog(shop.prod), 2)
    two = shop.head().id
    guard_shop({"name": "enough", "tables": shop.orders, "row-count": {"min": 5}})
    stopped = f"enough on {shop.orders} failed"

    with pytest.raises((SparkError, TrinoQueryError), match=stopped):
        session.call("run_checks", source=one, target=shop.prod, whole=True)
    for procedure, arguments, ids in (
        ("revert", {"commit": two}, [1]),
        ("restore_table", {"name": shop.orders, "source": two}, [1, 2]),
    ):
        with pytest.raises((SparkError, TrinoQueryError), match=stopped):
            session.call(procedure, branch=shop.prod, **arguments)
        rows = session.call(procedure, branch=shop.prod, **arguments, override_checks="outage")
        assert (shop.ids(), shop.head().meta["tarn.checks-overridden"]) == (ids, "outage")
        assert [row[-1] for row in rows] == ([["overridden: outage"]] if session.is_spark else [])


def test_a_sql_check_reads_the_merged_result(trino, client, work, guard, etl, unique):
    orders, prod = f"{work.namespace}.orders", work.branch
    [[catalog]] = trino.connect(work.lake.at("main"))("SELECT current_catalog")
    session = sql_session.in_trino(trino, work.lake.server.tarn.server_url, f"c_{unique}", {})
    section = {"url": f"http://{trino.address}", "catalog": catalog}
    twice = "SELECT id, count(*), max(region) AS id FROM {{table}} GROUP BY 1 HAVING count(*) > 1"
    guard({"name": "unique", "tables": orders, "sql": twice}, trino=section)
    source, target = (connect_as_documented(work.lake.at(branch)) for branch in (etl, prod))
    # Neither branch has a key twice.
    for amount, side in enumerate((source, target)):
        rows = [(n, None, amount) for n in range(10, 17)]
        side.catalog.load_table(orders).append(as_arrow(rows))

    with pytest.raises(TrinoQueryError, match=f"unique on {orders} failed: .* 7 rows") as error:
        session.call("merge", etl, prod)
    assert error.value.error_name == "CONSTRAINT_VIOLATION"
    [result] = next(client.check_runs(prod)).results
    assert (result.rows, len(result.samples)) == (7, 5)
    for sample in result.samples:
        assert sample == {"id": sample["id"], "_col1": "2", "id_col2": None}
        assert int(sample["id"]) in range(10, 17)

    client.revert(prod, prod)
    session.call("merge", etl, prod)
    assert [run.outcome for run in client.check_runs(etl)] == ["passed", "failed"]
    assert len(target.rows(work.namespace, "orders")) == len(ORDERS) + 7

    guard({"name": "misspelt", "sql": f"SELECT di FROM {{{{{orders}}}}}"}, trino=section)
    with pytest.raises(
        tarn.CheckFailed, match=r"could not be run: .* line 1:\d+: Column 'di' cannot be"
    ):
        client.run_checks(prod, prod)


def test_engines_read_a_quarantine(spark41, spark, trino, client, work, guard):
    namespace, prod, etl = work.namespace, work.branch, f"etl-{work.namespace}"
    people = f"{namespace}.people"
    in_spark, in_trino = spark41.connect(work.target), trino.connect(work.target)
    in_spark(
        f"CREATE TABLE {people} (id BIGINT NOT NULL, region STRING, seen TIMESTAMP,"
        " address STRUCT<zip: STRING, lines: ARRAY<STRING>>) PARTITIONED BY (region, days(seen))"
    )
    client.create_branch(etl, prod)
    # One file has some offenders, one only offenders, and one none.
    spark41.connect(work.lake.at(etl))(
        f"INSERT INTO {people} SELECT id, region, TIMESTAMP '2026-03-01 12:00:00Z', address FROM"
        " VALUES (1, 'eu', struct('10115', array('a', 'b'))), (2, 'eu', struct(NULL, array('c'))),"
        " (3, 'us', NULL), (4, NULL, struct('0150', array())) AS t(id, region, address)"
    )
    guard({"name": "zip", "tables": people, "not-null": "address.zip", "severity": "quarantine"})

    [(_, commit, changes, _, run, [finding])] = spark.call("merge", etl, prod)

    assert finding.startswith(f"zip on {people} quarantined: in 2 of 4 rows")
    assert f"added table {people}_quarantine" in changes
    kept = [(1, "eu", 1, "10115", ["a", "b"]), (4, None, 1, "0150", [])]
    moved = [(2, "eu", 1, None, ["c"], "zip", run), (3, "us", 1, None, None, "zip", run)]
    recorded = [(run, etl, commit, "zip", people, "quarantined", 2, 2)]
    columns = "id, region, day(seen), address.zip, address.lines"
    for sql in in_spark, in_trino:
        assert sql(f"SELECT {columns} FROM {people}") == kept
        assert sql(f"SELECT {columns}, tarn_check, tarn_run FROM {people}_quarantine") == moved
        # These come from the manifests: a rewritten file's partition, and its count of rows.
        assert sql(f"SELECT id FROM {people} WHERE region = 'eu' AND seen > DATE '2026-02-01'") == [
            (1,)
        ]
        assert sql(f"SELECT count(*) FROM {people}") == [(2,)]
        state = "run, source, merge_commit, check_name, table_name, outcome, offenders"
        own = f"branch = '{prod}' AND table_name = '{people}'"
        assert sql(f"SELECT {state}, cardinality(samples) FROM tarn.checks WHERE {own}") == recorded

    def flat(key, region, seen, address, *labels):
        return key, region, seen.day, *(address.values() if address else (None, None)), *labels

    python = connect_as_documented(work.target)
    assert in_order(flat(*row) for row in python.rows(namespace, "people")) == kept
    assert in_order(flat(*row) for row in python.rows(namespace, "people_quarantine")) == moved
    [row] = python.catalog.load_table("tarn.checks").scan(f"run = '{run}'").to_arrow().to_pylist()
    assert (row["position"], row["kind"], len(row["samples"])) == (0, "not-null", 2)


def test_a_stopped_transaction_keeps_its_branch(shop, guard_shop):
    client, start = shop.client, shop.head()
    check = {"name": "small", "tables": shop.orders, "range": {"column": "id", "max": 9}}
    applied = guard_shop(check | {"except": "other"})
    assert client.apply_checks("checks: []", dry_run=True).removed == ("small",)
    assert [(c.name, c.exclude) for c in client.checks()] == [("small", ("other",))]
    assert list(applied.checks) == client.checks()

    with pytest.raises(tarn.CheckFailed) as stopped, shop.transaction() as catalog:
        shop.append(catalog, 2, 10)

    run, kept = stopped.value.run, stopped.value.kept_branch
    [result] = run.results
    assert (result.check, result.table, result.rows) == ("small", shop.orders, 1)
    assert (result.samples, run.source, run.commit) == (({"id": "10"},), kept, None)
    assert (shop.head(), shop.ids(client.catalog(kept))) == (start, [1, 2, 10])
    assert list(client.check_runs(kept)) == [client.get_check_run(run.id)] == [run]

    client.catalog(kept).load_table(shop.orders).delete("id = 10")
    trial = client.run_checks(kept, shop.prod)
    assert (trial.commit, trial.checks.outcome, shop.head()) == (None, "passed", start)
    merged = client.merge(kept, shop.prod)
    assert (merged.checks.commit, shop.ids()) == (merged.commit.id, [1, 2])
    assert next(client.check_runs()) == merged.checks


def test_python_overrides_the_checks(shop, guard_shop):
    client, one = shop.client, shop.head().id
    shop.append(client.catalog(shop.prod), 2)
    two = shop.head().id
    guard_shop({"name": "enough", "tables": shop.orders, "row-count": {"min": 5}})

    with pytest.raises(tarn.CheckFailed):
        client.run_checks(one, shop.prod, whole=True)
    for undo, arguments, ids in (
        (client.revert, [two], [1]),
        (client.restore_table, [shop.orders, two], [1, 2]),
        (client.restore_all, [one], [1]),
    ):
        with pytest.raises(tarn.CheckFailed):
            undo(*arguments, shop.prod)
        run = undo(*arguments, shop.prod, override_checks="outage").checks
        assert (run.outcome, run.reason, shop.ids()) == ("overridden", "outage", ids)


def test_a_merge_request_waits_for_its_status(shop, unique):
    client, etl = shop.client, f"etl/{unique}"
    old = client.create_branch(etl, shop.prod).head.id
    shop.append(client.catalog(etl), 2)
    closed = client.close_request(client.open_request(etl, shop.prod, require=["x"], auto=True).id)
    request = client.open_request(etl, shop.prod, message="Load", squash=True, require=["dbt"])
    assert (closed.state, closed.auto) == ("closed", True)
    assert request.statuses == (
        tarn.results.CommitStatus(name="dbt", state="missing", required=True),
    )
    assert [r.id for r in client.requests() if r.source == etl] == [request.id, closed.id]
    assert [r.id for r in client.requests("open") if r.source == etl] == [request.id]

    with pytest.raises(tarn.CheckFailed, match="waits for dbt") as waiting:
        client.merge_request(request.id)
    assert waiting.value.run is None
    with pytest.raises(tarn.ConflictError, match="test its new head"):
        client.report_status(request.id, "dbt", "success", old)
    details = {"description": "12 tests", "url": "https://ci.invalid/7"}
    [status] = client.report_status(
        request.id, "dbt", "success", request.source_commit, **details
    ).statuses
    assert (status.description, status.url, status.reporter) == (*details.values(), "tester")
    commit = client.merge_request(request.id).commit

    assert (commit.message, commit.parents, shop.ids()) == ("Load", (old,), [1, 2])
    merged = client.get_request(request.id)
    assert (merged.state, merged.commit) == ("merged", commit.id)
