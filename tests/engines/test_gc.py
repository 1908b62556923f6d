"""Garbage collection and erasure on S3, judged by what Spark and Trino read and by the bucket."""

import json
import math
import random
import time
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import count, islice
from urllib.parse import unquote

import pytest

from harness.front import in_front_of
from harness.python_client import package
from harness.server import serve

SEED = 1
NS = "shop"
# Both engines write `positions`, which has format 2. Trino 434 cannot read `vectors`, in format 3.
ICEBERG = ("positions", "vectors")
# Trino makes and writes these two.
OVER_THRIFT = ("hive", "delta")
AT_ONCE = ("--grace", "0s", "--yes")


def stored(lake):
    return {f"s3://{path}" for path, _ in lake.store.objects()}


def content(lake, location):
    with lake.store.files.open_input_stream(location.removeprefix("s3://"), None) as file:
        return file.read()


def under(folder, locations):
    return {location for location in locations if location.startswith(f"{folder}/")}


def union(queries):
    return " UNION ALL ".join(queries)


def verify(tarn):
    verdict = json.loads(tarn("verify", "--json"))
    assert verdict["problem_count"] == 0
    assert verdict["files"] > 0
    return verdict


@dataclass(frozen=True)
class Version:
    """The ids that a table had at a commit, at which a branch still stood at `time`."""

    branch: str
    commit: str
    table: str
    ids: frozenset[int]
    time: float


