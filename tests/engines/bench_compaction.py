"""Measures a compaction. It is no part of the test run: docs/performance.md has the command."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import duckdb as duckdb_library
import pyarrow.parquet  # type: ignore[import-untyped]
from pyiceberg.io import pyarrow as iceberg_arrow
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.typedef import Record

from bench_row_merge import COLUMNS, STORED, memory_samples, seconds
from harness import provided, spark_process
from harness.duckdb_engine import DuckDb
from harness.lake import Lake
from harness.pyiceberg_engine import connect_as_documented
from harness.trino_engine import Trino

FILES, ROWS_PER_FILE, FILES_PER_COMMIT = 10_000, 500, 100
SUMS = "SELECT count(*), sum(id), sum(customer), max(token), min(note) FROM small.t"


def fill(lake: Lake, table: Table) -> int:
    """Return the bytes of the files."""
    schema = table.schema()
    values = ", ".join(f"{value} AS {name}" for name, (_, value) in COLUMNS.items())
    query = f"SELECT {values} FROM range({FILES * ROWS_PER_FILE})"
    rows = duckdb_library.sql(query).to_arrow_table().cast(schema.as_arrow())

    def write(number: int) -> DataFile:
        path = f"{table.properties['write.data.path']}/{number}.parquet"
        content = pyarrow.BufferOutputStream()
        some = rows.slice(number * ROWS_PER_FILE, ROWS_PER_FILE)
        pyarrow.parquet.write_table(some, content, compression="zstd", store_schema=True)
        data = content.getvalue()
        with lake.store.files.open_output_stream(path.removeprefix("s3://")) as stored:
            stored.write(data)
        measured = iceberg_arrow.data_file_statistics_from_parquet_metadata(
            pyarrow.parquet.read_metadata(pyarrow.BufferReader(data)),
            iceberg_arrow.compute_statistics_plan(schema, {}),
            iceberg_arrow.parquet_path_to_id_mapping(schema),
        )
        file = DataFile.from_args(
            content=DataFileContent.DATA,
            file_path=path,
            file_format=FileFormat.PARQUET,
            partition=Record(),
            file_size_in_bytes=data.size,
            **measured.to_serialized_dict(),
        )
        file.spec_id = 0
        return file

    with ThreadPoolExecutor(8) as pool:
        files = list(pool.map(write, range(FILES)))
    for first in range(0, FILES, FILES_PER_COMMIT):
        with table.transaction() as txn, txn.update_snapshot().fast_append() as append:
            for file in files[first : first + FILES_PER_COMMIT]:
                append.append_data_file(file)
    return sum(file.file_size_in_bytes for file in files)


def test_small_files(lake: Lake, trino476: Trino, duckdb: DuckDb, tmp_path: Path) -> None:
    tarn, catalog = lake.server.tarn, connect_as_documented(lake.at("main")).catalog
    catalog.create_namespace("small", {"tarn.compaction": "off"})
    size = fill(lake, catalog.create_table("small.t", Schema(*STORED)))
    for branch in "spark-cold", "spark-warm":
        tarn("branch", "create", branch)

    with memory_samples(lake.server.pid) as samples:
        took = seconds(lambda: print(tarn("table", "compact", "small.t", timeout=3600)))
    print(f"{FILES:,} files, {size / 1e6:.0f} MB: {took:.1f} s, peak {max(samples) / 1e6:.0f} MB")

    jar = provided("ICEBERG_SPARK_JAR")
    with spark_process.start(sys.executable, jar, "4", tmp_path, is_quick=False) as spark:
        for branch in "spark-cold", "spark-warm":
            sql = spark.connect(lake.at(branch))
            rewrite = partial(sql, "CALL system.rewrite_data_files('small.t')")
            print(f"{branch}: {seconds(rewrite):.1f} s")
        expected = sql(SUMS)
        whole = "SELECT sum(hash(*)) FROM small.t"
        assert spark.connect(lake.at("main"))(whole) == sql(whole)
        assert spark.connect(lake.at("main"))(SUMS) == expected
    assert trino476.connect(lake.at("main"))(SUMS) == expected
    assert duckdb.connect(lake.at("main"), "small")(SUMS) == expected
    in_python = catalog.load_table("small.t").scan().to_arrow()
    assert (
        duckdb_library.from_arrow(in_python).query("t", SUMS.replace("small.", "")).fetchall()
        == expected
    )
