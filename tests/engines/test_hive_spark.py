"""The life of Hive tables in Spark, whose results Trino reads."""

import pytest

# Hive escapes most of these in a partition's folder.
REGIONS = ["a/b=c", "50% é#", 'say "no"', None]
each_kind = pytest.mark.parametrize("stored", ["USING parquet", "STORED AS orc"])


@pytest.fixture(params=["main", "branch"])
def db(request, spark_hive, tarn, unique):
    """An empty database, as Spark spells it on main or on a branch. The test drops it there."""
    spark_hive(f"CREATE DATABASE {unique}")
    on_branch = request.param == "branch"
    if on_branch:
        tarn("branch", "create", f"dev{unique}")
    head = tarn.head("main")
    yield f"{unique}__dev{unique}" if on_branch else unique
    assert (tarn.head("main") == head) == on_branch
    assert spark_hive(f"SHOW DATABASES LIKE '{unique}'") == ([(unique,)] if on_branch else [])


@each_kind
def test_the_life_of_a_table(spark_hive, trino_hive, db, stored):
    sql = spark_hive
    sql(f"CREATE TABLE {db}.t {stored} AS SELECT 1 AS id")
    sql(f"INSERT INTO {db}.t VALUES (2)")
    assert sql(f"SELECT id FROM {db}.t WHERE id > 1") == [(2,)]
    sql(f"INSERT OVERWRITE {db}.t VALUES (3)")
    sql(f"ALTER TABLE {db}.t ADD COLUMNS (note STRING)")
    sql(f"INSERT INTO {db}.t VALUES (4, 'new')")
    sql(f"ALTER TABLE {db}.t RENAME TO {db}.renamed")
    assert sql.rows(db, "renamed") == trino_hive.rows(db, "renamed") == [(3, None), (4, "new")]

    sql(f"ANALYZE TABLE {db}.renamed COMPUTE STATISTICS FOR COLUMNS id")
    assert ("max", "4") in sql(f"DESCRIBE EXTENDED {db}.renamed id")

    upper = "org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper"
    sql(f"CREATE FUNCTION {db}.shout AS '{upper}'")
    sql(f"CREATE VIEW {db}.notes AS SELECT {db}.shout(note) AS note FROM {db}.renamed WHERE id = 4")
    assert sql.rows(db, "notes") == [("NEW",)]
    assert sql.column(f"SHOW USER FUNCTIONS IN {db}") == [f"spark_catalog.{db}.shout"]
    assert [row[1] for row in sql(f"SHOW VIEWS IN {db}")] == ["notes"]
    sql(f"DROP VIEW {db}.notes")

    sql(f"DROP TABLE {db}.renamed")
    sql(f"CREATE TABLE {db}.renamed {stored} AS SELECT 5 AS id")
    sql(f"CREATE TABLE {db}.t (id INT) {stored}")
    assert sql(f"SELECT * FROM {db}.renamed UNION ALL SELECT * FROM {db}.t") == [(5,)]
    sql(f"DROP DATABASE {db} CASCADE")


@each_kind
def test_the_life_of_a_partitioned_table(spark_hive, trino_hive, db, stored):
    sql = spark_hive
    rows = ", ".join(
        f"({i}, {repr(region) if region else 'NULL'}, {8 + i}, DATE '2024-01-0{i}')"
        for i, region in enumerate(REGIONS, 1)
    )
    sql(f"""CREATE TABLE {db}.t {stored} PARTITIONED BY (Region, n, day)
            AS SELECT * FROM VALUES {rows} AS v(id, Region, n, day)""")

    def ids(condition):
        return sorted(sql.column(f"SELECT id FROM {db}.t WHERE {condition}"))

    assert ids("""region IN ('a/b=c', 'say "no"')""") == [1, 3]
    assert ids("Region LIKE '50%' OR region = 'a/b=c'") == [1, 2]
    assert ids("region IS NULL") == [4]
    assert ids("n > 9 AND day <= DATE '2024-01-03'") == [2, 3]
    assert trino_hive(f"SELECT id, region FROM {db}.t") == list(enumerate(REGIONS, 1))

    first = "PARTITION (Region = 'a/b=c', n = 9, day = '2024-01-01')"
    moved = "PARTITION (Region = 'eu', n = 9, day = '2024-01-01')"
    sql(f"INSERT OVERWRITE {db}.t {first} VALUES (5)")
    sql(f"ALTER TABLE {db}.t {first} RENAME TO {moved}")
    sql(f"INSERT INTO {db}.t {moved} VALUES (6)")
    assert ids("region = 'eu'") == [5, 6]
    sql(f"ANALYZE TABLE {db}.t {moved} COMPUTE STATISTICS")
    assert "2 rows" in str(sql(f"DESCRIBE EXTENDED {db}.t {moved}"))

    sql(f"ALTER TABLE {db}.t DROP {moved}")
    sql(f"ALTER TABLE {db}.t ADD COLUMNS (note STRING)")
    sql(f"INSERT INTO {db}.t {moved} VALUES (7, 'new')")
    sql(f"ALTER TABLE {db}.t RENAME TO {db}.renamed")

    location = dict(row[:2] for row in sql(f"DESCRIBE EXTENDED {db}.renamed"))["Location"]
    column = "Region" if stored.startswith("USING") else "region"
    sql(f"""INSERT OVERWRITE DIRECTORY '{location}/{column}=us/n=1/day=2024-02-01'
            USING {stored.split()[-1]} SELECT 8 AS id, 'found' AS note""")
    sql(f"MSCK REPAIR TABLE {db}.renamed")

    query = f"SELECT id, note FROM {db}.renamed"
    expected = [(2, None), (3, None), (4, None), (7, "new"), (8, "found")]
    assert sql(query) == trino_hive(query) == expected
    sql(f"DROP TABLE {db}.renamed")
    sql(f"DROP DATABASE {db}")