class Shop:
    """Changes tables through the engines, and keeps its own account of their rows.

    Every table has the columns `id` and `part`, and is partitioned by the second.
    """

    def __init__(self, lake, front, spark, trino, trino476):
        self.lake, self.tarn, self.random = lake, lake.server.tarn, random.Random(SEED)
        self.api, self.front = package.Client(self.tarn.server_url), front
        target = replace(lake.at("main"), iceberg_uri=f"{front.url}/iceberg")
        self.spark, self.trino = spark.connect(target), trino.connect(target)
        self.refs: dict[str, dict[str, frozenset[int]]] = {"main": {}}
        self.history: list[Version] = []
        self._numbers, self._trinos = count(), (trino, trino476)
        self.spark(f"CREATE NAMESPACE {NS}")

    @cached_property
    def over_thrift(self):
        (trino, trino476), target = self._trinos, self.lake.over_thrift()
        return {"hive": trino.hive(target), "delta": trino476.delta(target)}

    def engines(self, table):
        if table in OVER_THRIFT:
            return [self.over_thrift[table]]
        return [self.spark] if table == "vectors" else [self.spark, self.trino]

    def name(self, sql, revision, table):
        if sql is self.spark:
            return sql.name(NS, f"{table}@{revision}")
        return sql.name(f"{NS}@{revision}", table)

    def note(self, branch, **tables):
        """Note the rows of the tables that have just changed."""
        if tables.keys() & OVER_THRIFT:
            self.api.record(branch)
        commit, now = self.api.commit(branch).id, time.time()
        for table, ids in tables.items():
            self.refs[branch][table] = frozenset(ids)
            self.history.append(Version(branch, commit, table, frozenset(ids), now))

    def new_rows(self, *parts):
        """Return ids and their VALUES. An id's last digit is its partition."""
        ids = {10 * number + part for part in parts for number in islice(self._numbers, 5)}
        return ids, "VALUES " + ", ".join(f"({row_id}, {row_id % 10})" for row_id in sorted(ids))

    def create(self, table, format_version=2):
        ids, values = self.new_rows(0, 1)
        rows = f"SELECT * FROM ({values}) AS v(id, part)"
        if table in OVER_THRIFT:
            self.over_thrift[table](
                f"CREATE TABLE {NS}.{table} WITH (partitioned_by = ARRAY['part']) AS {rows}"
            )
        else:
            self.spark(f"""CREATE TABLE {NS}.{table} USING iceberg PARTITIONED BY (part)
                TBLPROPERTIES ('format-version' = '{format_version}',
                               'write.delete.mode' = 'merge-on-read') AS {rows}""")
        self.note("main", **{table: ids})

    def append(self, sql, branch, table, part):
        ids, values = self.new_rows(part)
        sql(f"INSERT INTO {self.name(sql, branch, table)} {values}")
        self.note(branch, **{table: self.refs[branch][table] | ids})

    def delete(self, sql, branch, table, part):
        """Delete one row or, from a Hive table, the whole partition."""
        ids = self.refs[branch][table]
        gone, condition = sorted(i for i in ids if i % 10 == part), f"part = {part}"
        if table != "hive":
            gone = [self.random.choice(gone)]
            condition += f" AND id = {gone[0]}"
        sql(f"DELETE FROM {self.name(sql, branch, table)} WHERE {condition}")
        self.note(branch, **{table: ids.difference(gone)})

    def call(self, procedure, branch, table, more=""):
        self.spark(f"CALL system.{procedure}('{self.name(self.spark, branch, table)}'{more})")

    def compact(self, sql, branch, table, part):
        if sql is self.spark:
            more = f", where => 'part = {part}', options => map('rewrite-all', 'true')"
            self.call("rewrite_data_files", branch, table, more)
        else:
            name = self.name(sql, branch, table)
            sql(f"ALTER TABLE {name} EXECUTE optimize WHERE part = {part}")
        self.note(branch, **{table: self.refs[branch][table]})

    def analyze(self, sql, branch, table):
        if sql is self.spark:
            self.call("compute_table_stats", branch, table)
            self.call("compute_partition_stats", branch, table)
        else:
            sql(f"ANALYZE {self.name(sql, branch, table)}")
        self.note(branch, **{table: self.refs[branch][table]})

    def mix(self, *steps):
        """Run (method, branch, table, partition) steps in a random order, by random engines."""
        for change, branch, table, part in self.random.sample(steps, len(steps)):
            change(self.random.choice(self.engines(table)), branch, table, part)

    def create_ref(self, kind, name):
        self.tarn(kind, "create", name, "--from", "main")
        self.refs[name] = dict(self.refs["main"])

    def delete_ref(self, kind, name):
        self.tarn(kind, "delete", name)
        del self.refs[name]

    def drop(self, table):
        if table in OVER_THRIFT:
            self.over_thrift[table](f"DROP TABLE {NS}.{table}")
        else:
            self.trino(f"DROP TABLE {NS}.{table}")
        del self.refs["main"][table]

    def restore(self, table, ref):
        self.tarn("restore", f"{NS}.{table}", "--from", ref, "--on", "main")
        self.note("main", **{table: self.refs[ref][table]})

    def collect(self, *flags):
        """Run a collection, which must have deleted as many objects as it says."""
        before = stored(self.lake)
        report = json.loads(self.tarn("gc", *flags, "--json"))
        assert report["deleted"]["files"] == len(before - stored(self.lake))
        assert report["notes"] == []
        return report

    def check(self, past=()):
        """Every ref and these past versions must have their rows, and all that they name."""
        assert verify(self.tarn)["notes"] == []
        expected = {(ref, t): ids for ref, tables in self.refs.items() for t, ids in tables.items()}
        expected |= {(version.commit, version.table): version.ids for version in past}
        for sql in dict.fromkeys(sql for _, table in expected for sql in self.engines(table)):
            read = {key: [] for key in expected if sql in self.engines(key[1])}
            queries = [f"SELECT '{r}', '{t}', id FROM {self.name(sql, r, t)}" for r, t in read]
            for revision, table, row_id in sql(union(queries)):
                read[revision, table].append(row_id)
            assert read == {key: sorted(expected[key]) for key in read}

        # Metadata tables are slow, so of the past they are read at each table's oldest version.
        oldest = {version.table: version.commit for version in reversed(past)}
        versions = [(ref, table) for ref, tables in self.refs.items() for table in tables]
        versions += [(commit, table) for table, commit in oldest.items()]
        named = self.named([version for version in versions if version[1] in ICEBERG])
        assert named.keys() - stored(self.lake) == set()
        return named

    def show(self, revision, table):
        return self.api.table(f"{NS}.{table}", revision)

    def named(self, versions):
        """Return the kind of each file that these Iceberg (revision, table) pairs name."""
        by_location = {self.show(*version).metadata_location: version for version in versions}
        in_spark, in_trino, kinds = [], [], {}
        for location, (revision, table) in by_location.items():
            name = self.name(self.spark, revision, table)
            in_spark += [
                f"SELECT file, 'metadata' FROM {name}.metadata_log_entries",
                f"SELECT manifest_list, 'manifest list' FROM {name}.snapshots",
                f"SELECT path, 'manifest' FROM {name}.all_manifests",
                f"SELECT file_path, concat(content, ' ', file_format) FROM {name}.all_files",
                # An entry of status 2 says that a file was removed, and outlives the file.
                f"""SELECT file_path, concat(content, ' ', file_format)
                    FROM (SELECT data_file.* FROM {name}.all_entries WHERE status < 2)""",
            ]
            if self.trino in self.engines(table):
                columns = {"files": "file_path", "manifests": "path", "snapshots": "manifest_list"}
                for suffix, column in columns.items():
                    name = self.name(self.trino, revision, f"{table}${suffix}")
                    in_trino.append(f"SELECT {column} FROM {name}")
            # No metadata table lists statistics.
            metadata = json.loads(content(self.lake, location))
            for kind in ("statistics", "partition-statistics"):
                kinds |= {file["statistics-path"]: kind for file in metadata.get(kind, [])}
        kinds |= dict(self.spark(union(in_spark)))
        assert set() < set(self.trino.column(union(in_trino))) <= kinds.keys()
        return kinds


