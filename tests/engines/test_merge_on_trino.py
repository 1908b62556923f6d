"""Each history is made on two servers. One merges its rows itself, and the other must ask Trino."""

import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, time
from decimal import Decimal
from http.client import HTTPConnection
from threading import Event
from time import sleep
from urllib.parse import unquote

import pyarrow as pa
import pytest
from pyarrow import parquet
from pyarrow.fs import FileSelector
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import ForbiddenError, NoSuchTableError, RESTError
from pyiceberg.table import Table
from pyiceberg.transforms import BucketTransform, IdentityTransform
from pyiceberg.types import StringType

from harness import iceberg_go, minio, provided
from harness.documented import Target, example, properties
from harness.front import in_front_of
from harness.server import serve

CATALOG = "merging"
FOLDER = "on-trino"
KEYED = {"tarn.merge.key": "id"}
PLAIN = pa.schema([("id", pa.int64()), ("region", pa.string()), ("amount", pa.int64())])
ODD = {
    'it\'s "odd"': (pa.string(), "ü'"),
    "ratio": (pa.float64(), float("nan")),
    "small": (pa.float32(), 0.0),
    "price": (pa.decimal128(20, 2), Decimal("-1.50")),
    "day": (pa.date32(), date(1500, 3, 1)),
    "clock": (pa.time64("us"), time(1, 2, 3, 4)),
    "local": (pa.timestamp("us"), datetime(1969, 1, 1, 0, 0, 0, 1)),
    "at": (pa.timestamp("us", "UTC"), datetime(2026, 3, 1, 0, 0, 0, 1, UTC)),
    "flag": (pa.bool_(), True),
    "blob": (pa.binary(), b"\0\xff"),
    "tags": (pa.list_(pa.string()), ["a", None]),
    "counts": (pa.map_(pa.string(), pa.float64()), [("b", None), ("a", float("nan"))]),
    "Place": (pa.struct([("City", pa.string()), ("zip", pa.int32())]), {"City": None, "zip": None}),
}
WIDE = pa.schema([*PLAIN, *((name, kind) for name, (kind, _) in ODD.items())])


