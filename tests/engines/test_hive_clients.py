"""Hive's own Java clients, each of which sends its release's forms of the calls."""

import subprocess
from pathlib import Path

import pytest

from harness import java, provided

SHARED_JARS = (
    "hadoop-client-*",
    "libfb303-*",
    "commons-lang*",
    "guava-*",
    "failureaccess-*",
    "slf4j-api-*",
    "jcl-over-slf4j-*",
    "log4j-*",
    "httpc*",
)
# Each release's pinned jars, those that it takes from pyspark, and its programs, the main one last.
RELEASES = {
    "3.1": (
        ["hive-standalone-metastore-3.1.3", "libthrift-0.9.3"],
        ["hive-storage-api-*"],
        ["Hive3Walk"],
    ),
    "4.0": (
        ["hive-standalone-metastore-common-4.0.1", "hive-storage-api-4.0.1"],
        ["libthrift-*"],
        ["Hive4Walk"],
    ),
    "4.1": (
        ["hive-standalone-metastore-common-4.1.0", "hive-storage-api-4.0.1"],
        ["libthrift-*"],
        ["Hive4Walk", "Hive41Walk"],
    ),
}


@pytest.fixture(scope="module", params=RELEASES)
def walk(request, server, tmp_path_factory):
    pinned, borrowed, programs = RELEASES[request.param]
    directory = tmp_path_factory.mktemp(f"hive{request.param}-")
    jars = [Path(provided("HIVE_CLIENT_JARS"), f"{name}.jar") for name in pinned]
    jars += java.spark_jars(*borrowed, *SHARED_JARS)
    java.build(
        directory, jars, *(f"{name}.java" for name in ["ClientWalk", "ClientSteps", *programs])
    )

    def run(catalog, database):
        command = java.command(directory, jars, programs[-1], server.thrift_uri, catalog, database)
        result = subprocess.run(
            command,
            cwd=directory,
            env=java.ENVIRONMENT,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == 0, result.stdout + result.stderr

    return run


def test_on_main(walk, tarn, unique):
    before = tarn.head("main")
    walk("hive", unique)
    assert tarn.head("main") != before


def test_a_catalog_names_a_branch(walk, tarn, unique):
    before = tarn.head("main")
    tarn("branch", "create", f"dev_{unique}")
    walk(f"dev_{unique}", unique)
    assert tarn.head(f"dev_{unique}") != before
    assert tarn.head("main") == before