DATA, POSITION_DELETES, DELETION_VECTORS = "0 PARQUET", "1 PARQUET", "1 PUFFIN"
KINDS = {DATA, POSITION_DELETES, DELETION_VECTORS, "statistics", "partition-statistics"}
KINDS |= {"metadata", "manifest list", "manifest"}


@pytest.fixture
def shop(lake, spark41, trino, trino476, binary, tmp_path, unique):
    """A collection covers a whole catalog, so each test has a server and a bucket to itself."""
    store = replace(lake.store, bucket=unique)
    store.files.create_dir(unique)
    flags = ["--warehouse", f"s3://{unique}/warehouse"]
    with (
        serve(binary, tmp_path, *flags, AWS_ENDPOINT_URL=store.endpoint) as server,
        in_front_of(server.tarn.server_url) as front,
    ):
        yield Shop(replace(lake, server=server, store=store), front, spark41, trino, trino476)


def append_during_collections(shop, sql, table):
    """Collect whenever the engine has written its files and its commit is on the way."""
    before, collections = stored(shop.lake), []

    def collect(method, path):
        if method == "POST" and f"/tables/{table}" in path and not path.endswith("/metrics"):
            uncommitted = stored(shop.lake) - before
            collections.append((uncommitted, shop.collect("--grace", "1h", "--yes")))

    shop.front.before = collect
    shop.append(sql, "main", table, 0)
    shop.front.before = None

    uncommitted, report = collections[0]
    assert any(location.endswith(".parquet") for location in uncommitted)
    assert report["waiting"]["files"] >= len(uncommitted)
    assert uncommitted <= stored(shop.lake)


def working_files(shop):
    """Return what main's Hive and Delta tables need in their directories."""
    hive = set(shop.over_thrift["hive"].column(f'SELECT "$path" FROM {NS}.hive'))
    folder = shop.show("main", "delta").location
    delta = under(f"{folder}/_delta_log", stored(shop.lake))
    # A file that the log has removed stays for Delta's own time travel, until a VACUUM.
    for location in [location for location in delta if location[-25:-5].isdigit()]:
        for action in map(json.loads, content(shop.lake, location).splitlines()):
            if "add" in action:
                delta.add(f"{folder}/{unquote(action['add']['path'])}")
    return hive | delta


