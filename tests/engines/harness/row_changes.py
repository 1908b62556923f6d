"""Changes to rows that read the same in every SQL dialect."""

from harness.client import Rows, Sql

CHANGED: Rows = [(2, "us", 21), (3, "eu", 33), (4, "us", 40), (5, "ap", 50)]


def change_rows(sql: Sql, table: str) -> None:
    """Turn a table that holds ORDERS into CHANGED, in four commits."""
    sql(f"INSERT INTO {table} VALUES (4, 'us', 40)")
    sql(f"DELETE FROM {table} WHERE id = 1")
    sql(f"UPDATE {table} SET amount = amount + 1 WHERE id = 2")
    sql(f"""
        MERGE INTO {table} t
        USING (SELECT 3 AS id, 'eu' AS region, 33 AS amount UNION ALL SELECT 5, 'ap', 50) s
        ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET amount = s.amount
        WHEN NOT MATCHED THEN INSERT (id, region, amount) VALUES (s.id, s.region, s.amount)
    """)
