"""Engines write both sides of a table, Tarn merges the rows, and every engine reads the result."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from pyiceberg.expressions import And, EqualTo, IsNaN, IsNull

from harness.client import in_order
from harness.pyiceberg_engine import connect_as_documented

COPY, DELETES = "copy-on-write", "merge-on-read"
KEY = ", 'tarn.merge.key' = 'id'"
REWRITE_ALL = "map('rewrite-all', 'true')"
EVERYONE = ("Spark", "Trino", "PyIceberg", "DuckDB")
# Trino 476 cannot read deletion vectors.
READERS = {2: EVERYONE, 3: ("Spark", "PyIceberg", "DuckDB")}


class Table:
    """A table on the branch `prod`, which stands in for main."""

    def __init__(self, lake, spark41, trino, duckdb, unique):
        self.lake, self.tarn = lake, lake.server.tarn
        self.engines = {"Spark": spark41, "Trino": trino, "DuckDB": duckdb}
        self.namespace, self.name, self.prod = unique, f"{unique}.t", f"prod_{unique}"
        self.tarn("branch", "create", self.prod)
        self.spark = spark41.connect(lake.at(self.prod))
        self.spark(f"CREATE SCHEMA {unique}")

    def create(self, columns, partitions, version, mode, properties=""):
        verbs = ("delete", "update", "merge")
        modes = "".join(f", 'write.{verb}.mode' = '{mode}'" for verb in verbs)
        self.spark(f"""CREATE TABLE {self.name} ({columns}) USING iceberg
                       PARTITIONED BY ({partitions})
                       TBLPROPERTIES ('format-version' = '{version}'{modes}{properties})""")

    def branch(self, word, engine="Spark"):
        name = f"{word}_{self.namespace}"
        self.tarn("branch", "create", name, "--from", self.prod)
        return self.engines[engine].connect(self.lake.at(name))

    def merge(self, word, *flags, into="prod"):
        source, target = (f"{side}_{self.namespace}" for side in (word, into))
        return self.tarn("merge", source, "--into", target, *flags)

    def compact(self):
        self.spark(f"CALL system.rewrite_data_files('{self.name}', options => {REWRITE_ALL})")

    def sql(self, engine):
        """Connect anew, since DuckDB remembers a table's version."""
        namespace = [self.namespace] if engine == "DuckDB" else []
        return self.engines[engine].connect(self.lake.at(self.prod), *namespace)

    def in_python(self):
        return connect_as_documented(self.lake.at(self.prod)).catalog.load_table(self.name)

    def select(self, reader, columns):
        if reader != "PyIceberg":
            return self.sql(reader)(f"SELECT {', '.join(columns)} FROM {self.name}")
        found = self.in_python().scan().to_arrow().select(columns)
        return in_order(row.values() for row in found.to_pylist(maps_as_pydicts="strict"))

    def is_read_as(self, rows, columns, readers):
        expected = [[plain(row.get(name)) for name in columns] for row in rows]
        agree(readers, lambda reader: plain(self.select(reader, columns)), expected)


@pytest.fixture
def t(lake, spark41, trino476, duckdb, unique):
    return Table(lake, spark41, trino476, duckdb, unique)


def agree(readers, read, expected):
    """Ask every reader before failing, since who disagrees says where the fault is."""
    wrong = []
    for reader in readers:
        try:
            found = read(reader)
        except Exception as error:
            found = str(error)[:2000]
        if found != expected:
            wrong.append(f"{reader}: {found}")
    assert not wrong, "\n".join([f"expected: {expected}", *wrong])


def plain(value):
    """Return one form for what the readers make of a value. It tells -0.0 from 0.0."""
    match value:
        case None:
            return None
        case list() | tuple():
            return [plain(item) for item in value]
        case {"x": _}:  # every struct here starts with x, and no map has that key
            return plain(list(value.values()))
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
        case datetime() if value.tzinfo:
            return str(value.astimezone().replace(tzinfo=None))  # as Spark returns it
    return str(value)


