"""What Spark and Trino do to Hive tables on one branch changes no other revision."""

import json

import pytest

from harness.hive_tables import ROWS, check_isolation, contents
from harness.minio import BUCKET

OLD = [1, 2, 3]
TABLES = ("parts", "overwritten", "emptied", "dropped")


def create_in_spark(sql, db, kinds):
    sql(f"CREATE DATABASE {db}")
    for name, stored in zip(TABLES, kinds, strict=True):
        partitioned = "PARTITIONED BY (region)" if name == "parts" else ""
        sql(f"CREATE TABLE {db}.{name} {stored} {partitioned} AS {ROWS}")


@pytest.mark.parametrize("stored", ["USING parquet", "STORED AS parquet"])
def test_spark(spark_hive, tarn, unique, stored):
    sql = spark_hive
    create_in_spark(sql, unique, [stored] * len(TABLES))
    # No call to the metastore follows this, so it is the tag that records it.
    sql(f"INSERT INTO {unique}.dropped VALUES (0, 'eu')")

    def change(db):
        sql(f"INSERT OVERWRITE {db}.parts PARTITION (region = 'eu') VALUES (4)")
        sql(f"ALTER TABLE {db}.parts DROP PARTITION (region = 'us')")
        sql(f"INSERT INTO {db}.parts VALUES (5, 'uk'), (6, 'ch')")
        sql(f"ALTER TABLE {db}.parts RENAME TO {db}.renamed")
        sql(f"ALTER TABLE {db}.overwritten ADD COLUMN note STRING")
        sql(f"INSERT OVERWRITE {db}.overwritten VALUES (7, 'eu', 'new')")
        sql(f"TRUNCATE TABLE {db}.emptied")
        sql(f"DROP TABLE {db}.dropped")

    before = dict.fromkeys(TABLES, OLD) | {"dropped": [0, *OLD]}
    after = {"renamed": [3, 4, 5, 6], "overwritten": [7], "emptied": []}
    check_isolation(sql, tarn, unique, change, before, after)
    assert sql.rows(f"{unique}@old{unique}", "overwritten")[0] == (1, "eu")
    assert sql.rows(f"{unique}@other{unique}", "overwritten") == [(7, "eu", "new")]


@pytest.mark.parametrize("stored", ["USING parquet", "STORED AS parquet", "on S3"])
def test_trino(request, trino, unique, stored):
    if stored == "on S3":
        lake = request.getfixturevalue("lake")
        sql, tarn = trino.hive(lake.over_thrift()), lake.server.tarn
        sql(f"CREATE SCHEMA {unique}")
        for name in TABLES:
            partitioned = "WITH (partitioned_by = ARRAY['region'])" if name == "parts" else ""
            sql(f"CREATE TABLE {unique}.{name} {partitioned} AS {ROWS}")
    else:
        sql, tarn = request.getfixturevalue("trino_hive"), request.getfixturevalue("tarn")
        create_in_spark(request.getfixturevalue("spark_hive"), unique, [stored] * len(TABLES))
    (catalog,) = sql.column("SELECT current_catalog")
    behavior = f"SESSION {catalog}.insert_existing_partitions_behavior"

    def change(db):
        sql(f"INSERT INTO {db}.parts VALUES (5, 'uk'), (6, 'ch')")
        sql(f"DELETE FROM {db}.parts WHERE region = 'us'")
        sql(f"ALTER TABLE {db}.overwritten ADD COLUMN note varchar")
        sql(f"SET {behavior} = 'OVERWRITE'")
        try:
            sql(f"INSERT INTO {db}.parts VALUES (4, 'eu')")
            if stored == "on S3":  # where Trino overwrites only partitions
                sql(f"RESET {behavior}")
                sql(f"DELETE FROM {db}.overwritten")
            sql(f"INSERT INTO {db}.overwritten VALUES (7, 'eu', 'new')")
        finally:
            sql(f"RESET {behavior}")
        sql(f"ALTER TABLE {db}.parts RENAME TO {db}.renamed")
        sql(f"DELETE FROM {db}.emptied")
        sql(f"DROP TABLE {db}.dropped")

    after = {"renamed": [3, 4, 5, 6], "overwritten": [7], "emptied": []}
    check_isolation(sql, tarn, unique, change, dict.fromkeys(TABLES, OLD), after)


