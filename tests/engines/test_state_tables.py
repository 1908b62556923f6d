"""Stock engines read the tables of docs/state-tables.md, with the queries on that page."""

from datetime import UTC, datetime, timedelta

import pytest

from harness.documented import read_page
from harness.pyiceberg_engine import connect_as_documented

QUERIES = read_page("state-tables.md").split("```sql\n")[1].split(";\n```")[0]


@pytest.fixture
def changed(work):
    """The branch of `work`, with the rows of orders doubled and a tag on the result."""
    client = connect_as_documented(work.target)
    orders = client.catalog.load_table((work.namespace, "orders"))
    orders.append(orders.scan().to_arrow())
    tag = f"state/{work.namespace}"
    work.lake.server.tarn("tag", "create", tag, "--from", work.branch, "--meta", "run=7")
    return tag


@pytest.mark.parametrize("name", ["spark41", "spark35", "trino", "trino476"])
def test_sql_reads_the_state(request, name, work, changed):
    sql, branch = request.getfixturevalue(name).connect(work.target), work.branch
    queries = QUERIES.replace("dev", branch).replace('"', sql.quote).split(";\n")
    branches, log, changes = (list(sql.run(query)) for query in queries)

    assert {row[0]: row[2] for row in branches}[branch] == f"Append to {work.namespace}.orders"
    assert log[0][2] == f"Append to {work.namespace}.orders"
    assert [tuple(row) for row in changes] == [(f"{work.namespace}.orders", "changed", 3, 0)]
    assert sql("SELECT name, rows_added FROM tarn.diff") == [(f"{work.namespace}.orders", 3)]
    tags = f"SELECT head, meta['run'] FROM tarn.tags WHERE name = '{changed}'"
    assert sql(tags) == [(log[0][0], "7")]
    assert sql(f"SELECT name FROM {sql.name('tarn', f'diff({changed},{branch})')}") == []
    assert len(sql("SHOW TABLES IN tarn")) == 6
    health = "SELECT snapshots, small_files - data_files, history_bytes FROM tarn.health"
    assert sql(f"{health} WHERE name = '{work.namespace}.orders'") == [(4, 0, None)]
    assert "tarn" not in sql.column("SHOW SCHEMAS")
    if name.startswith("trino"):
        listed = "SELECT column_name FROM information_schema.columns WHERE table_schema = "
        assert ("head",) in sql(listed + "'tarn' AND table_name = 'tags'")
        assert ("amount",) in sql(listed + f"'{work.namespace}'")


def test_pyiceberg_reads_the_state(work, changed):
    catalog, branch = connect_as_documented(work.target).catalog, work.branch

    def rows(table):
        return catalog.load_table(("tarn", table)).scan().to_arrow().to_pylist()

    head, parent = rows("log")[:2]
    assert head["parents"] == [parent["id"]]
    assert abs(datetime.now(UTC) - head["committed_at"]) < timedelta(hours=1)
    assert {row["name"]: row["meta"] for row in rows("tags")}[changed] == [("run", "7")]
    assert {row["name"]: row["expires_at"] for row in rows("branches")}[branch] is None
    assert [row["rows_added"] for row in rows(f"changes(main,{branch})")] == [3]
    assert rows(f"diff({branch},{changed})") == []
