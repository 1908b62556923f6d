"""`tarn import` from a real Hive Metastore and from a Glue emulator. Trino reads the result."""

import json

import pytest
from hive_metastore.ttypes import Database

from harness import glue, hive_objects
from harness.documented import ThriftTarget
from harness.hive_pair import connect
from harness.server import serve


@pytest.fixture(scope="module")
def new(binary, tmp_path_factory):
    """A server that may use the folders of the run's other servers."""
    everything = str(tmp_path_factory.getbasetemp())
    with serve(binary, tmp_path_factory.mktemp("new"), "--allow-location", everything) as running:
        yield running


@pytest.fixture(scope="module")
def after(new, trino):
    return trino.hive(ThriftTarget(new.thrift_uri))


@pytest.fixture
def iceberg(pyiceberg, server, unique):
    """The parameters by which a metastore knows an Iceberg table that holds the id 1."""
    catalog = pyiceberg(server.iceberg_uri)
    catalog.create_namespace(unique)
    catalog.create(f"{unique}.events")
    catalog.append(f"{unique}.events", 1)
    shown = json.loads(server.tarn("table", "show", f"{unique}.events", "--json"))
    return {"table_type": "ICEBERG", "metadata_location": shown["metadata_location"]}


def run_import(new, *arguments):
    """Return the report's lines by their outcome and then by the last part of their name."""
    report = json.loads(new.tarn("import", *arguments, "--json"))
    outcomes = ("added", "updated", "skipped", "gone")
    return {o: {line["path"][-1]: line for line in report[o]} for o in outcomes if report[o]}


def first_column(new, table):
    return [row[0] for row in json.loads(new.tarn("table", "head", table, "--json"))["rows"]]


def test_from_a_metastore(hive_metastore, new, trino, after, iceberg, unique):
    db, before = unique, trino.hive(ThriftTarget(hive_metastore.thrift_uri))
    command = ("hms", hive_metastore.thrift_uri, "--namespace", db)
    with connect(hive_metastore.thrift_uri) as old, connect(new.thrift_uri) as tarn:
        old.create_database(Database(db, parameters={}))
        before(
            f"CREATE TABLE {db}.orders WITH (partitioned_by = ARRAY['region']) AS "
            "SELECT * FROM (VALUES (1, 'a/b=c'), (2, '50% #'), (3, NULL)) t (id, region)"
        )
        before(f"CREATE VIEW {db}.sql_only AS SELECT 7 AS id")
        old.create_function(hive_objects.function(db, "shout"))
        old.create_table(hive_objects.table(db, "events", parameters=iceberg))
        old.create_table(hive_objects.table(db, "copy", tableType="MATERIALIZED_VIEW"))

        report = run_import(new, *command)
        assert set(report["added"]) == {db, "orders", "sql_only", "shout", "events"}
        assert set(report["skipped"]) == {"copy"}
        assert after.rows(db, "orders") == [(1, "a/b=c"), (2, "50% #"), (3, None)]
        assert after.rows(db, "sql_only") == [(7,)]
        assert first_column(new, f"{db}.events") == [1]
        assert tarn.get_function(db, "shout").className == "org.example.Upper"
        listed = [client.get_partitions(db, "orders", -1) for client in (tarn, old)]
        for ours, theirs in zip(*listed, strict=True):
            assert (ours.sd, ours.parameters) == (theirs.sd, theirs.parameters)
        assert set(run_import(new, *command)) == {"skipped"}

        after(f"ANALYZE {db}.orders")
        old.drop_partition(db, "orders", ["a/b=c"], True)
        before(f"INSERT INTO {db}.orders VALUES (4, 'new')")
        counts = run_import(new, *command)["updated"]["orders"]["partitions"]
        assert (counts["total"], counts["added"], counts["dropped"]) == (3, 1, 1)
        assert after.rows(db, "orders") == [(2, "50% #"), (3, None), (4, "new")]


def test_from_glue(new, after, iceberg, unique, tmp_path, monkeypatch):
    db, days = unique, 1001  # one more than a page holds
    text = hive_objects.storage()

    def storage(folder):
        return {
            "Columns": [{"Name": "id", "Type": "bigint"}],
            "Location": f"file:{folder}",
            "InputFormat": text.inputFormat,
            "OutputFormat": text.outputFormat,
            "SerdeInfo": {"SerializationLibrary": text.serdeInfo.serializationLib},
        }

    (tmp_path / "1000").mkdir()
    (tmp_path / "1000" / "rows").write_text("42\n")
    with glue.start() as emulator:
        for name, value in emulator.variables.items():
            monkeypatch.setenv(name, value)
        old, hits = emulator.client, {"DatabaseName": db, "TableName": "hits"}
        old.create_database(DatabaseInput={"Name": db})
        keys = [{"Name": "day", "Type": "int"}]
        for table in (
            {"Name": "hits", "PartitionKeys": keys, "StorageDescriptor": storage(tmp_path)},
            {"Name": "events", "Parameters": iceberg},
        ):
            old.create_table(DatabaseName=db, TableInput=table)
        partitions = [
            {"Values": [str(day)], "StorageDescriptor": storage(tmp_path / str(day))}
            for day in range(days)
        ]
        for start in range(0, days, 100):
            old.batch_create_partition(**hits, PartitionInputList=partitions[start : start + 100])
        assert old.get_partitions(**hits, MaxResults=1000)["NextToken"]

        report = run_import(new, "glue", "--namespace", db)
        assert set(report) == {"added"}
        assert report["added"]["hits"]["partitions"]["added"] == days
        assert after(f"SELECT id FROM {db}.hits WHERE day = 1000") == [(42,)]
        assert first_column(new, f"{db}.events") == [1]

        old.delete_partition(**hits, PartitionValues=["0"])
        counts = run_import(new, "glue", "--namespace", db)["updated"]["hits"]["partitions"]
        assert counts == {"total": days - 1, "added": 0, "changed": 0, "dropped": 1}
