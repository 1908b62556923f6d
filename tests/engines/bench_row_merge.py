"""Measures row merges. It is no part of the test run: docs/performance.md has the command.

Each file of a table is a hard link to one that DuckDB wrote, in a partition of its own. So a table
of any size is made at once, and every tool reads it from warm caches.
"""

import os
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import pyarrow.parquet  # type: ignore[import-untyped]
import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.io import pyarrow as iceberg_arrow
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.transforms import IdentityTransform
from pyiceberg.typedef import Record
from pyiceberg.types import DoubleType, IntegerType, LongType, NestedField, StringType

from harness import provided, spark_process
from harness.server import Server, serve
from harness.spark_engine import SparkCatalog

COLUMNS = {
    "id": (LongType(), "range"),
    "customer": (LongType(), "(hash(range, 1) % 5000000)::BIGINT"),
    "amount": (DoubleType(), "(hash(range, 2) % 100000) / 100"),
    "status": (StringType(), "['new', 'paid', 'sent'][1 + (hash(range, 3) % 3)::INT]"),
    "email": (StringType(), "'user' || hash(range, 4) % 5000000 || '@example.com'"),
    "token": (StringType(), "md5(range::VARCHAR)"),
    "note": (StringType(), "sha256(range::VARCHAR)"),
}
STORED = [NestedField(i + 1, name, kind) for i, (name, (kind, _)) in enumerate(COLUMNS.items())]
DAY = NestedField(len(STORED) + 1, "day", IntegerType())
FIELD_IDS = "{" + ", ".join(f"{field.name}: {field.field_id}" for field in STORED) + "}"
PARQUET = f"FORMAT parquet, COMPRESSION zstd, FIELD_IDS {FIELD_IDS}"


def write_versions(folder: Path, rows: int, every: int) -> dict[str, Path]:
    """Write a file, and the two that it becomes when each side updates other rows of it."""
    paths = {name: folder / f"{name}.parquet" for name in ("base", "source", "target")}
    values = ", ".join(f"{value} AS {name}" for name, (_, value) in COLUMNS.items())
    duckdb.sql(f"COPY (SELECT {values} FROM range({rows})) TO '{paths['base']}' ({PARQUET})")
    for remainder, side in enumerate(("source", "target")):
        amount = f"CASE WHEN id % {every} = {remainder} THEN amount + 1 ELSE amount END AS amount"
        updated = f"SELECT * REPLACE ({amount}) FROM '{paths['base']}'"
        duckdb.sql(f"COPY ({updated}) TO '{paths[side]}' ({PARQUET})")
    return paths


def linked(table: Table, original: Path, days: int) -> list[DataFile]:
    schema = Schema(*STORED)
    measured = iceberg_arrow.data_file_statistics_from_parquet_metadata(
        pyarrow.parquet.read_metadata(original),
        iceberg_arrow.compute_statistics_plan(schema, {}),
        iceberg_arrow.parquet_path_to_id_mapping(schema),
    )
    folder = Path(table.properties["write.data.path"].removeprefix("file://"))
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for day in range(days):
        path = folder / f"{original.stem}-{day}.parquet"
        path.hardlink_to(original)
        file = DataFile.from_args(
            content=DataFileContent.DATA,
            file_path=f"file://{path}",
            file_format=FileFormat.PARQUET,
            partition=Record(day),
            file_size_in_bytes=path.stat().st_size,
            **measured.to_serialized_dict(),
        )
        file.spec_id = 0
        files.append(file)
    return files


