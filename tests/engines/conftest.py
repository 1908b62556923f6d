"""Fixtures. The whole run shares each server and engine, so each test takes its own names."""

import sys
import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pytest

from harness import hive_metastore as reference_metastore
from harness import hive_pair, iceberg_go, provided, pyiceberg_engine, spark_process, trino_engine
from harness import lake as s3_lake
from harness.cli import Cli
from harness.client import Sql
from harness.documented import ThriftTarget
from harness.duckdb_engine import DuckDb
from harness.engine import Catalog, Engine
from harness.lake import Lake
from harness.server import BOUND_BRANCH, Server, serve
from harness.spark_engine import SparkCatalog
from harness.spark_process import Spark
from harness.trino_engine import Trino
from harness.workspace import Readers, Workspace, isolated


@pytest.fixture(scope="session")
def binary() -> Path:
    return Path(provided("TARN_BIN"))


@pytest.fixture(scope="session")
def server(binary: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    with serve(binary, tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def tarn(server: Server) -> Cli:
    return server.tarn


@pytest.fixture(scope="session")
def lake(binary: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lake]:
    with s3_lake.start(binary, tmp_path_factory.mktemp("lake")) as running:
        yield running


@pytest.fixture(scope="session")
def spark41(server: Server, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Spark]:
    jar, directory = provided("ICEBERG_SPARK_JAR"), tmp_path_factory.mktemp("spark41-")
    metastore = ThriftTarget(server.thrift_uri)
    with spark_process.start(sys.executable, jar, "4", directory, metastore) as running:
        yield running


@pytest.fixture(scope="session")
def spark35(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Spark]:
    jar, directory = provided("ICEBERG_SPARK35_JAR"), tmp_path_factory.mktemp("spark35-")
    with spark_process.start(provided("SPARK35_PYTHON"), jar, "3.5", directory) as running:
        yield running


@pytest.fixture(scope="session")
def spark_delta(server: Server, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Spark]:
    jar, directory = provided("ICEBERG_SPARK_JAR"), tmp_path_factory.mktemp("delta-")
    metastore = ThriftTarget(server.thrift_uri)
    with spark_process.start(sys.executable, jar, "4", directory, metastore, True) as running:
        yield running


@pytest.fixture(scope="session")
def trino(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Trino]:
    with trino_engine.start(434, tmp_path_factory.mktemp("trino434-")) as running:
        yield running


@pytest.fixture(scope="session")
def trino476(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Trino]:
    with trino_engine.start(476, tmp_path_factory.mktemp("trino476-")) as running:
        yield running


@pytest.fixture(params=["trino", "trino476"])
def each_trino(request: pytest.FixtureRequest) -> Trino:
    selected: Trino = request.getfixturevalue(request.param)
    return selected


@pytest.fixture(scope="session")
def duckdb(tmp_path_factory: pytest.TempPathFactory) -> DuckDb:
    return DuckDb(tmp_path_factory.mktemp("duckdb"))


@pytest.fixture
def spark(spark41: Spark) -> Engine:
    return partial(SparkCatalog, spark41)


@pytest.fixture
def pyiceberg() -> Engine:
    return pyiceberg_engine.connect


@pytest.fixture(params=["pyiceberg", "spark"])
def engine(request: pytest.FixtureRequest) -> Engine:
    """Each engine in turn. One starts only if a selected test uses it."""
    selected: Engine = request.getfixturevalue(request.param)
    return selected


@pytest.fixture
def main(engine: Engine, server: Server) -> Catalog:
    """A connection that names no revision."""
    return engine(server.iceberg_uri)


@pytest.fixture
def unique() -> str:
    """A word for this test's namespaces and refs."""
    return f"t{uuid.uuid4().hex[:8]}"


@pytest.fixture
def orders(main: Catalog, unique: str) -> str:
    """A table on main, in the namespace `unique`, that holds the id 1."""
    table = f"{unique}.orders"
    main.create_namespace(unique)
    main.create(table)
    main.append(table, 1)
    return table


@pytest.fixture
def dev(orders: str, tarn: Cli, unique: str) -> str:
    """A new branch of main that has `orders`."""
    branch = f"dev-{unique}"
    tarn("branch", "create", branch)
    return branch


@pytest.fixture
def work(lake: Lake, unique: str) -> Iterator[Workspace]:
    """A branch on S3. The test fails if anything outside that branch changes."""
    with isolated(lake, unique) as workspace:
        yield workspace


@pytest.fixture
def everyone(
    work: Workspace, spark41: Spark, spark35: Spark, trino: Trino, duckdb: DuckDb
) -> Readers:
    """Every engine, on the branch of `work`."""
    return Readers(
        work.namespace,
        {
            "spark41": spark41.connect(work.target),
            "spark35": spark35.connect(work.target),
            "trino": trino.connect(work.target),
            "pyiceberg": pyiceberg_engine.connect_as_documented(work.target),
            "iceberg-go": iceberg_go.connect(work.target),
            "duckdb": duckdb.connect(work.target, work.namespace),
        },
    )


@pytest.fixture(scope="session")
def hive_metastore(
    tmp_path_factory: pytest.TempPathFactory,
) -> Iterator[reference_metastore.HiveMetastore]:
    """A real Hive Metastore 2.3."""
    with reference_metastore.start(tmp_path_factory.mktemp("metastore")) as running:
        yield running


@pytest.fixture(scope="session")
def spark_hive(spark41: Spark) -> Sql:
    """Hive tables on main of `server`."""
    return spark41.hive()


@pytest.fixture(scope="session")
def trino_hive(trino: Trino, server: Server) -> Sql:
    """Hive tables on main of `server`."""
    return trino.hive(ThriftTarget(server.thrift_uri))


@pytest.fixture
def bound(tarn: Cli) -> Iterator[str]:
    """A new branch of main, which `server.bound_thrift_uri` serves."""
    tarn("branch", "create", BOUND_BRANCH)
    yield BOUND_BRANCH
    tarn("branch", "delete", BOUND_BRANCH)


@pytest.fixture
def both(
    hive_metastore: reference_metastore.HiveMetastore, server: Server, unique: str
) -> Iterator[hive_pair.Pair]:
    """A real metastore and Tarn, each with an empty database named `unique`."""
    with hive_pair.paired(hive_metastore.thrift_uri, server.thrift_uri, unique) as pair:
        yield pair


def pytest_sessionfinish(session: pytest.Session) -> None:
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and (reporter.stats.get("skipped") or reporter.stats.get("xfailed")):
        reporter.write_line("\nA test was skipped or expected to fail, which fails the run.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
