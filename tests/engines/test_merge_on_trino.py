"""Each history is made on two servers. One merges its rows itself, and the other must ask Trino."""

import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from http.client import HTTPConnection

import pyarrow as pa
import pytest
from pyarrow.fs import FileSelector
from pyiceberg.types import StringType

from harness import minio
from harness.documented import Target, properties
from harness.pyiceberg_engine import connect_as_documented
from harness.server import serve

CATALOG = "merging"
FOLDER = "on-trino"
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

    def __init__(self, server, lake, trino, name):
        self.server, self.store, self.trino, self.name = server, lake.store, trino, name
        self.source, self.target, self.table = f"source-{name}", f"target-{name}", f"{name}.t"
        self.outcomes = []

    def at(self, branch):
        return Target(self.server.iceberg_uri, branch, self.store.address)

    def load(self, branch):
        return connect_as_documented(self.at(branch)).catalog.load_table(self.table)

    def start(self, rows, schema=PLAIN, by=None, **settings):
        self.server.tarn("branch", "create", self.target)
        catalog = connect_as_documented(self.at(self.target)).catalog
        catalog.create_namespace(self.name)
        table = catalog.create_table(self.table, schema, properties=settings)
        if by:
            table.update_spec().add_identity(by).commit()
        self.write(self.target, rows)
        self.server.tarn("branch", "create", self.source, "--from", self.target)

    def write(self, branch, rows, how="append"):
        table = self.load(branch)
        getattr(table, how)(pa.Table.from_pylist(rows, table.schema().as_arrow()))

    def call(self, path, **body):
        """Note what comes of a request, and the target's rows after it."""
        connection = HTTPConnection(self.server.tarn.server_url.removeprefix("http://"))
        headers = {"Content-Type": "application/json"}
        connection.request("POST", f"/api/v1/{path}", json.dumps(body), headers)
        reply = json.load(connection.getresponse())
        connection.close()
        error = reply.get("error", {})
        assert error.get("type", "conflict") == "conflict", error
        for conflict in error.get("conflicts", ()):
            for row in conflict.get("rows", {}).get("rows", ()):
                row.pop("more", None)  # Trino shows one row of each version
        rows = self.load(self.target).scan().to_arrow().to_pylist()
        # NaN is not equal to itself, and -0.0 is equal to 0.0.
        outcome = error.get("conflicts"), reply.get("notes"), sorted(map(repr, rows))
        self.outcomes.append(outcome)
        return error["conflicts"][0] if error else sorted(row["id"] for row in rows)

    def merge(self, prefer=None, **more):
        if prefer:
            more["prefer"] = {self.table: prefer}
        return self.call("merge", source=self.source, target=self.target, **more)


def plain(*ids, amount=0, region="eu"):
    return [{"id": n, "region": region, "amount": amount} for n in ids]


def wide(n, **changes):
    usual = {name: value for name, (_, value) in ODD.items()}
    return usual | {"id": n, "region": "eu" if n < 8 else "us", "amount": 0} | changes


def by_key(story):
    story.start([wide(n) for n in range(1, 10)], WIDE, "region", **{"tarn.merge.key": "id"})
    for branch, column in (story.source, "theirs"), (story.target, "ours"):
        story.load(branch).update_schema().add_column(column, StringType()).commit()
    theirs = [wide(1, region="us", theirs="x"), wide(2, amount=1), wide(3, amount=1)]
    theirs += [wide(4, Place=None), wide(5, small=-0.0), wide(6), wide(7)]
    theirs += [wide(9, tags=["a"]), wide(10, amount=1)]
    ours = [wide(1, tags=[], ours="y"), wide(2, amount=2), wide(3), wide(4, Place=None), wide(5)]
    ours += [wide(6, counts=[]), wide(7), wide(8), wide(9), wide(10, amount=2)]
    story.write(story.source, theirs, "overwrite")
    story.write(story.target, ours, "overwrite")
    # Trino writes position deletes.
    story.trino.connect(story.at(story.target))(f"DELETE FROM {story.table} WHERE id IN (3, 7)")

    assert story.merge()["rows"]["count"] == 3
    assert story.merge("source") == [1, 2, 3, 4, 5, 6, 9, 10]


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
    story.start(plain(1, 2), **{"tarn.merge.key": "id"})
    story.write(story.source, plain(3, 4))
    story.call("cherry-pick", commit=story.source, branch=story.target)
    story.load(story.target).delete("id = 3")
    story.load(story.source).delete("id = 4 or id = 1")

    assert story.merge() == [2]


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
    ],
)
def test_trino_merges_as_the_server_does(history, lake, small, trino476, unique):
    here, there = (Story(server, lake, trino476, unique) for server in (lake.server, small))
    history(here)
    history(there)

    assert there.outcomes == here.outcomes
    assert "hidden" not in small.tarn("branch", "list") + small.tarn("reflog")
    hidden = FileSelector(f"{minio.BUCKET}/{FOLDER}/_tarn/hidden", True, recursive=True)
    assert not [entry for entry in lake.store.files.get_file_info(hidden) if entry.is_file]


def test_a_type_that_trino_lacks_is_refused(lake, small, trino476, unique):
    story = Story(small, lake, trino476, unique)
    story.start([{"id": 1, "code": b"ab"}], pa.schema([("id", pa.int64()), ("code", pa.binary(2))]))
    for branch in story.source, story.target:
        story.write(branch, [{"id": 1, "code": branch[:2].encode()}], "overwrite")

    assert "lacks the type fixed[2] of the column code" in story.merge()["reason"]
