"""Tarn reads the same rows from Spark's Avro files as from its Parquet files, and refuses ORC."""

import json

import pytest

ROWS = """
    SELECT id, true AS b, -7 AS i, 0.1F AS f, double('NaN') AS d, 'größe' AS `a b`, X'00ff' AS bin,
        -1.25BD AS small, -0.75BD AS small2, -12345678901234567890.123456789BD AS big,
        DATE'1500-01-02' AS day, TIMESTAMP'1969-12-31 23:59:59.999999Z' AS instant,
        TIMESTAMP_NTZ'2026-03-29 02:30:00.000001' AS wall,
        array(array(1, NULL), NULL, array()) AS lists,
        map('z', named_struct('x', 1), 'a', NULL, 'm', named_struct('x', 2)) AS by_name,
        map(9, array('p', 'q'), 1, NULL) AS by_number,
        named_struct('inner', named_struct('x', 1.5D), 'y', 'y') AS nested
    FROM range(0, 4, 1, 1)
"""


def test_spark_tables_in_each_format(spark41, lake, work):
    sql = spark41.connect(work.target)

    def head(file_format, codec="gzip"):
        table = f"{work.namespace}.{file_format}_{codec}"
        sql(
            f"""CREATE TABLE {table} USING iceberg TBLPROPERTIES (
                'write.format.default' = '{file_format}', 'write.delete.mode' = 'merge-on-read',
                'write.avro.compression-codec' = '{codec}') AS {ROWS}"""
        )
        sql(f"INSERT INTO {table} (id) VALUES (4)")
        sql(f"DELETE FROM {table} WHERE id = 1")
        formats = sql(f"SELECT DISTINCT content, lower(file_format) FROM {table}.files")
        assert formats == [(0, file_format), (1, file_format)]
        shown = lake.server.tarn("table", "head", table, "--at", work.branch, "--json")
        return sorted(json.loads(shown)["rows"])

    expected = head("parquet")
    assert [row[0] for row in expected] == [0, 2, 3, 4]
    for codec in ("gzip", "snappy", "zstd"):
        assert head("avro", codec) == expected
    with pytest.raises(AssertionError, match=r"\.orc: it is in the format ORC"):
        head("orc")
