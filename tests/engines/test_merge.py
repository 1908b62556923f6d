"""Engines read tables that they themselves wrote on both sides of a merge."""

import json
import re

import pytest

from harness.client import in_order
from harness.documented import read_page
from harness.pyiceberg_engine import connect_as_documented
from harness.workspace import as_arrow

START = [(1, "eu", 10), (2, "eu", 20), (3, "us", 30), (4, "us", 40), (5, "ap", 50)]


class Sides:
    """Two branches of the lake, `prod` and `etl`, and one engine's connection to each."""

    def __init__(self, engine, lake, unique, create):
        self.tarn, self.table = lake.server.tarn, f"{unique}.t"
        self.prod_name, self.etl_name = f"prod_{unique}", f"etl_{unique}"
        self.tarn("branch", "create", self.prod_name)
        self.prod = engine.connect(lake.at(self.prod_name))
        self.prod(f"CREATE SCHEMA {unique}")
        columns = "id BIGINT, region VARCHAR(9), amount BIGINT"
        self.prod(f"CREATE TABLE {self.table} ({columns}) {create}")
        for rows in (START[::2], START[1::2]):
            self.prod(f"INSERT INTO {self.table} VALUES {', '.join(map(str, rows))}")
        self.tarn("branch", "create", self.etl_name, "--from", self.prod_name)
        self.etl = engine.connect(lake.at(self.etl_name))

    def merge(self):
        self.tarn("merge", self.etl_name, "--into", self.prod_name)
        return self.tarn.head(self.prod_name)

    def merge_back(self):
        self.tarn("merge", self.prod_name, "--into", self.etl_name)

    def revert(self, commit):
        self.tarn("revert", commit, "--on", self.prod_name)
        return self.tarn.head(self.prod_name)

    def rows(self, sql=None):
        return (sql or self.prod)(f"SELECT id, region, amount FROM {self.table}")


def spark_table(version, mode):
    modes = "".join(f", 'write.{verb}.mode' = '{mode}'" for verb in ("delete", "update", "merge"))
    properties = f"'format-version' = '{version}'{modes}"
    return f"USING iceberg PARTITIONED BY (region) TBLPROPERTIES ({properties})"


def compact(sql, table, region):
    sql(f"""CALL system.rewrite_data_files(table => '{table}', where => 'region = "{region}"',
            options => map('rewrite-all', 'true'))""")


def change_both_sides(s, compact_us):
    """The branch works on eu and compacts us; production ingests into us and deletes from ap."""
    s.etl(f"DELETE FROM {s.table} WHERE id = 1")
    s.etl(f"UPDATE {s.table} SET amount = 21 WHERE id = 2")
    compact_us()
    s.etl(f"ALTER TABLE {s.table} ADD COLUMN note VARCHAR(9)")
    s.etl(f"INSERT INTO {s.table} VALUES (6, 'eu', 60, 'new'), (7, 'us', 70, 'new')")
    s.prod(f"INSERT INTO {s.table} VALUES (8, 'us', 80), (9, 'ap', 90)")
    s.prod(f"DELETE FROM {s.table} WHERE id = 5")
    before = [*START[:4], (8, "us", 80), (9, "ap", 90)]
    after = in_order([(2, "eu", 21), (6, "eu", 60), (7, "us", 70), *before[2:]])
    return before, after


def merge_and_undo(s, before, after):
    merge = s.merge()
    assert s.rows() == after
    assert s.prod(f"SELECT id FROM {s.table} WHERE note = 'new'") == [(6,), (7,)]
    assert s.prod(f"SELECT count(*) FROM {s.table} WHERE region = 'us'") == [(4,)]

    # The engine goes on writing on top of Tarn's snapshots, and the revert keeps that.
    s.prod(f"INSERT INTO {s.table} VALUES (10, 'us', 100, NULL)")
    revert = s.revert(merge)
    assert s.rows() == [*before, (10, "us", 100)]
    s.revert(revert)
    assert s.rows() == [*after, (10, "us", 100)]
    s.prod(f"DELETE FROM {s.table} WHERE id = 6")
    expected = [row for row in [*after, (10, "us", 100)] if row[0] != 6]
    assert s.rows() == expected
    return expected


@pytest.mark.parametrize(
    ("version", "mode"), [(1, "copy-on-write"), (2, "merge-on-read"), (3, "merge-on-read")]
)
def test_spark_on_both_sides(spark41, trino, lake, unique, version, mode):
    s = Sides(spark41, lake, unique, spark_table(version, mode))
    before, after = change_both_sides(s, lambda: compact(s.etl, s.table, "us"))
    expected = merge_and_undo(s, before, after)

    assert s.prod(f"SELECT count(*) FROM {s.table}") == [(len(expected),)]
    assert s.prod(f"SELECT count(*) > 0 FROM {s.table}.all_entries") == [(True,)]
    if version == 3:
        assert s.prod(f"SELECT count(DISTINCT _row_id) FROM {s.table}") == [(len(expected),)]
    else:
        assert s.rows(trino.connect(lake.at(s.prod_name))) == expected
    s.merge_back()
    assert s.rows(s.etl) == expected
    compact(s.prod, s.table, "eu")
    s.prod(f"CALL system.rewrite_manifests('{s.table}')")
    assert s.rows() == expected
    s.tarn("restore", s.table, "--from", f"{s.etl_name}~4", "--on", s.prod_name)
    assert s.rows() == s.prod(f"SELECT id, region, amount FROM {unique}.`t@{s.etl_name}~4`")


