"""Thrift objects, filled in as Hive's own clients fill them in."""

from typing import Any

from hive_metastore import ttypes as t  # type: ignore[import-untyped]

META = "MetaException"
EXISTS = "AlreadyExistsException"
MISSING = "NoSuchObjectException"
BAD_OBJECT = "InvalidObjectException"
BAD_OPERATION = "InvalidOperationException"
UNDECLARED = "TApplicationException"

COLUMNS = "id bigint, note string"


def columns(text: str) -> list[t.FieldSchema]:
    return [t.FieldSchema(*column.split(" ", 1)) for column in text.split(", ") if column]


def storage(cols: str = COLUMNS, **fields: Any) -> t.StorageDescriptor:
    usual = {
        "inputFormat": "org.apache.hadoop.mapred.TextInputFormat",
        "outputFormat": "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
        "numBuckets": -1,
        "serdeInfo": t.SerDeInfo(None, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", {}),
        "compressed": False,
        "storedAsSubDirectories": False,
        "bucketCols": [],
        "sortCols": [],
        "parameters": {},
        "skewedInfo": t.SkewedInfo([], [], {}),
    }
    return t.StorageDescriptor(columns(cols), **(usual | fields))


def table(db: str, name: str, keys: str = "", **fields: Any) -> t.Table:
    usual = {"owner": "ann", "sd": storage(), "parameters": {}, "tableType": "MANAGED_TABLE"}
    return t.Table(name, db, partitionKeys=columns(keys), **(usual | fields))


def external(db: str, name: str, location: str, keys: str = "") -> t.Table:
    sd, parameters = storage(location=location), {"EXTERNAL": "TRUE"}
    return table(db, name, keys, sd=sd, parameters=parameters, tableType="EXTERNAL_TABLE")


def view(db: str, name: str, sql: str = "select 1", **fields: Any) -> t.Table:
    texts = {"viewOriginalText": sql, "viewExpandedText": sql.upper()}
    return table(db, name, tableType="VIRTUAL_VIEW", **(texts | fields))


def partition(db: str, name: str, *values: str, **fields: Any) -> t.Partition:
    return t.Partition(list(values), db, name, **({"sd": storage(), "parameters": {}} | fields))


def function(db: str, name: str, class_name: str | None = "org.example.Upper") -> t.Function:
    jar = t.ResourceUri(t.ResourceType.JAR, "file:/lib/upper.jar")
    return t.Function(name, db, class_name, "ann", t.PrincipalType.USER, 7, 1, [jar])


def changed(results: Any, **fields: Any) -> Any:
    """Return what each server gave, with other values in some fields, to send back to it."""
    for result in vars(results).values():
        for name, value in fields.items():
            setattr(result.sd if name == "cols" else result, name, value)
    return results
