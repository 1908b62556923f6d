"""Delta Lake in Spark judges the commit by which Tarn undoes a change."""

import json
import time
from pathlib import Path


def location(tarn, table):
    shown = json.loads(tarn("table", "show", table, "--json"))["location"]
    return Path(shown.removeprefix("file:"))


def commits(folder):
    return sorted((folder / "_delta_log").glob("?" * 20 + ".json"))


def actions(commit, kind):
    lines = map(json.loads, commit.read_text().splitlines())
    return [line[kind] for line in lines if kind in line]


def test_a_restore_keeps_the_protocol_and_the_counters(spark_delta, tarn, unique):
    sql, table, good = spark_delta.hive(), f"{unique}.t", f"good{unique}"
    sql(f"CREATE DATABASE {unique}")
    sql(f"""CREATE TABLE {table} (id BIGINT, note STRING) USING delta TBLPROPERTIES (
        'delta.enableRowTracking' = 'true', 'delta.enableInCommitTimestamps' = 'true',
        'delta.feature.identityColumns' = 'supported')""")
    folder = location(tarn, table)

    # Spark's SQL cannot declare an identity column here. The commit also comes from a fast clock.
    [definition] = actions(commits(folder)[0], "metaData")
    schema = json.loads(definition["schemaString"])
    identity = {"start": 1, "step": 1, "allowExplicitInsert": False}
    schema["fields"][0]["metadata"] = {f"delta.identity.{k}": v for k, v in identity.items()}
    info = {"inCommitTimestamp": int(time.time() + 3600) * 1000, "operation": "CHANGE COLUMN"}
    lines = [{"commitInfo": info}, {"metaData": definition | {"schemaString": json.dumps(schema)}}]
    (folder / "_delta_log" / f"{1:020}.json").write_text("\n".join(map(json.dumps, lines)))
    sql(f"REFRESH TABLE {table}")

    sql(f"INSERT INTO {table} (note) VALUES ('kept')")
    tarn("tag", "create", good)
    sql(f"INSERT INTO {table} (note) VALUES ('undone')")
    sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')")
    read = f"SELECT note, id, _metadata.row_id FROM {table} ORDER BY id"
    kept, undone = sql(read)

    tarn("restore", table, "--from", good, "--on", "main")
    sql(f"INSERT INTO {table} (note) VALUES ('later')")

    first, later = sql(read)
    history = sorted(sql(f"DESCRIBE HISTORY {table}"), key=lambda row: row[0])
    restore = commits(folder)[-2]
    stamps = [actions(c, "commitInfo")[0]["inCommitTimestamp"] for c in commits(folder)]
    [removed] = actions(restore, "remove")
    properties = dict(sql(f"SHOW TBLPROPERTIES {table}"))
    assert {
        "operation": history[-2][4],
        "rows": (first, later[0]),
        "new identity": later[1] > undone[1],
        "new row id": later[2] > undone[2],
        "times in order": stamps == sorted(set(stamps)),
        "removed": (removed.get("baseRowId"), removed.get("defaultRowCommitVersion")),
        "feature": properties.get("delta.feature.deletionVectors"),
        "property": properties.get("delta.enableDeletionVectors"),
    } == {
        "operation": "RESTORE",
        "rows": (kept, "later"),
        "new identity": True,
        "new row id": True,
        "times in order": True,
        "removed": (undone[2], 3),
        "feature": "supported",
        "property": None,
    }


def test_an_append_only_table_is_restored_without_a_removal(spark_delta, tarn, unique):
    sql, table, good = spark_delta.hive(), f"{unique}.t", f"good{unique}"
    sql(f"CREATE DATABASE {unique}")
    sql(f"""CREATE TABLE {table} USING delta TBLPROPERTIES ('delta.appendOnly' = 'true')
        AS SELECT 1 AS id""")
    tarn("tag", "create", good)
    sql(f"INSERT INTO {table} VALUES (2)")

    tarn("restore", table, "--from", good, "--on", "main")

    sql(f"REFRESH TABLE {table}")
    assert sql(f"SELECT id FROM {table}") == [(1,)]
    assert not any(actions(commit, "remove") for commit in commits(location(tarn, table)))
