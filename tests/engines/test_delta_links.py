"""On S3, a branch of a Delta table names the files that it inherits by absolute paths."""

import json
import sys

import pytest
from deltalake import DeltaTable
from pyarrow.fs import FileSelector

from harness import provided, spark_process

ROWS = "(1, 'eu'), (2, 'eu'), (3, 'a/b c%'), (4, 'a/b c%'), (5, NULL), (6, NULL)"


@pytest.fixture(scope="module")
def spark(lake, tmp_path_factory):
    jar, directory = provided("ICEBERG_SPARK_JAR"), tmp_path_factory.mktemp("delta-s3-")
    with spark_process.start(
        sys.executable, jar, "4", directory, lake.over_thrift(), with_delta=True
    ) as running:
        yield running.hive()


@pytest.fixture(scope="module")
def delta476(trino476, lake):
    return trino476.delta(lake.over_thrift(), {"delta.vacuum.min-retention": "0s"})


def location(lake, table, revision):
    lake.server.tarn("sync", "--on", revision, "--table", table)
    shown = lake.server.tarn("table", "show", table, "--at", revision, "--json")
    return json.loads(shown)["location"]


def data_files(lake, folder):
    listed = lake.store.files.get_file_info(FileSelector(folder.removeprefix("s3://"), False, True))
    return [file.path for file in listed if file.is_file and "/_delta_log/" not in file.path]


def ids(sql, table):
    return sorted(row[0] for row in sql(f"SELECT id FROM {table}"))


def attempt(what, action):
    try:
        print("TRY", what, "->", action())
    except BaseException as error:
        print("TRY", what, "FAILED", type(error), str(error)[:400])


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_try(spark, delta476, trino, duckdb, lake, unique, vectors):
    tarn, main, dev = lake.server.tarn, f"{unique}.t", f"{unique}__dev{unique}.t"
    delta476(f"CREATE SCHEMA {unique}")
    delta476(f"""CREATE TABLE {main} WITH (partitioned_by = ARRAY['region'], checkpoint_interval = 4,
        deletion_vectors_enabled = {vectors}) AS SELECT * FROM (VALUES {ROWS}) AS v(id, region)""")
    for n in range(10, 21):
        delta476(f"INSERT INTO {main} VALUES ({n}, 'x'), ({n + 100}, 'x')")
    delta476(f"DELETE FROM {main} WHERE id > 100 AND id < 119")
    tarn("branch", "create", f"dev{unique}")
    folder = location(lake, main, f"dev{unique}")
    assert data_files(lake, folder) == []
    options = {"AWS_ENDPOINT_URL": lake.store.endpoint, "AWS_ALLOW_HTTP": "true"}
    old = trino.delta(lake.over_thrift())
    def everyone():
        attempt("476", lambda: ids(delta476, dev))
        attempt("spark", lambda: ids(spark, dev))
        attempt("434", lambda: ids(old, dev))
        attempt("duck", lambda: ids(duckdb.on_s3(lake.store.address), f"delta_scan('{folder}')"))
        attempt("rs arrow", lambda: sorted(DeltaTable(folder, storage_options=options).to_pyarrow_table()["id"].to_pylist()))
        from deltalake import QueryBuilder
        attempt("rs sql", lambda: QueryBuilder().register("t", DeltaTable(folder, storage_options=options)).execute("select id from t order by 1").read_all()["id"].to_pylist())
    everyone()
    attempt("434 delete", lambda: old(f"DELETE FROM {dev} WHERE id = 12"))
    attempt("476 delete", lambda: delta476(f"DELETE FROM {dev} WHERE id IN (3, 10)"))
    attempt("476 update", lambda: delta476(f"UPDATE {dev} SET id = 50 WHERE id = 5"))
    attempt("476 partition", lambda: delta476(f"DELETE FROM {dev} WHERE region = 'eu'"))
    attempt("spark update", lambda: spark(f"UPDATE {dev} SET id = 1190 WHERE id = 119"))
    attempt("spark delete", lambda: spark(f"DELETE FROM {dev} WHERE id = 11"))
    attempt("476 history", lambda: delta476(f'SELECT version, operation FROM {unique}__dev{unique}."t$history"'))
    attempt("spark travel", lambda: ids(spark, f"{dev} VERSION AS OF 2"))
    everyone()
    attempt("rs vacuum", lambda: DeltaTable(folder, storage_options=options).vacuum(0, dry_run=False, enforce_retention_duration=False))
    attempt("476 optimize", lambda: delta476(f"ALTER TABLE {dev} EXECUTE optimize"))
    attempt("476 vacuum", lambda: delta476(f"CALL system.vacuum('{unique}__dev{unique}', 't', '0s')"))
    attempt("476", lambda: ids(delta476, dev))
    attempt("main", lambda: ids(delta476, main))
    print("TRY", tarn("merge", f"dev{unique}", "--into", "main"))
    attempt("main", lambda: ids(delta476, main))
    attempt("main", lambda: ids(spark, main))
    attempt("main", lambda: ids(old, main))
    print("TRY", tarn("log"), tarn("verify"))