ORDERS = "id BIGINT, customer INT, region STRING, amount BIGINT"
ORDER_COLUMNS = ["id", "customer", "region", "amount"]


def order(number, **changes):
    region = "eu" if number % 2 else "us"
    return {"id": number, "customer": number % 5, "region": region, "amount": number * 10} | changes


def values(rows):
    return "VALUES " + ", ".join(str(tuple(row.values())) for row in rows)


class Orders:
    """Runs statements on a table, and does the same to the rows that it should end up with."""

    def __init__(self, table):
        self.table, self.rows = table, {}

    def insert(self, sql, *rows):
        sql(f"INSERT INTO {self.table} {values(rows)}")
        self.rows |= {row["id"]: row for row in rows}

    def update(self, sql, ids, **cells):
        changes = ", ".join(f"{name} = {value!r}" for name, value in cells.items())
        sql(f"UPDATE {self.table} SET {changes} WHERE id IN ({', '.join(map(str, ids))})")
        for number in ids:
            self.rows[number] = self.rows[number] | cells

    def delete_customer(self, sql, customer):
        sql(f"DELETE FROM {self.table} WHERE customer = {customer}")
        self.rows = {key: row for key, row in self.rows.items() if row["customer"] != customer}

    def upsert(self, sql, *rows):
        columns = ", ".join(ORDER_COLUMNS)
        sql(f"""MERGE INTO {self.table} t
                USING (SELECT * FROM ({values(rows)}) AS v({columns})) s ON t.id = s.id
                WHEN MATCHED THEN UPDATE SET amount = s.amount
                WHEN NOT MATCHED THEN INSERT ({columns})
                VALUES (s.id, s.customer, s.region, s.amount)""")
        self.rows |= {row["id"]: row for row in rows}

    def expected(self):
        return [self.rows[number] for number in sorted(self.rows)]


@pytest.mark.parametrize(("version", "mode"), [(2, COPY), (2, DELETES), (3, DELETES)])
def test_four_branches_merge_into_a_main_that_upserts_and_compacts(t, version, mode):
    t.create(ORDERS, "region", version, mode, KEY)
    orders = Orders(t.name)
    orders.insert(t.spark, *map(order, range(1, 21)))

    # All four columns get the same field id.
    new = {"origin": "STRING", "flagged": "BOOLEAN", "discount": "INT", "tier": "STRING"}
    words = ("backfill", "erase", "reprice", "label")
    backfill, erase, reprice, label = branches = [t.branch(word) for word in words]
    for sql, (column, kind) in zip(branches, new.items(), strict=True):
        sql(f"ALTER TABLE {t.name} ADD COLUMN {column} {kind}")

    orders.upsert(t.spark, order(1, amount=11), order(2, amount=22), order(21), order(22))
    t.compact()
    orders.insert(backfill, order(-1, origin="archive"), order(-4, origin="tape"))
    orders.delete_customer(erase, 3)
    orders.update(erase, [4, 5], flagged=True)
    orders.update(reprice, [5, 6, 7], amount=1, discount=30)
    orders.update(label, [1, 6, 10, 11], tier="gold")

    def row_ids():
        return dict(t.spark(f"SELECT id, _row_id FROM {t.name}")) if version == 3 else {}

    def check(earlier_ids):
        t.is_read_as(orders.expected(), [*ORDER_COLUMNS, *new], READERS[version])
        ids = row_ids()
        assert len(set(ids.values()) - {None}) == len(ids)
        assert ids == {key: earlier_ids.get(key, row_id) for key, row_id in ids.items()}
        return ids

    ids = row_ids()
    for word in words:
        t.merge(word)
    ids = check(ids)

    t.merge("prod", into="label")
    columns = ", ".join([*ORDER_COLUMNS, *new])
    assert label(f"SELECT {columns} FROM {t.name}") == t.spark(f"SELECT {columns} FROM {t.name}")
    orders.update(label, [-1, 6, 21], tier="silver", discount=5)
    orders.update(t.spark, [-1, 6, 12], amount=7, flagged=False)
    t.compact()
    t.merge("label")
    check(ids)


