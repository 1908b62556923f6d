"""docs/engines.md names the versions that the tests run."""

import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from harness import provided
from harness.documented import PAGE, read_page


def test_the_documented_versions_are_the_tested_ones(spark41, spark35, trino, trino476, lake):
    page = read_page(PAGE)
    build = subprocess.check_output(
        ["go", "version", "-m", provided("ICEBERG_GO_CLIENT")], text=True
    )
    [flink_jar] = Path(provided("FLINK_JARS")).glob("flink-dist-*.jar")
    trinos = [release.connect(lake.at("main")) for release in (trino, trino476)]

    running = [
        *(
            ("Spark", spark.run("SELECT version()")[0][0].split()[0])
            for spark in (spark41, spark35)
        ),
        *(("Trino", sql.column("SELECT version()")[0].split("-")[0]) for sql in trinos),
        ("PyIceberg", version("pyiceberg")),
        ("iceberg-go", re.search(r"apache/iceberg-go\sv(\S+)", build)[1]),
        ("DuckDB", version("duckdb")),
        ("Flink", flink_jar.stem.removeprefix("flink-dist-")),
    ]

    assert re.findall(r"^\| (\S+) \| ([\d.]+) \|", page, re.MULTILINE) == running
    for jar in ("ICEBERG_SPARK_JAR", "ICEBERG_FLINK_JAR", "ICEBERG_AWS_JAR"):
        artifact, release = Path(provided(jar)).parent.name.rsplit("-", 1)
        assert f"org.apache.iceberg:{artifact}:{release}" in page