class Story:
    """One table on one server, with a branch for each side."""

    def __init__(self, server, lake, trino, name, token=None):
        self.server, self.store, self.trino, self.name = server, lake.store, trino, name
        self.source, self.target, self.table = f"source-{name}", f"target-{name}", f"{name}.t"
        self.token, self.outcomes = token, []
        # PyIceberg neither writes format 3 nor reads equality deletes.
        self.needs_go = False

    def at(self, branch):
        return Target(self.server.iceberg_uri, branch, self.store.address)

    def tarn(self, *arguments):
        return self.server.tarn(
            *arguments, *(["--token", self.token] if self.token else [])
        ).strip()

    def catalog(self, branch, token=None):
        settings = {"s3.endpoint": self.store.endpoint, "s3.region": provided("AWS_REGION")}
        if self.token:
            settings["token"] = token or self.token
        return RestCatalog("tarn", uri=self.server.iceberg_uri, warehouse=branch, **settings)

    def load(self, branch):
        return self.catalog(branch).load_table(self.table)

    def go(self, branch, action, **arguments):
        return iceberg_go.connect(self.at(branch))(action, self.name, "t", **arguments)

    def head(self, branch):
        return json.loads(self.tarn("log", branch, "--json"))[0]["id"]

    def start(self, rows, schema=PLAIN, by=None, **settings):
        self.tarn("branch", "create", self.target)
        catalog = self.catalog(self.target)
        catalog.create_namespace(self.name)
        table = catalog.create_table(self.table, schema, properties=settings)
        if by:
            table.update_spec().add_identity(by).commit()
        self.write(self.target, rows)
        self.tarn("branch", "create", self.source, "--from", self.target)

    def write(self, branch, rows, how="append"):
        if self.needs_go:
            self.go(branch, how, rows=rows)
        else:
            table = self.load(branch)
            getattr(table, how)(pa.Table.from_pylist(rows, table.schema().as_arrow()))

    def delete_equal(self, branch, **values):
        self.go(branch, "delete-equal", columns=list(values), rows=[values])

    def rows(self):
        table = self.load(self.target)
        if not self.needs_go:
            return table.scan().to_arrow().to_pylist()
        names = [field.name for field in table.schema().fields]
        return [dict(zip(names, row, strict=True)) for row in self.go(self.target, "read")]

    def streamed(self):
        """Return the ids that a streaming reader gets from the last row merge."""
        table = self.load(self.target)
        inserts = table.snapshot_by_id(table.current_snapshot().parent_snapshot_id)
        assert inserts.summary.operation.value == "append"
        tasks = table.scan(snapshot_id=inserts.snapshot_id).plan_files()
        earlier = table.scan(snapshot_id=inserts.parent_snapshot_id).plan_files()
        paths = {task.file.file_path for task in tasks} - {task.file.file_path for task in earlier}
        files = [parquet.read_table(table.io.new_input(path).open()) for path in paths]
        return sorted(n for file in files for n in file["id"].to_pylist())

    def send(self, path, **body):
        headers = {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        address = self.server.tarn.server_url.removeprefix("http://")
        with closing(HTTPConnection(address)) as connection:
            connection.request("POST", f"/api/v1/{path}", json.dumps(body), headers)
            return json.load(connection.getresponse())

    def call(self, path, **body):
        """Note what comes of a request, and the target's rows after it."""
        reply = self.send(path, **body)
        error = reply.get("error", {})
        assert error.get("type", "conflict") == "conflict", error
        for conflict in error.get("conflicts", ()):
            for row in conflict.get("rows", {}).get("rows", ()):
                row.pop("more", None)  # Trino shows one row of each version
        rows = self.rows()
        notes = [re.sub(r"commit \w+", "a commit", note) for note in reply.get("notes", [])]
        # NaN is not equal to itself, and -0.0 is equal to 0.0.
        outcome = error.get("conflicts"), notes, sorted(map(repr, rows))
        self.outcomes.append(outcome)
        return error["conflicts"][0] if error else sorted(row["id"] for row in rows)

    def revert(self, commit):
        return self.call("revert", commit=commit, branch=self.target)

    def pick(self):
        return self.call("cherry-pick", commit=self.source, branch=self.target)

    def merge(self, prefer=None, **more):
        if prefer:
            more["prefer"] = {self.table: prefer}
        return self.call("merge", source=self.source, target=self.target, **more)


def plain(*ids, amount=0, region="eu"):
    return [{"id": n, "region": region, "amount": amount} for n in ids]


def wide(n, **changes):
    usual = {name: value for name, (_, value) in ODD.items()}
    return usual | {"id": n, "region": "eu" if n < 8 else "us", "amount": 0} | changes


def files_in(lake, folder):
    selector = FileSelector(f"{minio.BUCKET}/{folder}", True, recursive=True)
    return {entry.path for entry in lake.store.files.get_file_info(selector) if entry.is_file}


def eventually(condition):
    for _ in range(600):
        if condition():
            return
        sleep(0.1)
    raise TimeoutError


def by_key(story):
    story.start([wide(n) for n in range(1, 10)], WIDE, "region", **KEYED)
    for branch, column in (story.source, "theirs"), (story.target, "ours"):
        story.load(branch).update_schema().add_column(column, StringType()).commit()
    theirs = [wide(1, region="us", theirs="x"), wide(2, amount=1), wide(3, amount=1)]
    theirs += [wide(4, Place=None), wide(5, small=-0.0), wide(6), wide(7)]
    theirs += [wide(9, tags=["a"]), wide(10, amount=1), wide(11)]
    ours = [wide(1, tags=[], ours="y"), wide(2, amount=2), wide(3), wide(4, Place=None), wide(5)]
    ours += [wide(6, counts=[]), wide(7), wide(8), wide(9), wide(10, amount=2)]
    story.write(story.source, theirs, "overwrite")
    story.write(story.target, ours, "overwrite")
    # Trino writes position deletes.
    story.trino.connect(story.at(story.target))(f"DELETE FROM {story.table} WHERE id IN (3, 7)")

    assert story.merge()["rows"]["count"] == 3
    assert story.merge("source") == [1, 2, 3, 4, 5, 6, 9, 10, 11]
    assert story.streamed() == [11]


def a_key_that_repeats(story):
    story.start(plain(1, 2, 3), **{"format-version": "1"})
    story.write(story.source, plain(1, 2, 4, 4, amount=1), "overwrite")
    story.write(story.target, plain(1, amount=2) + plain(2, 3), "overwrite")
    key = {story.table: ["id"]}

    assert "not unique" in story.merge(key=key, conflict_rows=1)["reason"]
    assert story.merge("target", key=key) == [1, 2, 4, 4]


def equal_rows(story):
    story.start(plain(1, 1, 1, 2, 2, 3))
    story.load(story.source).delete("id = 2")
    story.write(story.source, plain(2, 7, 7, 7, 8))
    story.write(story.target, plain(7, 9))

    assert "one load that ran twice" in story.merge()["reason"]
    assert story.merge("source") == [1, 1, 1, 2, 3, 7, 7, 7, 8, 9]
    assert story.streamed() == [7, 7, 8]


def updates_without_a_key(story):
    story.start(plain(1, 2, 3))
    story.write(story.source, plain(1, amount=1) + plain(2, 3), "overwrite")
    story.write(story.target, plain(2, amount=2) + plain(1, 3), "overwrite")

    assert f"--key {story.table}=id" in story.merge()["hint"]


def an_emptied_partition(story):
    story.start(plain(1, 2) + plain(3, region="us"), by="region")
    story.load(story.source).delete("region = 'eu'")
    story.write(story.target, plain(4, 4) + plain(5, region="us"))

    assert story.merge()["rows"]["count"] == 2


def a_change_that_was_picked(story):
    story.start(plain(1, 2), **KEYED)
    story.write(story.source, plain(3, 4))
    story.pick()
    story.load(story.target).delete("id = 3")
    story.load(story.source).delete("id = 4 or id = 1")

    assert story.merge() == [2]


def reverts(story):
    story.start(plain(1, 2, 3))
    story.load(story.target).delete("id = 1")
    deletion = story.head(story.target)
    story.load(story.target).delete("id = 2")
    assert story.revert(deletion) == [1, 3]

    story.write(story.target, plain(3, 4))
    load = story.head(story.target)
    story.go(story.target, "compact")
    assert story.revert(load) == [1, 3]


def picks(story):
    story.start(plain(1, 2, 3), **KEYED)
    story.load(story.source).delete("id = 1")
    story.load(story.source).delete("id = 2")
    assert story.pick() == [1, 3]

    story.write(story.target, plain(1, 4) + plain(3, region="us"), "overwrite")
    story.write(story.target, plain(5))
    story.go(story.target, "compact")
    story.write(story.source, plain(6))
    story.go(story.source, "compact")
    story.go(story.source, "overwrite", id=3, rows=plain(3, amount=1))
    assert story.pick() == [1, 3, 4, 5]
    assert plain(3, amount=1, region="us")[0] in story.rows()


def delete_files(story):
    story.needs_go = True
    schema = PLAIN.append(pa.field("place", pa.struct([("city", pa.string())])))
    story.start(plain(*range(1, 8)), schema, **KEYED, **{"write.delete.mode": "merge-on-read"})
    source, target = story.source, story.target
    for branch, own, upserted in (source, 2, {"amount": 1}), (target, 3, {"region": "us"}):
        story.go(branch, "delete", id=own)
        story.delete_equal(branch, id=1)
        story.write(branch, plain(1, **upserted))
    story.delete_equal(source, id=4)
    story.load(target).update_spec().add_identity("region").commit()
    story.write(target, plain(8, 9))
    story.delete_equal(target, id=8, region="eu")
    deletion = story.head(target)
    # It is for another partition, and so removes nothing.
    story.delete_equal(target, id=9, region="us")

    assert story.merge() == [1, 5, 6, 7, 9]
    assert {"id": 1, "region": "us", "amount": 1, "place": None} in story.rows()
    story.go(target, "delete", id=9)
    assert story.revert(deletion) == [1, 5, 6, 7, 8]


@pytest.fixture(scope="module")
def small(binary, lake, trino476, tmp_path_factory):
    """A server for which any row work is too large."""
    flags = ["--warehouse", f"s3://{minio.BUCKET}/{FOLDER}", "--max-compare-size", "1B"]
    flags += ["--trino-url", f"http://{trino476.address}", "--trino-catalog", CATALOG]
    directory = tmp_path_factory.mktemp("small")
    with serve(binary, directory, *flags, AWS_ENDPOINT_URL=lake.store.endpoint) as server:
        settings = Target(server.iceberg_uri, "main", lake.store.address).settings("Trino")
        trino476.catalog(properties(settings), name=CATALOG)
        yield server


@pytest.mark.parametrize(
    "history",
    [
        by_key,
        a_key_that_repeats,
        equal_rows,
        updates_without_a_key,
        an_emptied_partition,
        a_change_that_was_picked,
        reverts,
        picks,
        delete_files,
    ],
)
def test_trino_merges_as_the_server_does(history, lake, small, trino476, unique):
    here, there = (Story(server, lake, trino476, unique) for server in (lake.server, small))
    history(here)
    history(there)

    assert there.outcomes == here.outcomes
    assert "hidden" not in small.tarn("branch", "list") + small.tarn("reflog")
    assert not files_in(lake, f"{FOLDER}/_tarn/hidden")


def test_a_large_compaction_runs_on_trino(lake, small, trino476, unique):
    story = Story(small, lake, trino476, unique)
    codec = {"write.parquet.compression-codec": "gzip"}
    story.start([], WIDE, "region", **codec)
    story.write(story.target, [wide(9), wide(3)])
    story.load(story.target).update_sort_order().desc("id", IdentityTransform()).commit()
    story.write(story.target, [wide(1), wide(8), wide(5), wide(2)])
    story.trino.connect(story.at(story.target))(f"DELETE FROM {story.table} WHERE id = 2")
    before = sorted(map(repr, story.rows()))

    def compact():
        return story.send("table/compact", table=story.table, branch=story.target)

    done = compact()
    assert (done["added"]["data_files"], done["removed"]["delete_files"]) == (2, 1), done
    assert sorted(map(repr, story.rows())) == before
    ids = []
    for task in story.load(story.target).scan().plan_files():
        path = task.file.file_path.removeprefix("s3://")
        file = parquet.ParquetFile(path, filesystem=lake.store.files)
        assert "trino" in file.metadata.created_by
        assert file.metadata.row_group(0).column(0).compression == "GZIP"
        ids.append(file.read(["id"])["id"].to_pylist())
    assert sorted(ids) == [[5, 3, 1], [9, 8]]
    assert not files_in(lake, f"{FOLDER}/_tarn/hidden")

    story.load(story.target).update_sort_order().asc("id", BucketTransform(4)).commit()
    story.write(story.target, [wide(4)])
    assert "not Trino: it sorts only by whole top-level columns" in compact()["notes"][0]


def test_a_type_that_trino_lacks_is_refused(lake, small, trino476, unique):
    story = Story(small, lake, trino476, unique)
    story.start([{"id": 1, "code": b"ab"}], pa.schema([("id", pa.int64()), ("code", pa.binary(2))]))
    for branch in story.source, story.target:
        story.write(branch, [{"id": 1, "code": branch[:2].encode()}], "overwrite")

    assert "lacks the type fixed[2] of the column code" in story.merge()["reason"]


def test_format_3_merges_unless_rows_would_lose_their_ids(lake, small, trino476, unique):
    story = Story(small, lake, trino476, unique)
    story.needs_go = True
    story.start(plain(1, 2), **{"format-version": "3"})
    source, target, key = story.source, story.target, {story.table: ["id"]}
    story.write(source, plain(3, 5))
    story.write(target, plain(3, 4))

    def data_files():
        return {task.file.file_path for task in story.load(target).scan().plan_files()}

    before, next_id = data_files(), story.load(target).metadata.next_row_id
    assert story.merge("source") == [1, 2, 3, 4, 5]
    assert data_files() > before
    assert story.load(target).metadata.next_row_id == next_id + 1

    story.go(source, "delete", id=1)
    story.go(target, "delete", id=2)
    assert "the table has no other key" in story.merge()["reason"]
    assert "cannot remove or change rows" in story.merge(key=key, dry_run=True)["reason"]


@pytest.fixture
def secured(binary, lake, trino476, tmp_path, unique):
    """An admin's story on a server with --auth, and the proxy through which Trino calls that."""
    flags = ["--warehouse", f"s3://{minio.BUCKET}/{unique}", "--max-compare-size", "1B"]
    flags += ["--trino-url", f"http://{trino476.address}", "--trino-catalog", unique]
    flags += ["--auth", "--trino-principal", "trino", "--trino-user", unique]
    flags += ["--vend-role", "arn:aws:iam::000000000000:role/tarn"]
    endpoint = lake.store.endpoint
    with (
        serve(binary, tmp_path, *flags, principal="etl", AWS_ENDPOINT_URL=endpoint) as server,
        in_front_of(server.tarn.server_url) as front,
    ):
        admin = (tmp_path / "data" / "admin-token").read_text().strip()
        yield Story(server, lake, trino476, unique, admin), front


@contextmanager
def held_before_its_result(story, front, merge_id):
    """Start a merge, and hold Trino's last commit. Yields the hidden namespace and the reply."""
    paths, release = [], Event()

    def hold(method, path):
        if method == "POST" and path.endswith("/tables/result"):
            paths.append(path)
            release.wait(120)

    front.before = hold
    with ThreadPoolExecutor() as pool:
        sides = {"source": story.source, "target": story.target}
        reply = pool.submit(story.send, "merge", id=merge_id, **sides)
        try:
            eventually(lambda: paths or reply.done())
            assert paths, reply.result()
            yield unquote(paths[0].split("/")[-3]), reply
        finally:
            front.before = None
            release.set()


def test_only_trino_reaches_a_merge_and_cancelling_leaves_nothing(secured, lake, trino476, unique):
    story, front = secured
    story.start(plain(1, 2, 3), **KEYED)
    story.load(story.source).delete("id = 1")
    story.load(story.target).delete("id = 2")
    story.tarn("role", "grant", "writers", "write", "--refs", "*", "--namespaces", "*")
    story.tarn("role", "add", "writers", "etl")
    writer = story.tarn("token", "create", "etl")

    def give_trino(token):
        trino476.session("system")(f"DROP CATALOG IF EXISTS {unique}")
        settings = Target(f"{front.url}/iceberg", "main", lake.store.address).settings("Trino")
        settings += example("Authentication in Trino").replace("TOKEN", token)
        vended = {"iceberg.rest-catalog.vended-credentials-enabled": "true"}
        trino476.catalog(properties(settings) | vended, name=unique)

    give_trino(writer)
    error = story.send("merge", source=story.source, target=story.target)["error"]
    assert error["type"] == "unavailable"
    assert "a token of the --trino-principal" in error["message"]

    story.tarn("role", "grant", "merging", "read", "--refs", "main", "--namespaces", "tarn_work")
    story.tarn("role", "add", "merging", "trino")
    give_trino(story.tarn("token", "create", "trino"))
    head, merge_id = story.head(story.target), str(uuid.uuid4())
    files = files_in(lake, f"{unique}/{unique}")
    with held_before_its_result(story, front, merge_id) as (namespace, reply):
        assert files_in(lake, f"{unique}/{unique}") > files
        result = Table((namespace, "result"), story.load(story.target).metadata, "", None, None)
        for token in writer, story.token:
            catalog = story.catalog("main", token)
            with pytest.raises(NoSuchTableError):
                catalog.load_table((namespace, "changed"))
            with pytest.raises(RESTError, match="NoSuchTable"):
                catalog.commit_table(result, (), ())
        with pytest.raises(ForbiddenError, match="only an admin"):
            folder = f"s3://{minio.BUCKET}/{unique}/_tarn/hidden/{namespace.split('@')[1]}"
            story.catalog(story.source, writer).create_table(f"{unique}.over", PLAIN, folder)

        eventually(lambda: merge_id in story.tarn("running", "list", "--json"))
        story.tarn("running", "cancel", merge_id)
        assert "cancelled this merge" in reply.result()["error"]["message"]
        assert files_in(lake, f"{unique}/{unique}") == files
        assert not files_in(lake, f"{unique}/_tarn/hidden")
        ends = f"SELECT error_code FROM runtime.queries WHERE user = '{unique}'"
        eventually(lambda: ("USER_CANCELED",) in trino476.session("system")(ends))
    assert story.head(story.target) == head

    assert story.merge() == [3]