@pytest.mark.parametrize(("key", "mode"), [(KEY, DELETES), ("", COPY)], ids=["key", "no-key"])
def test_a_bad_append_is_reverted_after_a_compaction_and_updates(t, key, mode):
    t.create(ORDERS, "region", 2, mode, key)
    orders = Orders(t.name)
    orders.insert(t.spark, *map(order, range(1, 7)))
    # The order 3 is there already, and one copy must stay.
    t.spark(f"INSERT INTO {t.name} {values([order(3), order(7, amount=-1), order(8, amount=-1)])}")
    bad = t.tarn.head(t.prod)
    t.compact()
    orders.upsert(t.spark, order(1, amount=11), order(2, amount=22), order(9))

    t.tarn("revert", bad, "--on", t.prod)
    t.is_read_as(orders.expected(), ORDER_COLUMNS, EVERYONE)


def test_trino_updates_a_branch_and_one_load_arrives_once(t):
    t.create(ORDERS, "region", 2, DELETES)
    orders = Orders(t.name)
    orders.insert(t.spark, *map(order, range(1, 11)))
    trino = t.branch("fix", "Trino")
    orders.update(trino, [1, 2], amount=5)
    orders.delete_customer(trino, 3)
    orders.update(t.spark, [1, 5], customer=9)
    t.merge("fix", "--key", f"{t.name}=id")
    t.is_read_as(orders.expected(), ORDER_COLUMNS, EVERYONE)

    for sql in (t.branch("load", "Trino"), t.spark):
        orders.upsert(sql, order(4, amount=44), order(11), order(12))
    head = t.tarn.head(t.prod)
    with pytest.raises(AssertionError, match=r"(?s)exited 3.*same 3 rows.*ran twice"):
        t.merge("load")
    assert t.tarn.head(t.prod) == head
    assert "3 rows alike" in t.merge("load", "--key", f"{t.name}=id")
    t.is_read_as(orders.expected(), ORDER_COLUMNS, EVERYONE)


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


# Each column's type, and its values in three rows that share a file: the least, the greatest and
# an odd one. The long values are cut short in bounds, where the upper one has to be rounded up.
PRIMITIVES = {
    "flag": ("BOOLEAN", False, True, None),
    "small": ("INT", -(2**31), 2**31 - 1, 0),
    "big": ("BIGINT", -(2**63) + 1, 2**63 - 1, None),
    "single": ("FLOAT", -1.5, 2.25, math.nan),
    "twice": ("DOUBLE", -0.0, 1e300, math.nan),
    "narrow": ("DECIMAL(9, 2)", Decimal("-9999999.99"), Decimal("1.28"), Decimal("0.00")),
    "middle": ("DECIMAL(18, 4)", Decimal("-1.2900"), Decimal("99999999999999.9999"), None),
    "wide": ("DECIMAL(38, 3)", Decimal(f"-{'9' * 35}.999"), Decimal(f"{'8' * 35}.001"), None),
    "born": ("DATE", date(1900, 1, 1), date(2999, 12, 31), date(1970, 1, 1)),
    "zoned": ("TIMESTAMP", utc(1969, 12, 31, 23, 59, 59, 999999), utc(2026, 3, 1), None),
    "clock": ("TIMESTAMP_NTZ", datetime(1950, 6, 1, 12), datetime(2100, 1, 1, 0, 0, 0, 5), None),
    "words": ("STRING", "Aé" * 20, "日本語🙂" * 500, "Zürich"),
    "label": ("STRING NOT NULL", "", "z" * 17, "a"),
    "raw": ("BINARY", b"", b"\xfe" + b"\xff" * 20, b"\x00\x80"),
}
NESTED = {
    "point": (
        "STRUCT<x: INT, y: STRUCT<x: STRING, z: ARRAY<DOUBLE>>>",
        {"x": 1, "y": {"x": "é", "z": [-0.0, None, math.nan]}},
        {"x": None, "y": {"x": None, "z": []}},
        {"x": 3, "y": None},
    ),
    "grid": ("ARRAY<ARRAY<INT>>", [[1, None], [], None, [2]], [], [[]]),
    "parts": (
        "ARRAY<STRUCT<x: DECIMAL(20, 2), y: MAP<STRING, INT>>>",
        [{"x": Decimal("-1.50"), "y": {"a": 1, "b": None}}, None, {"x": None, "y": {}}],
        [{"x": None, "y": None}],
        None,
    ),
    "lookup": (
        "MAP<STRING, ARRAY<STRUCT<x: DATE>>>",
        {"a": [{"x": date(2026, 1, 2)}, {"x": None}], "": [], "c": None},
        {},
        None,
    ),
}
VARIANTS = ('{"a":[1,null,"é"],"b":{"c":true}}', "7", None, None, None)
PLACE = {
    "placed": ("TIMESTAMP", utc(2026, 3, 1, 12)),
    "region": ("STRING", "europe"),
    "shelf": ("BIGINT", 1),
    "price": ("DECIMAL(9, 2)", Decimal("-1.50")),
    "since": ("DATE", date(1969, 12, 31)),
}
PARTITIONS = "days(placed), truncate(2, region), bucket(16, shelf), price, months(since)"
TYPES = {"id": "INT NOT NULL"} | {
    name: column[0] for name, column in (PRIMITIVES | NESTED | PLACE).items()
}
FILTERED = ["id", *PRIMITIVES, *PLACE]


