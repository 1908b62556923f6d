"""Erasing rows from the files that Spark writes, through its SQL, Trino's, Python and the CLI."""

import json
from pathlib import Path

import pytest
from trino.exceptions import TrinoQueryError

from harness import sql_session
from harness.diverged import BIG, diverge
from harness.front import in_front_of
from harness.python_client import package
from harness.server import serve
from harness.spark_process import SparkError

PERSON = "Zq7-forget-me"

COLUMNS = """
    id BIGINT, email STRING, at TIMESTAMP, price DECIMAL(20, 2), score FLOAT,
    address STRUCT<city: STRING, zip: INT>, tags ARRAY<STRING>, visits MAP<STRING, ARRAY<INT>>
"""
# A third of the rows are the person's, so that the others lie in many runs.
ROWS = f"""
    SELECT id, IF(id % 3 = 0, '{PERSON}', concat('u', id)), timestamp_seconds(id * 3000),
        id / 4 - 5, id / 2,
        IF(id % 5 = 0, NULL, named_struct('city', concat('c', id), 'zip', int(id))),
        array_repeat(string(id), int(id % 3)), map('k', array(int(id), NULL))
    FROM range(0, 60, 1, 1)
"""


@pytest.fixture(scope="module")
def own(binary, tmp_path_factory):
    """An erasure reads all of a catalog, so these tests have a small one."""
    with serve(binary, tmp_path_factory.mktemp("erasing")) as running:
        yield running


@pytest.mark.parametrize(("version", "files"), [(2, "parquet"), (3, "parquet"), (3, "avro")])
def test_spark_reads_every_commit_without_the_rows(spark41, own, unique, version, files):
    session = sql_session.in_spark(spark41, own.tarn.server_url, f"c_{unique}", {})
    sql, table = session.sql, f"{unique}.people"
    sql(f"CREATE NAMESPACE {unique}")
    sql(
        f"CREATE TABLE {table} ({COLUMNS}) PARTITIONED BY (days(at)) TBLPROPERTIES ("
        f"'format-version' = '{version}', 'write.format.default' = '{files}',"
        " 'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read')"
    )
    commits = []
    for statement in [
        f"INSERT INTO {table} {ROWS}",
        f"DELETE FROM {table} WHERE id IN (3, 4, 40, 59)",
        f"ALTER TABLE {table} ALTER COLUMN score TYPE DOUBLE",
        f"UPDATE {table} SET score = 0 WHERE id IN (6, 7, 44)",
        f"CALL c_{unique}.system.compute_table_stats('{table}')",
    ]:
        sql(statement)
        commits.append(own.tarn.head("main"))
    lineage = ", _row_id, _last_updated_sequence_number" if version == 3 else ""

    def read(commit, where):
        rows = f"SELECT *{lineage} FROM `{unique}@{commit}`.people WHERE {where}"
        return sql(f"SELECT to_json(struct(*)) FROM ({rows}) ORDER BY id")

    # The second is pruned by the new bounds.
    filters = ["true", "id > 57 OR price = -4.75 OR address.zip = 28 OR score = 14.5"]
    kept = [read(c, f"({f}) AND email <> '{PERSON}'") for c in commits for f in filters]
    chosen = {"name": table, "filter": f"email = '{PERSON}'"}
    assert ("branch", "main") in [pin[:2] for pin in session.call("erasure_plan", **chosen)]

    assert session.call("erase_rows", **chosen, confirm=True)[0][0] == 21

    assert [read(c, f) for c in commits for f in filters] == kept
    assert sql(f"SELECT count(*) FROM `{unique}@{commits[0]}`.people") == [(40,)]
    named = sql(f"SELECT file_path FROM {table}.all_files")
    stored = {Path(path.removeprefix("file:")).name for (path,) in named}
    data = Path(named[0][0].removeprefix("file:").rpartition("/data/")[0], "data")
    assert {file.name for file in data.rglob("[!.]*") if file.is_file()} == stored
    sql(f"DELETE FROM {table} WHERE id = 1")
    own.tarn("table", "compact", table, "--force")
    assert read("main", "true") == kept[-2][1:]


@pytest.mark.parametrize(
    ("version", "mode"), [(2, "copy-on-write"), (2, "merge-on-read"), (3, "merge-on-read")]
)
def test_sparks_writes_across_an_erasure_land_right_or_fail(spark41, own, unique, version, mode):
    table, erased = f"{unique}.people", []

    def erase_before_commit(method, path):
        if method == "POST" and path.endswith("/tables/people") and erased:
            own.tarn("erase", table, f"--where=id = {erased.pop()}", "--yes")

    with in_front_of(own.tarn.server_url) as front:
        front.before = erase_before_commit
        sql = sql_session.in_spark(spark41, front.url, f"c_{unique}", {}).sql
        sql(f"CREATE NAMESPACE {unique}")
        sql(
            f"CREATE TABLE {table} (id BIGINT) TBLPROPERTIES ("
            f"'format-version' = '{version}', 'write.delete.mode' = '{mode}')"
        )
        sql(f"INSERT INTO {table} SELECT * FROM range(0, 5, 1, 1)")
        erased.append(0)
        sql(f"INSERT INTO {table} VALUES (5)")
        erased.append(1)
        with pytest.raises(SparkError, match="rows were erased|Missing required files"):
            sql(f"DELETE FROM {table} WHERE id = 3")
        sql(f"DELETE FROM {table} WHERE id = 3")

        assert sql(f"SELECT id FROM {table} ORDER BY id") == [(2,), (4,), (5,)]


def test_trino_python_and_the_cli_erase_rows(trino, own, unique):
    sides = diverge(own, unique)
    session = sql_session.in_trino(trino, own.tarn.server_url, f"c_{unique}", {})
    client = package.Client(own.tarn.server_url, token="", author="tester")
    chosen = {"name": sides.orders, "filter": "id = 3"}
    plan = session.relation("erasure_plan", **chosen)
    assert session.sql(f"SELECT count(*) FROM {plan} WHERE kind = 'branch'") == [(2,)]
    with pytest.raises(TrinoQueryError, match="confirm => true"):
        session.call("erase_rows", **chosen)
    with pytest.raises(package.InvalidError, match="invalid filter"):
        client.erase_rows(sides.orders, None, confirm=True)
    assert client.erase_rows(sides.orders, "id = 1").collection is None
    assert "Nothing was changed" in own.tarn("erase", sides.orders, "--where=id = 1", "--dry-run")

    session.call("erase_rows", **chosen, confirm=True)
    assert client.erase_rows(sides.orders, "amount = 21", confirm=True).rows.rows == 1
    erased = json.loads(own.tarn("erase", sides.orders, "--where=amount = 11", "--yes", "--json"))

    assert erased["collection"]["state"] == "done"
    assert sides.rows(sides.source) == [(1, BIG)]
    assert sides.rows(sides.target) == [(2, 20)]
    assert [found.table for found in client.commit(sides.source).erased] == [sides.orders]
    assert f"Erased: rows of {sides.orders}" in own.tarn("log", sides.source)
