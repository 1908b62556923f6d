"""Spark in a process of its own, so that several versions can run side by side."""

import json
import os
import subprocess
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import provided, sql_page
from harness.client import Sql
from harness.documented import Target, ThriftTarget, example, properties
from harness.process import QUICK_JVM, ask_worker
from harness.sql_page import BUILT

CATALOG = "spark.sql.catalog.tarn"


class SparkError(Exception):
    pass


class Spark:
    def __init__(self, worker: subprocess.Popen[str], log: Path) -> None:
        self._worker, self._log = worker, log
        self._current_catalog = ""

    def connect(self, target: Target) -> Sql:
        return self.catalog(properties(target.settings("Spark")))

    def hive(self) -> Sql:
        """Return the session's own catalog, on the metastore that Spark was started with."""
        return Sql(lambda statement: self._run_in("spark_catalog", statement), quote="`")

    def iceberg_over_thrift(self, target: ThriftTarget, more: dict[str, str] | None = None) -> Sql:
        settings = properties(target.settings("Iceberg tables in Spark")) | (more or {})
        if target.s3_address:
            settings[f"{CATALOG}.io-impl"] = "org.apache.iceberg.aws.s3.S3FileIO"
            settings[f"{CATALOG}.s3.endpoint"] = f"http://{target.s3_address}"
            settings[f"{CATALOG}.s3.path-style-access"] = "true"
        return self.catalog(settings)

    def catalog(self, settings: Mapping[str, str], name: str | None = None) -> Sql:
        """Add a catalog from those of the settings that start with CATALOG."""
        # Spark reads a catalog's settings once, so each connection needs a name of its own.
        name = name or f"tarn_{uuid.uuid4().hex[:8]}"
        for key, value in settings.items():
            if key.startswith(CATALOG):
                self.run(f"SET `spark.sql.catalog.{name}{key.removeprefix(CATALOG)}`={value}")
        return Sql(lambda statement: self._run_in(name, statement), quote="`")

    def run(self, statement: str) -> Any:
        return self.call("sql", statement)

    def call(self, method: str, *arguments: object) -> Any:
        """Call a method of the worker, in the catalog of the last statement."""
        return ask_worker(self._worker, [method, *arguments], self._log, SparkError)["rows"]

    def _run_in(self, catalog: str, statement: str) -> Any:
        if catalog != self._current_catalog:
            self.run(f"SET CATALOG {catalog}")
            self._current_catalog = catalog
        return self.run(statement)


@contextmanager
def start(
    python: str,
    iceberg_jar: str,
    release: str,
    directory: Path,
    metastore: ThriftTarget | None = None,
    with_delta: bool = False,
    is_quick: bool = True,
) -> Iterator[Spark]:
    """Run that Python's pyspark on loopback, keeping its own files in `directory`.

    Tarn's jar for `release` is loaded too, but serves only the catalogs that name its class.
    With `is_quick` it starts and plans fast, at the price of its speed on many rows.
    """
    jars = [iceberg_jar, provided("ICEBERG_AWS_JAR"), f"{BUILT}/spark/tarn-spark-{release}.jar"]
    documented = properties(example("Spark"))
    settings = {key: value for key, value in documented.items() if not key.startswith(CATALOG)} | {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraClassPath": ":".join(jars),
        "spark.driver.extraJavaOptions": " ".join(QUICK_JVM),
        "spark.local.dir": str(directory),
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    if not is_quick:
        del settings["spark.driver.extraJavaOptions"], settings["spark.sql.codegen.wholeStage"]
        settings |= {"spark.driver.memory": "6g", "spark.sql.shuffle.partitions": "16"}
    if release == "3.5":
        settings |= properties(sql_page.example("Spark 3.5"))
    if metastore:
        settings |= properties(metastore.settings("Hive tables in Spark"))
        settings["spark.hadoop.hive.exec.scratchdir"] = str(directory / "hive")
    if with_delta:
        settings |= properties(example("Delta Lake tables in Spark"))
        settings["spark.driver.extraClassPath"] = f"{provided('DELTA_JARS')}/*"
        settings["spark.databricks.delta.snapshotPartitions"] = "1"
    if metastore and metastore.s3_address:
        settings |= properties(metastore.settings("Hive and Delta Lake tables on S3 in Spark"))
    # With SPARK_HOME, pyspark would prefer the user's own Spark to the pinned one.
    env = {name: value for name, value in os.environ.items() if not name.startswith("SPARK_")}
    log = directory / "spark.log"
    with (
        log.open("ab") as output,
        subprocess.Popen(
            [python, "-P", Path(__file__).with_name("spark_worker.py"), json.dumps(settings)],
            cwd=directory,
            env=env
            | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": python, "LC_ALL": "C.UTF-8"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            text=True,
        ) as worker,
    ):
        yield Spark(worker, log)
