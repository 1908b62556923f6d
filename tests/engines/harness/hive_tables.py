"""The proof that changes to Hive or Delta tables stay on the branch that they are made on."""

import json
from collections.abc import Callable

from harness.cli import Cli
from harness.client import Sql

ROWS = "SELECT * FROM (VALUES (1, 'eu'), (2, 'us'), (3, 'uk')) AS v(id, region)"

Contents = dict[str, list[int]]


def contents(sql: Sql, db: str, tables: list[str] | None = None) -> Contents:
    """Return the ids in each table of a database."""
    if tables is None:
        tables = [
            row[1] if len(row) > 1 else row[0] for row in sql(f"SHOW TABLES FROM {sql.name(db)}")
        ]
    query = " UNION ALL ".join(f"SELECT '{name}', id FROM {sql.name(db, name)}" for name in tables)
    rows = sql(query)
    return {name: [row_id for table, row_id in rows if table == name] for name in tables}


def check_isolation(
    sql: Sql, tarn: Cli, db: str, change: Callable[[str], None], before: Contents, after: Contents
) -> None:
    """`change` takes a database from `before` to `after`. It is run on a branch, then on main."""

    def at(ref: str) -> Contents:
        # Trino's Delta connector lists no tables of a database that is not itself in a listing.
        listed = json.loads(tarn("table", "list", db, "--at", ref + db, "--json"))
        return contents(sql, f"{db}@{ref}{db}", [entry["name"].split(".")[1] for entry in listed])

    tarn("tag", "create", f"old{db}")
    for branch in ("dev", "other"):
        tarn("branch", "create", branch + db)

    change(f"{db}__dev{db}")
    assert contents(sql, db) == before

    tarn("merge", f"dev{db}", "--into", "main")
    tarn("tag", "create", f"new{db}")
    assert at("new") == after
    assert contents(sql, db) == after

    tarn("revert", f"new{db}", "--on", "main")
    assert contents(sql, db) == before

    change(db)
    assert contents(sql, db) == after
    assert at("old") == before
    assert at("other") == before

    tarn("merge", "main", "--into", f"other{db}")
    assert at("other") == after