def test_branches_merge_by_partition_and_tables_swap_twice(spark_hive, tarn, unique):
    sql, db = spark_hive, unique
    sql(f"CREATE DATABASE {db}")
    sql(f"CREATE TABLE {db}.t USING parquet PARTITIONED BY (region) AS {ROWS}")
    for name, row in {"a": "4, 'ch'", "b": "5, 'fr'", "c": "6, 'ch'"}.items():
        tarn("branch", "create", name + db)
        sql(f"INSERT INTO {db}__{name}{db}.t VALUES ({row})")

    tarn("merge", f"a{db}", "--into", "main")
    tarn("merge", f"b{db}", "--into", "main")
    with pytest.raises(AssertionError, match="(?s)exited 3.*the partition region=ch"):
        tarn("merge", f"c{db}", "--into", "main")
    tarn("merge", f"c{db}", "--into", "main", "--prefer", f"{db}.t=both")
    sql(f"REFRESH TABLE {db}.t")

    old = [1, 2, 3, 4, 5, 6]
    for new in (7, 8):
        sql(f"DROP TABLE IF EXISTS {db}.backup")
        sql(f"CREATE TABLE {db}.staged USING parquet AS SELECT {new} AS id")
        sql(f"ALTER TABLE {db}.t RENAME TO {db}.backup")
        sql(f"ALTER TABLE {db}.staged RENAME TO {db}.t")
        assert contents(sql, db) == {"t": [new], "backup": old}
        old = [new]


def test_an_adopted_table_is_isolated_where_it_lies(spark_hive, tarn, unique):
    sql, db, dev = spark_hive, unique, f"{unique}__dev{unique}"
    sql(f"CREATE DATABASE {db}")
    location = dict(sql(f"DESCRIBE DATABASE {db}"))["Location"].split("/hive/main/")[0] + f"/{db}"
    sql(f"""CREATE TABLE {db}.t USING parquet PARTITIONED BY (region)
        LOCATION '{location}' AS {ROWS}""")

    tarn("table", "adopt", f"{db}.t")
    tarn("branch", "create", f"dev{db}")
    sql(f"INSERT OVERWRITE {dev}.t PARTITION (region = 'eu') VALUES (4)")

    assert contents(sql, db) == {"t": OLD}
    tarn("merge", f"dev{db}", "--into", "main")
    assert contents(sql, db) == {"t": [2, 3, 4]}
    assert sql(f"SELECT id FROM parquet.`{location}`") == [(2,), (3,), (4,)]


@pytest.mark.parametrize("mode", ["isolated", "shared"])
def test_converting_to_iceberg_in_place(trino, lake, unique, mode):
    tarn, db, target = lake.server.tarn, unique, lake.over_thrift()
    hive, iceberg = trino.hive(target), trino.iceberg_over_thrift(target)
    hive(f"CREATE SCHEMA {db}")
    outside = f", external_location = 's3://{BUCKET}/warehouse/{db}'" if mode == "shared" else ""
    stored = f"format = 'PARQUET', partitioned_by = ARRAY['region']{outside}"
    if outside:
        lake.store.files.create_dir(f"{BUCKET}/warehouse/{db}")
        hive(f"CREATE TABLE {db}.t (id int, region varchar) WITH ({stored})")
        writer = trino.hive(target, {"hive.non-managed-table-writes-enabled": "true"})
        writer(f"INSERT INTO {db}.t {ROWS}")
    else:
        hive(f"CREATE TABLE {db}.t WITH ({stored}) AS {ROWS}")
    paths = hive(f'SELECT "$path" FROM {db}.t')
    tarn("tag", "create", f"old{db}")

    iceberg(f"CALL system.migrate('{db}', 't')")
    tarn("table", "adopt", f"{db}.t")

    assert json.loads(tarn("table", "show", f"{db}.t", "--json"))["format"] == "iceberg"
    tarn("branch", "create", f"dev{db}")
    dev = trino.connect(lake.at(f"dev{db}"))
    assert dev(f'SELECT "$path" FROM {db}.t') == paths
    dev(f"DELETE FROM {db}.t WHERE id = 1")
    assert contents(dev, db) == {"t": [2, 3]}
    assert contents(iceberg, db) == contents(hive, f"{db}@old{db}") == {"t": OLD}