def test_collections_keep_what_is_retained_and_nothing_else(shop):
    lake, tarn, spark, trino = shop.lake, shop.tarn, shop.spark, shop.trino
    append, delete, compact = shop.append, shop.delete, shop.compact
    for table in ("positions", "dropped", *OVER_THRIFT):
        shop.create(table)
    shop.create("vectors", format_version=3)

    # Each engine leaves delete files and statistics.
    delete(spark, "main", "vectors", 0)
    delete(spark, "main", "positions", 0)
    shop.analyze(spark, "main", "positions")
    delete(trino, "main", "positions", 1)
    shop.analyze(trino, "main", "positions")
    shop.create_ref("tag", "v1")
    shop.drop("dropped")

    # All history is within the default retention, so the writes in progress are the only garbage.
    append_during_collections(shop, spark, "vectors")
    append_during_collections(shop, trino, "positions")
    assert shop.collect(*AT_ONCE)["expired_commits"] == 0
    seen = shop.check(shop.history)
    assert set(seen.values()) == KINDS

    # Two branches change different partitions, with a collection before they merge.
    tarn("retention", "set", "etl", "1d")
    shop.create_ref("branch", "etl")
    shop.mix(
        *[(change, "etl", table, 1) for change in (append, delete) for table in ICEBERG],
        *[(change, "main", table, 0) for change in (compact, delete) for table in ICEBERG],
        (compact, "etl", "positions", 1),
        (delete, "etl", "hive", 1),
        (append, "main", "hive", 0),
        (delete, "etl", "delta", 1),
    )
    report = shop.collect("--keep", "0s", *AT_ONCE)
    assert report["expired_commits"] > 0 and report["deleted"]["files"] > 0
    seen |= shop.check([version for version in shop.history if version.branch == "etl"])

    tarn("merge", "etl", "--into", "main")
    ours, theirs = shop.refs["main"], shop.refs["etl"]
    merged = {
        table: {i for i in ours[table] if i % 10 == 0} | {i for i in theirs[table] if i % 10 == 1}
        for table in ours
    }
    shop.note("main", **merged)
    shop.delete_ref("branch", "etl")
    tarn("retention", "delete", "etl")

    # A retention that ends within main's history. The restores need files that only the tag kept.
    start = time.time()
    shop.restore("dropped", "v1")
    shop.drop("hive")
    shop.restore("hive", "v1")
    shop.mix(
        *[(compact, "main", table, 1) for table in ICEBERG],
        (delete, "main", "hive", 0),
        (append, "main", "delta", 0),
    )
    keep = math.ceil(time.time() - start) + 1
    report = shop.collect("--keep", f"{keep}s", *AT_ONCE)
    assert report["expired_snapshots"] > 0 and report["deleted"]["files"] > 0
    cutoff = datetime.fromisoformat(report["started_at"]).timestamp() - keep
    recent = [v for v in shop.history if v.branch == "main" and v.time > cutoff]
    assert recent
    seen |= shop.check(recent)

    # With main's head alone retained, the bucket must hold its files and no others.
    shop.restore("positions", "v1")
    shop.drop("dropped")
    compact(spark, "main", "positions", 0)
    delete(spark, "main", "vectors", 1)
    shop.analyze(spark, "main", "positions")
    shop.delete_ref("tag", "v1")
    for _ in range(2):
        shop.collect("--keep", "0s", *AT_ONCE)
    named, working, left = shop.check(), working_files(shop), stored(lake)
    recorded = under(f"s3://{lake.store.bucket}/warehouse/hive-files", left)
    assert left - recorded == named.keys() | working
    # Tarn keeps one copy of each file of a Hive or Delta table, but for Trino's statistics.
    originals = [content(lake, f) for f in working if "/_trino_meta/" not in f]
    assert sorted(content(lake, f) for f in recorded) == sorted(originals)
    assert set(named.values()) == KINDS
    assert {kind for location, kind in seen.items() if location not in left} == KINDS
    with pytest.raises(Exception, match="expired"):
        spark.rows(NS, f"positions@{shop.history[0].commit}")


def test_an_erased_table_lives_on_without_its_past(shop):
    lake, table = shop.lake, "positions"
    shop.create(table)
    shop.create_ref("tag", "v1")
    shop.delete(shop.spark, "main", table, 0)
    old = stored(lake)
    with pytest.raises(AssertionError, match="must be rewritten first"):
        shop.tarn("erase", f"{NS}.{table}", "--yes")
    shop.call("rewrite_data_files", "main", table, ", options => map('rewrite-all', 'true')")

    shop.tarn("erase", f"{NS}.{table}", "--yes")

    assert old & stored(lake) == set()
    assert verify(shop.tarn)["notes"] == [f"{NS}.{table} is erased at v1."]
    with pytest.raises(Exception, match="was erased"):
        shop.spark.rows(f"{NS}@v1", table)
    # Trino has the server's words only as the cause of its own.
    with pytest.raises(Exception, match="Failed to load table") as refusal:
        shop.trino.rows(f"{NS}@v1", table)
    assert "was erased" in str(refusal.value.failure_info)
    shop.delete_ref("tag", "v1")
    assert shop.check().keys() == stored(lake)
    for sql in shop.engines(table):
        shop.append(sql, "main", table, 1)
    shop.check()
