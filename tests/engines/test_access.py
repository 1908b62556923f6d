"""Engines with authentication on, and with credentials that Tarn gets from a real STS."""

import pyarrow as pa
import pytest
from pyarrow import fs
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import ForbiddenError, UnauthorizedError
from trino.exceptions import TrinoQueryError

from harness.documented import Target, ThriftTarget, example, properties
from harness.minio import BUCKET
from harness.server import serve
from harness.spark_process import SparkError

ROWS = pa.table({"id": pa.array([1], pa.int64())})


@pytest.fixture(scope="module")
def secured(binary, lake, tmp_path_factory):
    """`etl` may write sales. Yields the server, its token, and a file that it may not read."""
    directory = tmp_path_factory.mktemp("secured")
    flags = ["--auth", "--warehouse", f"s3://{BUCKET}/secured"]
    flags += ["--vend-role", "arn:aws:iam::000000000000:role/tarn"]
    endpoint = lake.store.endpoint
    with serve(binary, directory, *flags, principal="etl", AWS_ENDPOINT_URL=endpoint) as server:
        token = (directory / "data" / "admin-token").read_text().strip()

        def tarn(*arguments):
            return server.tarn(*arguments, "--token", token).strip()

        admin = RestCatalog("admin", uri=server.iceberg_uri, token=token)
        for namespace in ("sales", "hr"):
            admin.create_namespace(namespace)
            admin.create_table((namespace, "t"), ROWS.schema).append(ROWS)
        tarn("role", "grant", "loaders", "write", "--refs", "*", "--namespaces", "sales")
        tarn("role", "add", "loaders", "etl")
        tarn("branch", "create", "dev")
        tarn("protect", "main")
        other = admin.load_table("hr.t").metadata_location
        yield server, tarn("token", "create", "etl"), other


def documented(heading, secret):
    return properties(example(heading).replace("TOKEN", secret))


def test_vended_credentials(secured, lake):
    server, secret, other = secured

    def load(branch):
        catalog = RestCatalog("etl", uri=server.iceberg_uri, warehouse=branch, credential=secret)
        with pytest.raises(ForbiddenError):
            catalog.load_table("hr.t")
        table = catalog.load_table("sales.t")
        given = table.io.properties
        files = fs.S3FileSystem(
            endpoint_override=lake.store.endpoint,
            region=given["s3.region"],
            access_key=given["s3.access-key-id"],
            secret_key=given["s3.secret-access-key"],
            session_token=given["s3.session-token"],
        )
        return table, files

    table, files = load("dev")
    table.append(ROWS)
    assert table.scan().to_arrow().num_rows == 2
    own, other = (path.removeprefix("s3://") for path in (table.metadata_location, other))
    for refused in (
        lambda: files.open_input_stream(other).read(),
        lambda: files.open_output_stream(other + ".new").close(),
        lambda: files.get_file_info(fs.FileSelector(f"{BUCKET}/secured/hr", recursive=True)),
        lambda: files.delete_file(own),
        lambda: files.open_output_stream(own).close(),
    ):
        with pytest.raises(OSError, match="ACCESS_DENIED"):
            refused()

    table, files = load("main")
    assert table.scan().to_arrow().num_rows == 1
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        files.open_output_stream(own + ".new").close()
    with pytest.raises(UnauthorizedError):
        RestCatalog("nobody", uri=server.iceberg_uri)


def test_spark(secured, lake, spark41):
    server, secret, _ = secured
    settings = properties(Target(server.iceberg_uri, "dev", lake.store.address).settings("Spark"))
    sql = spark41.catalog(settings | documented("Authentication in Spark", secret))

    sql("CREATE TABLE sales.by_spark AS SELECT 1 AS id")
    sql("INSERT INTO sales.by_spark VALUES (2)")

    assert sql.rows("sales", "by_spark") == [(1,), (2,)]
    with pytest.raises(SparkError, match="etl lacks the right read on the namespace hr"):
        sql.rows("hr", "t")


def test_trino(secured, lake, trino):
    server, secret, _ = secured
    target = Target(server.iceberg_uri, "dev", lake.store.address)
    iceberg = trino.connect(target, documented("Authentication in Trino", secret))
    hive = trino.hive(ThriftTarget(server.thrift_uri, "dev", lake.store.address))

    for sql, table in ((iceberg, "by_trino"), (hive, "in_hive")):
        sql(f"CREATE TABLE sales.{table} AS SELECT 1 AS id")
        sql(f"INSERT INTO sales.{table} VALUES 2")
        assert sql.rows("sales", table) == [(1,), (2,)]
        assert ("hr",) not in sql("SHOW SCHEMAS")
    hive("CREATE VIEW sales.v AS SELECT 1 AS id")
    hive("CREATE OR REPLACE VIEW sales.v AS SELECT 2 AS id")
    with pytest.raises(TrinoQueryError, match="main is protected"):
        hive("CREATE TABLE sales__main.direct (id int)")