def typed_rows():
    """Return those three rows, and two that are null wherever they may be."""
    place = {name: value for name, (_, value) in PLACE.items()}
    columns = PRIMITIVES | NESTED
    filled = [{name: column[n] for name, column in columns.items()} | place for n in (1, 2, 3)]
    nulls = dict.fromkeys(TYPES) | {"label": "none"}
    return [row | {"id": n} for n, row in enumerate([*filled, nulls, nulls], 1)]


def literal(value, engine="Spark"):
    match value:
        case None:
            return "NULL"
        case str():
            return f"'{value}'"
        case float():
            return f"CAST('{str(value).replace('nan', 'NaN')}' AS DOUBLE)"
        case bytes():
            return f"from_hex('{value.hex()}')" if engine == "DuckDB" else f"X'{value.hex()}'"
        case datetime() if value.tzinfo:
            return f"{'TIMESTAMPTZ' if engine == 'DuckDB' else 'TIMESTAMP'} '{value}'"
        case datetime():
            return f"{'TIMESTAMP_NTZ' if engine == 'Spark' else 'TIMESTAMP'} '{value}'"
        case date():
            return f"DATE '{value}'"
        case list():
            return f"array({', '.join(map(literal, value))})"
        case dict():
            pairs = ", ".join(f"'{key}', {literal(item)}" for key, item in value.items())
            return f"{'named_struct' if 'x' in value else 'map'}({pairs})"
    return str(value)


def stored(name, value):
    return f"CAST({literal(value)} AS {TYPES[name].removesuffix(' NOT NULL')})"


def is_nan(value):
    return isinstance(value, float) and math.isnan(value)


def sql_condition(engine, name, value):
    if value is None:
        return f"{name} IS NULL"
    if is_nan(value) and engine != "Spark":
        return f"is_nan({name})" if engine == "Trino" else f"isnan({name})"
    if TYPES[name] == "FLOAT":
        return f"{name} = CAST({literal(value)} AS REAL)"
    return f"{name} = {literal(value, engine)}"


def python_condition(name, value):
    if value is None:
        return IsNull(name)
    return IsNaN(name) if is_nan(value) else EqualTo(name, value)


