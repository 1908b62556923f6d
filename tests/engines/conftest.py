"""Fixtures. The whole run shares one server and one Spark, so each test takes its own names."""

import uuid
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import provided, pyiceberg_engine, spark_engine
from harness.cli import Cli
from harness.engine import Catalog, Engine
from harness.server import Server, serve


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
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Engine]:
    with spark_engine.start(provided("ICEBERG_SPARK_JAR"), tmp_path_factory.mktemp("spark")) as s:
        yield s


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


def pytest_sessionfinish(session: pytest.Session) -> None:
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and (reporter.stats.get("skipped") or reporter.stats.get("xfailed")):
        reporter.write_line("\nA test was skipped or expected to fail, which fails the run.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
