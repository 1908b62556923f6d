"""Exports on local disk: into a real metastore, by their DDL, and from SQL and Python."""

import json
from functools import partial
from pathlib import Path

import pytest
from trino.exceptions import TrinoQueryError

from harness import sql_session
from harness.documented import ThriftTarget
from harness.python_client import package
from harness.spark_process import SparkError

AWKWARD = "it's \\ `a`; ${env:HOME} --"


@pytest.fixture
def engine(pyiceberg):
    return pyiceberg


@pytest.fixture
def destination(main, orders, unique):
    return main.catalog.load_table(orders).location().rsplit("/", 3)[0] + f"/exports-{unique}"


@pytest.fixture
def iceberg(trino, server, orders, unique):
    settings = {"iceberg.catalog.type": "rest", "iceberg.rest-catalog.uri": server.iceberg_uri}
    return trino.catalog(settings | {"connector.name": "iceberg"}, unique)


def export(tarn, namespace, destination, *flags):
    command = ["export", "symlink", "main", "--namespace", namespace, "--to", destination]
    return json.loads(tarn(*command, *flags, "--json"))


def test_a_real_metastore(tarn, trino, iceberg, hive_metastore, destination, unique):
    reader = trino.hive(ThriftTarget(hive_metastore.thrift_uri))
    iceberg("""CREATE TABLE parts WITH (partitioning = ARRAY['p'])
        AS SELECT * FROM (VALUES (1, 'a/b'), (2, NULL), (3, 'gone')) AS v(id, p)""")

    def agree():
        made = export(
            tarn, unique, destination, "--hms", hive_metastore.thrift_uri, "--materialize"
        )
        for table in ("parts", "orders"):
            query = f"SELECT {', '.join(iceberg.column(f'DESCRIBE {table}'))} FROM {unique}.{table}"
            assert reader(query) == iceberg(query) != []
        return made

    agree()
    iceberg("DELETE FROM parts WHERE p = 'gone'")
    iceberg("ALTER TABLE parts ADD COLUMN more int")
    iceberg("INSERT INTO parts VALUES (4, 'a/b', 5), (6, 'new', 7)")
    iceberg("ALTER TABLE orders ADD COLUMN s varchar")
    iceberg("ALTER TABLE orders DROP COLUMN id")
    iceberg("ALTER TABLE orders ADD COLUMN d date")
    agree()
    iceberg("ALTER TABLE parts RENAME COLUMN id TO n")
    iceberg("ALTER TABLE orders DROP COLUMN s")
    last = agree()

    tarn("export", "delete", str(last["id"]), "--unregister")
    assert reader(f"SHOW TABLES FROM {unique}") == []
    assert len(iceberg("SELECT * FROM parts")) == 4


def test_the_ddl_runs_and_its_text_stays_text(
    tarn, iceberg, spark_hive, trino_hive, destination, unique
):
    quoted, database = AWKWARD.replace("'", "''"), f"ddl_{unique}"
    iceberg(f"""CREATE TABLE t (
        "select" int COMMENT '{quoted}', s ROW("from" int), p varchar
    ) COMMENT '{quoted}' WITH (partitioning = ARRAY['p'])""")
    iceberg(f"INSERT INTO t VALUES (1, ROW(2), '{quoted}'), (3, NULL, NULL)")

    ddl = export(tarn, unique, destination, "--database", database)["ddl"]
    for statement in Path(ddl.removeprefix("file://")).read_text().split(";\n")[:-1]:
        spark_hive(statement)

    assert trino_hive.rows(database, "t") == iceberg.rows(unique, "t")
    assert trino_hive.column(f"SELECT p FROM {database}.t WHERE s IS NOT NULL") == [AWKWARD]
    assert ("select", "integer", "", AWKWARD) in trino_hive(f"DESCRIBE {database}.t")
    assert ("Comment", AWKWARD, "") in spark_hive(f"DESCRIBE EXTENDED {database}.t")
    with pytest.raises(SparkError, match="(?i)footer|not a Parquet file"):
        spark_hive.rows(database, "t")


@pytest.mark.parametrize("name", ["spark41", "spark35", "trino"])
def test_the_procedure(request, name, tarn, orders, destination, unique):
    session = sql_session.connect(request.getfixturevalue(name), tarn.server_url, f"c_{unique}", {})

    export = partial(session.call, "export_symlink", source="main", destination=destination)

    rows = export(tables=[orders], follow=True, interval="1h", keep=2)

    follow = package.Client(tarn.server_url).unfollow(destination)
    assert (follow.keep, follow.interval_seconds, follow.settings.tables) == (2, 3600, (orders,))
    if session.is_spark:
        [(number, commit, _, ddl, tables, _)] = rows
        assert (number, commit, tables) == (follow.last_export, tarn.head("main"), [orders])
        assert Path(ddl.removeprefix("file://")).exists()
    with pytest.raises((SparkError, TrinoQueryError), match="Table does not exist"):
        export(tables=[f"{unique}.nope"])


def test_python(tarn, orders, destination, unique):
    client = package.Client(tarn.server_url)

    made = client.export_symlink("main", destination, namespaces=[unique], database="x")

    assert [(t.name, t.database, t.files) for t in made.tables] == [(orders, "x", 1)]
    assert client.get_export(made.id) == made
    assert [listed.id for listed in client.exports(destination)] == [made.id]
    with pytest.raises(package.TarnError, match="invalid metastore address"):
        client.export_symlink("main", destination, [orders], hms="nowhere")
    with pytest.raises(package.TarnError, match="tables"):
        client.export_symlink("main", destination, [])
    client.delete_export(made.id)
    assert not Path(made.directory.removeprefix("file://")).exists()