def find_by_every_cell(t, reader, rows):
    """One wrong bound, count or partition value makes a reader skip the file of a row."""
    if reader == "PyIceberg":
        table = t.in_python()
        filters = [And(*(python_condition(name, row[name]) for name in FILTERED)) for row in rows]
        return [table.scan(f, ("id",)).to_arrow()["id"].to_pylist() for f in filters]
    sql = t.sql(reader)
    # DuckDB's filter misses the value of `placed` in Spark's own files too.
    names = [name for name in FILTERED if (reader, name) != ("DuckDB", "placed")]
    filters = [" AND ".join(sql_condition(reader, n, row[n]) for n in names) for row in rows]
    return [sql.column(f"SELECT id FROM {t.name} WHERE {where}") for where in filters]


def count_merged_rows(t, reader):
    """Read the metadata tables whole, and count the rows of the data files that Tarn wrote."""
    if reader == "PyIceberg":
        inspect = t.in_python().inspect
        assert inspect.manifests().num_rows
        names = ("content", "file_path", "record_count")
        files = [[file[name] for name in names] for file in inspect.files().to_pylist()]
    else:
        sql = t.sql(reader)
        name = {"Spark": "{}.t.{}", "Trino": '{}."t${}"'}[reader].format
        assert list(sql.run(f"SELECT * FROM {name(t.namespace, 'manifests')}"))
        query = f"SELECT content, file_path, record_count, f.* FROM {name(t.namespace, 'files')} f"
        files = [file[:3] for file in sql.run(query)]
    return sum(count for content, path, count in files if content == 0 and "/merged-" in path)


@pytest.mark.parametrize(("version", "mode"), [(2, COPY), (3, DELETES)])
def test_cells_of_every_type_merge(t, version, mode):
    rows = typed_rows()
    columns = [f"{name} {kind}" for name, kind in TYPES.items()]
    cells = [[stored(name, row[name]) for name in TYPES] for row in rows]
    if version == 3:
        columns.append("extra VARIANT")
        for row, text in zip(cells, VARIANTS, strict=True):
            row.append(f"parse_json({literal(text)})")
    t.create(", ".join(columns), PARTITIONS, version, mode, KEY)
    t.spark(f"INSERT INTO {t.name} " + " UNION ALL ".join(f"SELECT {', '.join(c)}" for c in cells))

    def update(sql, ids, **cells):
        changes = ", ".join(f"{name} = {stored(name, value)}" for name, value in cells.items())
        sql(f"UPDATE {t.name} SET {changes} WHERE id IN ({', '.join(map(str, ids))})")
        for number in ids:
            rows[number - 1].update(cells)

    # The first three rows end in a partition that neither side has. The fifth is carried along.
    branch = t.branch("move")
    update(branch, [1, 2, 3], placed=utc(1969, 12, 31, 23), region="é/x y")
    update(branch, [4], grid=[[4]], words="", twice=-0.0)
    update(t.spark, [1, 2, 3], shelf=34)
    update(t.spark, [4], point={"x": 4, "y": None}, raw=b"\xff" * 17)
    t.merge("move")

    # PyIceberg has no variant type.
    readers = EVERYONE if version == 2 else ("Spark", "DuckDB")
    t.is_read_as(rows, list(TYPES), [reader for reader in readers if reader != "PyIceberg"])
    agree(readers, lambda reader: find_by_every_cell(t, reader, rows), [[1], [2], [3], [4], [5]])
    with_metadata = [reader for reader in readers if reader != "DuckDB"]
    agree(with_metadata, lambda reader: count_merged_rows(t, reader), 5 if mode == COPY else 4)
    if version == 2:
        # PyIceberg turns a null list of structs into an empty one, whoever wrote it.
        emptied = [row | {"parts": row["parts"] or []} for row in rows]
        t.is_read_as(emptied, list(TYPES), ["PyIceberg"])
    else:
        as_json = {
            "Spark": "to_json(extra)",
            "DuckDB": "CASE WHEN extra IS NOT NULL THEN CAST(extra AS JSON) END",
        }
        expected = list(enumerate(VARIANTS, 1))
        agree(readers, lambda reader: t.select(reader, ["id", as_json[reader]]), expected)