def test_trino_on_both_sides(each_trino, spark41, lake, unique):
    s = Sides(each_trino, lake, unique, "WITH (partitioning = ARRAY['region'])")
    optimize = f"ALTER TABLE {s.table} EXECUTE optimize WHERE region = 'us'"
    before, after = change_both_sides(s, lambda: s.etl(optimize))

    # The docs' queries for the changed rows, from before the branch's new column.
    schemas = json.loads(s.tarn("log", s.etl_name, "--json"))
    updated = next(c["parents"][0] for c in schemas if c["message"].startswith("Change the schema"))
    page = read_page("rows.md")
    for engine, name in ((spark41, "Spark"), (each_trino, "Trino")):
        query = re.search(rf"-- {name}:.*\n(.*)", page)[1].replace("lake.", "")
        query = query.replace("sales", unique).replace("orders", "t")
        query = query.replace("@etl", f"@{updated}").replace("@main", f"@{s.prod_name}")
        assert engine.connect(lake.at("main"))(query) == [(2, "eu", 21), START[4]], name

    expected = merge_and_undo(s, before, after)
    assert s.rows(spark41.connect(lake.at(s.prod_name))) == expected
    s.merge_back()
    assert s.rows(s.etl) == expected


def test_awkward_partition_values_stay_apart_and_intact(spark41, lake, unique):
    s = Sides(spark41, lake, unique, "USING iceberg")
    table = f"{unique}.typed"
    s.prod(f"""CREATE TABLE {table}
               (id INT, ts TIMESTAMP, price DECIMAL(9, 2), `a b` STRING, d DATE) USING iceberg
               PARTITIONED BY (days(ts), price, truncate(2, `a b`), d, bucket(4, id))""")
    values = "({}, TIMESTAMP '1969-12-31 23:00:00', -1.50, 'é/x', {})".format
    march = "DATE '2026-03-01'"
    s.prod(f"INSERT INTO {table} VALUES {values(1, 'NULL')}, {values(2, march)}")
    s.merge_back()
    s.etl(f"DELETE FROM {table} WHERE id = 1")
    s.etl(f"INSERT INTO {table} VALUES {values(3, 'NULL')}")
    s.prod(f"INSERT INTO {table} VALUES {values(4, march)}")
    assert "price=-1.50" in s.tarn("diff", s.prod_name, s.etl_name, "--merge-base")
    s.merge()
    where = "price = -1.50 AND `a b` = 'é/x' AND ts < TIMESTAMP '1970-01-01 00:00:00'"
    assert s.prod(f"SELECT id FROM {table} WHERE {where}") == [(2,), (3,), (4,)]
    assert s.prod(f"SELECT id FROM {table} WHERE d IS NULL") == [(3,)]


def test_a_replaced_table_merges_and_reverts(spark41, trino, lake, unique):
    s = Sides(spark41, lake, unique, spark_table(2, "copy-on-write"))
    s.etl(f"""CREATE OR REPLACE TABLE {s.table} USING iceberg
              AS SELECT 7L AS id, 'eu' AS region, 70L AS amount, 'x' AS extra""")
    merge = s.merge()
    reader = trino.connect(lake.at(s.prod_name))
    assert s.rows() == s.rows(reader) == [(7, "eu", 70)]
    s.revert(merge)
    assert s.prod(f"SELECT * FROM {s.table}") == s.rows(reader) == START


def test_overwrites_of_one_partition_merge_only_with_a_key(spark41, lake, unique):
    s = Sides(spark41, lake, unique, spark_table(2, "merge-on-read"))
    s.etl(f"INSERT OVERWRITE {s.table} PARTITION (region = 'sa') VALUES (6, 60)")
    s.prod(f"INSERT OVERWRITE {s.table} PARTITION (region = 'sa') VALUES (7, 70)")
    with pytest.raises(AssertionError, match=rf"(?s)exited 3.*no key.*--key {s.table}=id,"):
        s.merge()
    assert s.rows() == [*START, (7, "sa", 70)]
    s.tarn("merge", s.etl_name, "--into", s.prod_name, "--key", f"{s.table}=id")
    assert s.rows() == [*START, (6, "sa", 60), (7, "sa", 70)]


def test_duckdb_and_pyiceberg_on_the_two_sides(duckdb, spark41, lake, unique):
    s = Sides(spark41, lake, unique, spark_table(2, "merge-on-read"))
    duck = duckdb.connect(lake.at(s.etl_name), unique)
    duck(f"INSERT INTO {s.table} VALUES (6, 'eu', 60), (7, 'eu', 70)")
    duck(f"DELETE FROM {s.table} WHERE id IN (1, 6)")
    python = connect_as_documented(lake.at(s.prod_name))
    python.catalog.load_table(s.table).append(as_arrow([(8, "us", 80)]))
    s.merge()

    expected = [*START[1:], (7, "eu", 70), (8, "us", 80)]
    assert s.rows() == python.rows(unique, "t") == expected
    assert s.rows(duckdb.connect(lake.at(s.prod_name), unique)) == expected
    shown = json.loads(s.tarn("table", "head", s.table, "--at", s.prod_name, "--json"))
    assert in_order(shown["rows"]) == expected
