"""The same Thrift calls on a real Hive Metastore and on Tarn: tables and views."""

from hive_metastore import ttypes as t

from harness.hive_objects import (
    BAD_OBJECT,
    BAD_OPERATION,
    COLUMNS,
    EXISTS,
    META,
    MISSING,
    UNDECLARED,
    changed,
    columns,
    external,
    partition,
    storage,
    table,
    view,
)
from harness.hive_pair import OK, WAREHOUSE

NO_TABLE, NO_DATABASE = "UnknownTableException", "UnknownDBException"


def test_a_table_comes_back_as_it_was_sent(both, unique):
    db = unique
    sd = storage(
        "id bigint, Tags map<string,array<int>>, price decimal(10,2), who struct<Name:string>",
        compressed=True,
        numBuckets=4,
        bucketCols=["id"],
        sortCols=[t.Order("ID", 0)],
        parameters={"s": "1"},
        serdeInfo=t.SerDeInfo("csv", "org.example.SerDe", {"field.delim": "\x01", "empty": ""}),
        storedAsSubDirectories=True,
        skewedInfo=t.SkewedInfo(["id"], [["1"], ["2"]], {}),
    )
    sd.cols[0].comment, sd.cols[1].comment = "schlüssel", ""
    parameters = {"comment": "日本語", "Mixed": "Case", "empty": ""}
    both.create_table(
        table(
            db.upper(),
            "Orders",
            "Day date, region string",
            sd=sd,
            parameters=parameters,
            retention=3,
            lastAccessTime=9,
        )
    )
    both.get_table(db, "orders")
    both.get_table(db.upper(), "ORDERS")
    both.get_table_req(t.GetTableRequest(db, "orders"))

    both.create_table_with_environment_context(
        table(db, "untyped", tableType=None, owner=None), t.EnvironmentContext({})
    )
    both.create_table_with_constraints(
        table(db, "marked", parameters={"EXTERNAL": "TRUE"}), [], [], [], [], [], []
    )
    both.create_table(
        table(
            db,
            "bare",
            sd=t.StorageDescriptor(columns(COLUMNS), serdeInfo=t.SerDeInfo()),
            parameters=None,
        )
    )
    both.create_table(table(db, "columnless", sd=storage("")))
    both.create_table(table(db, "placed", sd=storage(location=f"{WAREHOUSE}/{db}-placed")))
    both.create_table(external(db, "outside", f"{WAREHOUSE}/{db}-outside"))
    both.create_table(external(db, "unplaced", None))
    both.create_table(table("default", db))
    both.get_tables("default", db)
    both.drop_table("default", db, True)
    for name in ("untyped", "marked", "bare", "columnless", "placed", "outside", "unplaced"):
        both.get_table(db, name)
    spelled = f"{WAREHOUSE}/{db}-slash/"
    both.create_table(external(db, "slash", spelled))
    both.differs("Locations", spelled[:-1], spelled, lambda r: r["sd"]["location"]).get_table(
        db, "slash"
    )


def test_columns(both, unique):
    both.create_table(table(unique, "orders", "day int"))
    for call in ("get_fields", "get_schema"):
        getattr(both, call)(unique, "ORDERS")
        getattr(both, f"{call}_with_environment_context")(
            unique, "orders", t.EnvironmentContext({})
        )
        getattr(both.fails(NO_TABLE), call)(unique, "none")
        getattr(both.fails(NO_TABLE), call)("none", "orders")


def test_tables_that_are_refused(both, unique):
    db = unique
    both.create_table(table(db, "orders"))
    both.fails(EXISTS).create_table(table(db, "ORDERS"))
    both.fails(EXISTS).create_table(view(db, "orders"))
    both.fails(BAD_OBJECT).create_table(table("none", "orders"))
    both.fails(BAD_OBJECT).create_table(table(db, ""))
    both.fails(BAD_OBJECT).create_table(table(db, "a@b c"))
    both.fails(BAD_OBJECT).create_table(table(db, "typo", sd=storage("id bigant")))
    both.fails(BAD_OBJECT).create_table(table(db, "keytypo", "p strong"))
    both.differs("Exception types", META, BAD_OBJECT).create_table(
        table(db, "twice", sd=storage("id int, ID int"))
    )
    both.differs("Definitions", OK, BAD_OBJECT).create_table(table(db, "keyed", "id int"))
    both.fails(BAD_OBJECT).create_table(
        table(db, "skewed", sd=storage(skewedInfo=t.SkewedInfo(["none"], [], {})))
    )
    both.differs("Definitions", OK, BAD_OBJECT).create_table(table(db, "temp", temporary=True))
    both.fails(MISSING).get_table(db, "none")
    both.fails(MISSING).get_table(db, "")
    both.fails(MISSING).get_table("none", "orders")
    both.fails(MISSING).get_table_req(t.GetTableRequest(db, "none"))


