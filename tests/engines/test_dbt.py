"""The dbt project of docs/dbt.md, night after night on Trino 476."""

import json

from harness import dbt_project
from harness.documented import first_block


def test_the_docs_show_the_script():
    assert (dbt_project.PROJECT / "nightly.sh").read_text().endswith(first_block("sh", "dbt.md"))


def test_nights_publish_only_what_passes(trino476, lake, unique, tmp_path):
    sql, tarn, ns = trino476.connect(lake.at("main")), lake.server.tarn, unique
    [catalog] = sql.column("SELECT current_catalog")
    nightly = dbt_project.install(tmp_path, tarn, trino476.address, catalog, ns)
    for statement in first_block("sql", "dbt.md").split(";")[:-1]:
        sql(statement.replace("sales", ns))

    def nightly_branches():
        names = [ref["name"] for ref in json.loads(tarn("branch", "list", "--json"))]
        return [name for name in names if name.startswith("nightly-")]

    def publish(rows):
        sql(f"INSERT INTO {ns}.orders VALUES {rows}")
        before, night = tarn.head("main"), nightly()
        assert night.returncode == 0, night.stdout
        assert tarn.log("main")[0].parents[0] == before
        assert nightly_branches() == []
        return tarn.log("main")[0]

    first = publish("(1, 'eu', 10), (2, 'us', 20)")
    assert sql.rows(ns, "region_totals") == [("eu", 10), ("us", 20)]

    second = publish("(3, 'eu', 30)")
    facts = [(1, "eu", 10), (2, "us", 20), (3, "eu", 30)]
    assert sql.rows(ns, "region_totals") == [("eu", 40), ("us", 20)]
    # The second night appended one row, and did not rebuild the table.
    [change] = json.loads(tarn("diff", "main~1", "main", "--table", f"{ns}.order_facts", "--json"))
    assert (change["data"]["added"]["rows"], change["data"]["removed"]["rows"]) == (1, 0)
    assert sql(f"SHOW TABLES FROM {ns}") == [
        ("order_facts",),
        ("order_shares",),
        ("orders",),
        ("region_totals",),
    ]

    for merge in second, first:
        tarn("merge", merge.parents[1], "--into", "main", "--strict")
    assert tarn.head("main") == second.id
    assert sql.rows(ns, "order_facts") == facts

    # No branch ever had this row, so the view reads main.
    sql(f"INSERT INTO {ns}.orders VALUES (4, 'us', -5)")
    assert sql.rows(ns, "order_shares") == [(1, 25), (2, 100), (3, 75), (4, -25)]

    before, night = tarn.head("main"), nightly("--select", "order_facts")
    assert night.returncode != 0
    assert "FAIL 1 amounts_are_positive" in night.stdout
    assert tarn.head("main") == before
    [kept] = nightly_branches()
    assert sql.rows(f"{ns}@{kept}", "order_facts") == [*facts, (4, "us", -5)]

    # On a branch, the same view reads the branch.
    sql(f"DELETE FROM {ns}.orders WHERE id = 4")
    assert sql.rows(ns, "order_shares") == [(1, 25), (2, 100), (3, 75)]
    assert (4, -25) in sql.rows(f"{ns}@{kept}", "order_shares")
    tarn("branch", "delete", kept)
