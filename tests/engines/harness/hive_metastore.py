"""A real Hive Metastore 2.3, from pyspark's jars, with its state in memory."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import java

API = ("hive-*", "hadoop-client-*", "libthrift-*", "libfb303-*")
RUNTIME = (
    *("derby*", "datanucleus-*", "javax.jdo-*", "transaction-api-*", "javolution-*", "HikariCP-*"),
    *(
        "commons-*",
        "guava-*",
        "failureaccess-*",
        "jackson-*",
        "joda-time-*",
        "antlr-runtime-*",
        "orc-core-*",
    ),
    *("slf4j-api-*", "jcl-over-slf4j-*", "log4j-*"),
)


@dataclass(frozen=True)
class HiveMetastore:
    thrift_uri: str


@contextmanager
def start(directory: Path) -> Iterator[HiveMetastore]:
    warehouse, log = directory / "warehouse", directory / "metastore.log"
    warehouse.mkdir()
    java.build(directory, java.spark_jars(*API), "ReferenceMetastore.java")
    jars = java.spark_jars(*API, *RUNTIME)
    with (
        log.open("ab") as output,
        subprocess.Popen(
            java.command(directory, jars, "ReferenceMetastore", f"file:{warehouse}"),
            cwd=directory,
            env=java.ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            text=True,
        ) as process,
    ):
        assert process.stdout
        uri = process.stdout.readline().strip()
        if not uri.startswith("thrift://"):
            raise RuntimeError(f"the metastore did not start: {uri}\n{log.read_text()}")
        yield HiveMetastore(uri)