def test_tables_that_only_one_takes(both, unique):
    db = unique
    both.differs("Names", BAD_OBJECT, OK).create_table(table(db, "größe-1"))
    both.differs("Names", BAD_OBJECT, OK).create_database(t.Database(f"{db}-1"))
    sd = storage(
        numBuckets=2,
        bucketCols=["id"],
        inputFormat="org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
        outputFormat="org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
    )
    both.differs("ACID", OK, BAD_OBJECT).create_table(
        table(db, "acid", sd=sd, parameters={"transactional": "true"})
    )
    key = t.SQLPrimaryKey(db, "keyed", "id", 1, f"{db}_key", False, False, False)
    both.differs("Constraints", OK, BAD_OBJECT).create_table_with_constraints(
        table(db, "keyed"), [key], [], [], [], [], []
    )
    both.differs("Materialized views", OK, BAD_OBJECT).create_table(
        table(db, "stored", tableType="MATERIALIZED_VIEW")
    )
    both.create_table(table(db, "unmarked", tableType="EXTERNAL_TABLE"))
    both.differs(
        "External tables", "MANAGED_TABLE", "EXTERNAL_TABLE", lambda r: r["tableType"]
    ).get_table(db, "unmarked")


def test_listings(both, unique):
    db = unique
    both.create_table(table(db, "orders", parameters={"comment": "All", "level": "10"}))
    both.create_table(
        table(db, "orders_2", owner="bob", lastAccessTime=5, parameters={"level": "2"})
    )
    both.create_table(external(db, "Items", f"{WAREHOUSE}/{db}-items"))
    both.create_table(view(db, "recent", parameters={"comment": "Presto View"}))
    both.get_all_tables(db.upper())
    both.get_all_tables("none")
    for pattern in (
        "*",
        "ORD*",
        "*s",
        "items|recent",
        "orders_.",
        "orders",
        "order",
        "x*",
        ".*",
        None,
    ):
        both.get_tables(db, pattern)
    both.get_tables("none", "*")
    for kind in ("MANAGED_TABLE", "EXTERNAL_TABLE", "VIRTUAL_VIEW", "MATERIALIZED_VIEW"):
        both.get_tables_by_type(db, "*", kind)
    both.get_tables_by_type(db, "*2", "MANAGED_TABLE")

    unordered = both.seen(lambda found: sorted(found, key=lambda r: r["tableName"]))
    unordered.get_table_meta(db, "*", [])
    unordered.get_table_meta(f"{db}*|none", "ORD*|recent", None)
    unordered.get_table_meta(db, "*", ["VIRTUAL_VIEW", "EXTERNAL_TABLE"])
    unordered.get_table_meta("none", "*", [])
    unordered.get_table_objects_by_name(db, ["RECENT", "none", "orders", "orders"])
    both.get_table_objects_by_name(db, [])
    both.differs("Hive's slips", UNDECLARED, [], list).get_table_objects_by_name("none", ["orders"])
    both.get_table_objects_by_name_req(t.GetTablesRequest(db, ["items", "none"]))
    both.fails(NO_DATABASE).get_table_objects_by_name_req(t.GetTablesRequest("none", ["orders"]))
    both.fails(NO_DATABASE).get_table_objects_by_name_req(t.GetTablesRequest("", ["orders"]))
    both.fails(BAD_OPERATION).get_table_objects_by_name_req(t.GetTablesRequest(db))

    for text in (
        '$params__comment = "Presto View"',
        '$params__comment <> "All"',
        "$params__level = 10",
        '$owner__ = "bob"',
        '$owner__ like "a.*"',
        "$last_access__ > 1",
        '$owner__ = "bob" or $last_access__ = 0',
        '$owner__ = "ann" and $params__level = "10"',
        '$params__none = "x"',
        "",
    ):
        both.seen(sorted).get_table_names_by_filter(db, text.replace("$", "hive_filter_field_"), -1)
    both.seen(len).get_table_names_by_filter(db, 'hive_filter_field_owner__ = "ann"', 2)
    both.get_table_names_by_filter("none", "", -1)
    both.differs("Exception types", META, BAD_OPERATION).get_table_names_by_filter(
        db, 'colour = "red"', -1
    )
    both.differs("Exception types", META, BAD_OPERATION).get_table_names_by_filter(db, "((", -1)


