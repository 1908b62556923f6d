"""The write-audit-publish scripts of docs/sql.md, in each release of Spark and Trino."""

import json

import pytest

from harness import sql_page, sql_session
from harness.documented import properties


def check_script(sql, heading, tarn, unique):
    before = tarn.head("main")
    selected = []
    for statement in sql_page.script(heading, unique):
        rows = sql(statement)
        if statement.startswith("SELECT"):
            selected.append((rows, tarn.head("main")))

    (diff, at_audit), (published, _), (tagged, _) = selected
    assert diff == [(f"sales_{unique}.orders", "added", 2), (f"sales_{unique}.revenue", "added", 1)]
    assert at_audit == before
    assert published == tagged == [(42,)]
    _, merge = json.loads(tarn("log", "main", "--limit", "2", "--json"))
    assert (merge["message"], merge["meta"]["run"]) == ("Publish March", "42")
    assert tarn.head(f"march_{unique}") == merge["id"]
    assert f"sales_{unique}" not in tarn("table", "list")
    assert f"etl_{unique}" not in tarn("branch", "list")


@pytest.mark.parametrize("release", ["spark41", "spark35"])
def test_spark_publishes(request, release, lake, unique):
    tarn, spark = lake.server.tarn, request.getfixturevalue(release)
    session = sql_session.in_spark(spark, tarn.server_url, f"lake_{unique}", {})

    check_script(session.sql, "Write, audit and publish in Spark", tarn, unique)


def test_trino_publishes(each_trino, lake, unique):
    tarn = lake.server.tarn
    each_trino.catalog(properties(lake.at("main").settings("Trino")), name=f"lake_{unique}")
    sql = sql_session.in_trino(each_trino, tarn.server_url, f"tarn_{unique}", {}).sql

    assert sql("SHOW SCHEMAS") == [("information_schema",), ("system",), ("tarn",)]
    assert sql("SHOW TABLES IN system") == []
    assert sql(
        f"SELECT DISTINCT table_schem FROM system.jdbc.columns WHERE table_cat = 'tarn_{unique}'"
    ) == [("information_schema",)]
    check_script(sql, "Write, audit and publish in Trino", tarn, unique)