def diverge(server: Server, name: str, paths: dict[str, Path], days: int, changed: int) -> None:
    """Make the table `name`.t, and the branches `name`-source and `name`-target that rewrite it."""
    main = RestCatalog("main", uri=server.iceberg_uri)
    main.create_namespace(name)
    spec = PartitionSpec(PartitionField(DAY.field_id, 1000, IdentityTransform(), "day"))
    properties = {"tarn.merge.key": "day,id"}
    table = main.create_table(f"{name}.t", Schema(*STORED, DAY), None, spec, properties=properties)
    base = linked(table, paths["base"], days)
    with table.transaction() as txn, txn.update_snapshot().fast_append() as append:
        for file in base:
            append.append_data_file(file)
    for side in ("source", "target"):
        server.tarn("branch", "create", f"{name}-{side}")
        table = main.load_table(f"{name}.t@{name}-{side}")
        live = [task.file for task in table.scan(f"day < {changed}").plan_files()]
        with table.transaction() as txn, txn.update_snapshot().overwrite() as overwrite:
            for old, new in zip(live, linked(table, paths[side], changed), strict=True):
                overwrite.delete_data_file(old)
                overwrite.append_data_file(new)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def merge(server: Server, name: str, attempt: int = 0) -> float:
    branch = f"{name}-{attempt}"
    server.tarn("branch", "create", branch, "--from", f"{name}-target")
    return seconds(lambda: server.tarn("merge", f"{name}-source", "--into", branch, timeout=3600))


def resident_bytes(pid: int) -> int:
    """Return the memory of a server and of its readers, without Postgres."""
    total, program = 0, os.readlink(f"/proc/{pid}/exe")
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (process / "stat").read_text().rpartition(")")[2].split()
            is_own = pid in (int(process.name), int(fields[1]))
            if is_own and os.readlink(process / "exe") == program:
                total += int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
    return total


@contextmanager
def memory_samples(pid: int) -> Iterator[list[int]]:
    samples: list[int] = []
    done = threading.Event()

    def sample() -> None:
        while not done.wait(0.2):
            samples.append(resident_bytes(pid))

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def test_cost_follows_the_change(binary: Path, tmp_path: Path) -> None:
    paths = write_versions(tmp_path, rows=100_000, every=200)
    with serve(binary, tmp_path) as server:
        for days in (10, 1000):
            name = f"days{days}"
            diverge(server, name, paths, days, changed=1)
            median = statistics.median(merge(server, name, attempt) for attempt in range(7))
            print(f"\n1,000 changed rows of {days * 100_000:,}: {median:.3f} s")
            changed = server.tarn(
                "diff", "main", f"{name}-0", "--table", f"{name}.t", "--rows", "--json"
            )
            assert '"changed": 1000' in changed


@pytest.mark.parametrize("gigabytes", [1, 10])
def test_both_sides_rewrite(binary: Path, tmp_path: Path, gigabytes: int) -> None:
    paths = write_versions(tmp_path, rows=1_900_000, every=100)
    days = round(gigabytes * 1e9 / paths["base"].stat().st_size)
    with serve(binary, tmp_path) as server:
        diverge(server, "big", paths, days, changed=days)
        with memory_samples(server.pid) as samples:
            took = merge(server, "big")
        size = days * paths["base"].stat().st_size / 1e9
        print(f"\n{size:.2f} GB, {days} files: {took:.1f} s, peak {max(samples) / 1e6:.0f} MB")
        if gigabytes == 1:
            print(f"DuckDB: {seconds(lambda: read_and_write(paths, days, tmp_path)):.1f} s")
            redo_in_spark(server, tmp_path)


def read_and_write(paths: dict[str, Path], days: int, folder: Path) -> None:
    """Read every value of the three versions, and write one of them."""
    files = {name: [str(path)] * days for name, path in paths.items()}
    only_read = files["base"] + files["source"]
    duckdb.sql(f"SELECT max(COLUMNS(*)) FROM read_parquet({only_read})").fetchall()
    duckdb.sql(f"COPY (FROM read_parquet({files['target']})) TO '{folder}/out.parquet' ({PARQUET})")


def redo_in_spark(server: Server, folder: Path) -> None:
    """Run the source's statement on the target, and require the rows that the merge gave."""
    jar = provided("ICEBERG_SPARK_JAR")
    with spark_process.start(sys.executable, jar, "4", folder, is_quick=False) as spark:
        sql = SparkCatalog(spark, server.iceberg_uri).sql
        sums = "SELECT count(*), sum(hash(*)) FROM big.`t@{}`"
        merged = sql(sums.format("big-0"))
        update = "UPDATE big.`t@big-target` SET amount = amount + 1 WHERE id % 100 = 0"
        print(f"Spark, warm: {seconds(lambda: sql(update)):.1f} s")
        assert sql(sums.format("big-target")) == merged