def test_altering(both, unique):
    db = unique
    both.create_table(table(db, "orders"))
    both.alter_table(
        db,
        "ORDERS",
        changed(
            both.get_table(db, "orders"),
            cols=columns(f"{COLUMNS}, Extra int"),
            owner="bob",
            parameters={"a": "b"},
        ),
    )
    both.differs("File statistics", "0", None, lambda r: r["parameters"].get("numFiles")).get_table(
        db, "orders"
    )
    both.alter_table_with_environment_context(
        db,
        "orders",
        changed(both.get_table(db, "orders"), parameters={"EXTERNAL": "TRUE"}),
        t.EnvironmentContext({}),
    )
    both.get_table(db, "orders")
    both.fails(BAD_OPERATION).alter_table(db, "none", table(db, "none"))
    both.fails(BAD_OPERATION).alter_table("none", "orders", table("none", "orders"))
    both.fails(BAD_OPERATION).alter_table(
        db, "orders", changed(both.get_table(db, "orders"), partitionKeys=columns("day int"))
    )
    both.fails(BAD_OPERATION).alter_table(
        db, "orders", changed(both.get_table(db, "orders"), cols=columns("id bigant"))
    )
    both.differs("Column types", BAD_OPERATION, OK).alter_table(
        db, "orders", changed(both.get_table(db, "orders"), cols=columns("id array<int>"))
    )
    both.differs("Definitions", OK, BAD_OPERATION).alter_table(db, "orders", view(db, "orders"))

    both.create_table(table(db, "fixed"))
    both.differs("Moving a table", OK, BAD_OPERATION).alter_table(
        db, "fixed", table(db, "fixed", sd=storage(location=f"{WAREHOUSE}/{db}-moved"))
    )
    both.create_table(external(db, "outside", f"{WAREHOUSE}/{db}-a"))
    both.alter_table(
        db,
        "outside",
        changed(both.get_table(db, "outside"), sd=storage(location=f"{WAREHOUSE}/{db}-b")),
    )
    both.get_table(db, "outside")


def test_altering_a_partitioned_table(both, unique):
    db = unique
    both.create_table(table(db, "orders", "day int, region string"))
    both.add_partition(partition(db, "orders", "1", "eu"))

    def alter(calls, cascade=False, **fields):
        calls.alter_table_with_cascade(
            db, "orders", changed(both.get_table(db, "orders"), **fields), cascade
        )

    alter(both, cols=columns(f"{COLUMNS}, a int"))
    both.get_partitions(db, "orders", -1)
    alter(both, True, cols=columns(f"{COLUMNS}, a int, b int"))
    both.get_partitions(db, "orders", -1)
    wider = changed(both.get_table(db, "orders"), cols=columns(f"{COLUMNS}, a bigint, b int"))
    both.alter_table_with_environment_context(
        db, "orders", wider, t.EnvironmentContext({"CASCADE": "true"})
    )
    both.get_partitions(db, "orders", -1)
    alter(both, partitionKeys=columns("day bigint, region varchar(9)"))
    alter(both.fails(BAD_OPERATION), partitionKeys=columns("day bigint"))
    alter(both.fails(BAD_OPERATION), partitionKeys=columns("hour bigint, region string"))
    alter(
        both.differs("Partition key types", OK, BAD_OPERATION),
        partitionKeys=columns("day string, region string"),
    )


def test_renaming(both, unique):
    db, other = unique, f"{unique}_other"
    both.create_database(t.Database(other))
    both.create_table(table(db, "orders", "day int"))
    both.add_partition(partition(db, "orders", "1"))
    both.create_table(external(db, "outside", f"{WAREHOUSE}/{db}-outside"))
    both.create_table(view(db, "recent"))

    def rename(calls, name, to_database, to_name):
        calls.alter_table(
            db, name, changed(both.get_table(db, name), dbName=to_database, tableName=to_name)
        )

    rename(both.fails(BAD_OPERATION), "orders", db, "outside")
    rename(both.fails(BAD_OPERATION), "recent", db, "orders")
    rename(both.fails(BAD_OPERATION), "orders", "none", "orders")
    rename(both.fails(BAD_OPERATION), "outside", "none", "outside")
    rename(both, "orders", db, "ORDERS")
    rename(both, "orders", db, "Sales")
    for name in ("sales", "outside", "recent"):
        rename(both, name, other, f"{name}_2")
        both.get_table(other, f"{name}_2")
    both.get_partitions(other, "sales_2", -1)
    both.get_all_tables(db)


def test_views(both, unique):
    db = unique
    both.create_table(
        view(
            db,
            "Recent",
            "select * from orders",
            sd=t.StorageDescriptor(columns(COLUMNS), serdeInfo=t.SerDeInfo()),
        )
    )
    both.alter_table(
        db,
        "recent",
        changed(both.get_table(db, "recent"), viewOriginalText="select 2", cols=columns("two int")),
    )
    both.get_table(db, "recent")
    both.create_table(view(db, "parted", keys="day int"))
    both.add_partition(partition(db, "parted", "1"))
    both.get_partitions(db, "parted", -1)
    both.drop_partition(db, "parted", ["1"], True)
    both.drop_table(db, "recent", True)
    both.get_all_tables(db)


def test_dropping(both, unique):
    db = unique
    for _ in range(2):
        both.create_table(table(db, "orders", "day int"))
        both.get_partition_names(db, "orders", -1)
        both.add_partition(partition(db, "orders", "1"))
        both.drop_table(db.upper(), "ORDERS", True)
    both.create_table(table(db, "orders"))
    both.drop_table_with_environment_context(
        db, "orders", False, t.EnvironmentContext({"ifPurge": "TRUE"})
    )
    both.fails(MISSING).drop_table(db, "orders", True)
    both.fails(MISSING).drop_table("none", "orders", True)
    both.create_table(table(db, "orders"))
    both.get_table(db, "orders")
