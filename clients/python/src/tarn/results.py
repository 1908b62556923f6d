"""The server's replies, which its openapi.json describes. Fields that it gains are ignored."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

# `from` is a keyword, so these pairs are `before` and `after`.
_FROM = Field(validation_alias="from")
_TO = Field(validation_alias="to")
# A list of names that the server has as null must not hide the conflict that it is part of.
_Names = Annotated[tuple[str, ...], BeforeValidator(lambda names: names or ())]

Row = Mapping[str, Any]
"""A table's row, by column. Decimals, dates and times are text, and binary is base64."""


@dataclass(frozen=True, kw_only=True)
class ErasedFrom:
    """A table from which rows were erased after a commit was made."""

    table: str
    time: datetime


@dataclass(frozen=True, kw_only=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    author: str
    time: datetime
    message: str
    meta: Mapping[str, str]
    erased: tuple[ErasedFrom, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Ref:
    """A branch or tag. The author, message and meta are those of its creation."""

    name: str
    kind: str
    head: Commit
    author: str
    message: str
    meta: Mapping[str, str]
    created_at: datetime
    expires_at: datetime | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class RefMove:
    name: str
    kind: str
    action: str
    author: str
    time: datetime
    before: Annotated[str | None, _FROM] = None
    after: Annotated[str | None, _TO] = None


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A namespace, table, view or function."""

    kind: str
    name: str
    path: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class MergedRows:
    """The rows that a merge by rows adds and removes. An update is one of each."""

    added: int
    removed: int


@dataclass(frozen=True, kw_only=True)
class Change(Entry):
    change: str
    old_name: str | None = None
    merged_rows: MergedRows | None = None


@dataclass(frozen=True, kw_only=True)
class Column:
    name: str
    type: str
    required: bool
    doc: str | None = None


@dataclass(frozen=True, kw_only=True)
class RowVersion:
    """A further row with a key that is not unique."""

    version: Literal["base", "source", "target"]
    row: Row


@dataclass(frozen=True, kw_only=True)
class RowConflict:
    """One row as the base and each side have it, if they do. The sides differ in `columns`."""

    reason: str
    columns: _Names = ()
    base: Row | None = None
    source: Row | None = None
    target: Row | None = None
    more: tuple[RowVersion, ...] = ()


@dataclass(frozen=True, kw_only=True)
class RowConflicts:
    """`count` rows of a table conflict, and `rows` has the first of them."""

    count: int
    key: _Names = ()
    columns: tuple[Column, ...] = ()
    rows: tuple[RowConflict, ...] = ()

    @property
    def truncated(self) -> bool:
        """Whether more rows conflict than `rows` has."""
        return len(self.rows) < self.count


@dataclass(frozen=True, kw_only=True)
class Conflict(Entry):
    """It has `rows` only if rows are what conflicts."""

    reason: str
    hint: str
    rows: RowConflicts | None = None


@dataclass(frozen=True, kw_only=True)
class Check:
    name: str
    kind: str
    severity: str
    branches: tuple[str, ...]
    tables: tuple[str, ...]
    exclude: Annotated[tuple[str, ...], Field(validation_alias="except")] = ()
    direct: bool


@dataclass(frozen=True, kw_only=True)
class CheckList:
    """The checks of a file, and the names of those that applying it removes."""

    checks: tuple[Check, ...]
    removed: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    """What one check said of one table, or of the whole change. `rows` counts the offenders."""

    check: str
    kind: str
    table: str | None = None
    outcome: str
    rows: int
    message: str
    samples: tuple[Mapping[str, str | None], ...]


@dataclass(frozen=True, kw_only=True)
class CheckRun:
    """The results are worst first. There is a commit only if the change landed."""

    id: str
    time: datetime
    author: str
    branch: str
    source: str | None = None
    source_commit: str | None = None
    commit: str | None = None
    trial: bool
    outcome: str
    reason: str | None = None
    results: tuple[CheckResult, ...]


@dataclass(frozen=True, kw_only=True)
class Result:
    """There is no commit after a dry run, or if there was nothing to do."""

    branch: str
    changes: tuple[Change, ...]
    notes: tuple[str, ...]
    commit: Commit | None = None
    checks: CheckRun | None = None
    discarded: tuple["Difference", ...] = ()


@dataclass(frozen=True, kw_only=True)
class CompactedFiles:
    data_files: int
    delete_files: int
    manifests: int
    bytes: int


@dataclass(frozen=True, kw_only=True)
class Compaction:
    """`commits` is empty if there was nothing to do. A dry run has only what it would remove."""

    table: str
    branch: str
    dry_run: bool
    commits: tuple[str, ...]
    removed: CompactedFiles
    added: CompactedFiles
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class CommitStatus:
    """An outside system's word on a commit. A required one is `missing` until it is reported."""

    name: str
    state: str
    required: bool
    description: str | None = None
    url: str | None = None
    reporter: str | None = None
    time: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class MergeRequest:
    """The statuses are those of `source_commit`. `failure` is why it did not merge itself."""

    id: int
    source: str
    target: str
    state: str
    author: str
    created_at: datetime
    message: str | None = None
    squash: bool = False
    auto: bool = False
    require: tuple[str, ...] = ()
    source_commit: str | None = None
    statuses: tuple[CommitStatus, ...]
    commit: str | None = None
    failure: str | None = None


@dataclass(frozen=True, kw_only=True)
class Reset:
    branch: str
    before: Annotated[Commit, _FROM]
    after: Annotated[Commit, _TO]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ColumnChange:
    before: Annotated[Column | None, _FROM] = None
    after: Annotated[Column | None, _TO] = None


@dataclass(frozen=True, kw_only=True)
class ValueChange:
    name: str
    before: Annotated[str | None, _FROM] = None
    after: Annotated[str | None, _TO] = None


@dataclass(frozen=True, kw_only=True)
class FileCounts:
    data_files: int
    rows: int
    delete_files: int
    deletes: int
    bytes: int
    partitions: int | None = None
    file_rows: int = 0


@dataclass(frozen=True, kw_only=True)
class RowCounts:
    added: int
    removed: int
    changed: int


@dataclass(frozen=True, kw_only=True)
class DataChange:
    """With `rows_unknown`, `rows` is None, and `added` and `removed` count whole files' rows."""

    added: FileCounts
    removed: FileCounts
    partitions: tuple[str, ...]
    partition_count: int
    rows: RowCounts | None = None
    rows_unknown: bool = False
    rows_problem: str | None = None


@dataclass(frozen=True, kw_only=True)
class Difference(Change):
    columns: tuple[ColumnChange, ...] = ()
    properties: tuple[ValueChange, ...] = ()
    settings: tuple[ValueChange, ...] = ()
    data: DataChange | None = None
    problem: str | None = None
    base: str | None = None


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    id: int
    time: datetime
    operation: str
    rows: int | None = None
    data_files: int | None = None
    delete_files: int | None = None
    bytes: int | None = None


@dataclass(frozen=True, kw_only=True)
class Amount:
    files: int
    bytes: int


@dataclass(frozen=True, kw_only=True)
class RefUse(Amount):
    """What a table needs on one branch or tag, and on no other."""

    ref: str
    kind: str


@dataclass(frozen=True, kw_only=True)
class StorageUse:
    """Who holds a table's files, as a collection found."""

    measured_at: datetime
    history: Amount
    only_on: tuple[RefUse, ...]


@dataclass(frozen=True, kw_only=True)
class Health:
    """How much upkeep an Iceberg table needs. `problem` says why a count is None."""

    snapshots: int
    target_file_size: int
    manifests: int | None = None
    data_files: int | None = None
    small_files: int | None = None
    delete_files: int | None = None
    problem: str | None = None
    storage: StorageUse | None = None
    last_compaction: datetime | None = None
    last_collection: datetime | None = None
    compaction: str | None = None


@dataclass(frozen=True, kw_only=True)
class Table(Entry):
    """A table or view at one commit."""

    id: str
    commit: str
    format: str
    format_version: int
    location: str
    metadata_location: str
    columns: tuple[Column, ...]
    partitioning: tuple[str, ...]
    properties: Mapping[str, str]
    snapshot: Snapshot | None = None
    files: str | None = None
    sql: Mapping[str, str] | None = None
    health: Health | None = None


@dataclass(frozen=True, kw_only=True)
class Rows:
    commit: str
    columns: tuple[Column, ...]
    rows: tuple[tuple[Any, ...], ...]


@dataclass(frozen=True, kw_only=True)
class RowChange:
    """An added row has no `before`, and a removed one no `after`."""

    change: Literal["added", "removed", "changed"]
    before: Row | None = None
    after: Row | None = None


@dataclass(frozen=True, kw_only=True)
class RowDiff:
    """How a table differs between two commits. Without a key, an update is removed and added."""

    before: Annotated[str, _FROM]
    after: Annotated[str, _TO]
    added: int
    removed: int
    changed: int
    key: _Names = ()
    columns: tuple[Column, ...] = ()
    dropped_columns: tuple[Column, ...] = ()
    rows: tuple[RowChange, ...] = ()

    @property
    def total(self) -> int:
        return self.added + self.removed + self.changed

    @property
    def truncated(self) -> bool:
        """Whether more rows differ than `rows` has."""
        return len(self.rows) < self.total


@dataclass(frozen=True, kw_only=True)
class Pin:
    """Something that holds rows which are to be erased, and what becomes of it."""

    kind: str
    name: str
    fate: str


@dataclass(frozen=True, kw_only=True)
class ErasedRows:
    """A row counts once for each file that holds it."""

    rows: int
    data_files: int
    bytes: int
    delete_files: int


@dataclass(frozen=True, kw_only=True)
class Collection:
    """The run that has deleted an erasure's files."""

    id: int
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Erasure:
    """`collection` is None unless it was confirmed."""

    table: str
    rows: ErasedRows
    pins: tuple[Pin, ...] = ()
    collection: Collection | None = None


@dataclass(frozen=True, kw_only=True)
class BlamedRow:
    """A row, and the commit that last changed it."""

    row: Row
    commit: str
    author: str
    time: datetime
    message: str


@dataclass(frozen=True, kw_only=True)
class Blame:
    """`total` rows match the filter at `commit`."""

    commit: str
    total: int
    columns: tuple[Column, ...] = ()
    rows: tuple[BlamedRow, ...] = ()

    @property
    def truncated(self) -> bool:
        """Whether more rows match than `rows` has."""
        return len(self.rows) < self.total


@dataclass(frozen=True, kw_only=True)
class Directory(Entry):
    """What engines have changed in the working directory of a Hive table."""

    location: str
    added: int
    removed: int
    rewritten: int
    busy: tuple[str, ...]
    commit: Commit | None = None
    problem: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Status:
    branch: str
    directories: tuple[Directory, ...]


@dataclass(frozen=True, kw_only=True)
class ExportSettings:
    kind: str
    source: Annotated[str, Field(validation_alias="rev")]
    destination: Annotated[str | None, _TO] = None
    tables: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    materialize: bool = False
    unpartitioned: bool = False
    glue_database: str | None = None
    hms: str | None = None
    database: str | None = None


@dataclass(frozen=True, kw_only=True)
class ExportProgress:
    stage: str
    tables: int
    total_tables: int
    partitions: int
    inspected_files: int
    rewritten_files: int


@dataclass(frozen=True, kw_only=True)
class ExportFailure:
    code: int
    type: str
    message: str


@dataclass(frozen=True, kw_only=True)
class ExportedTable(Entry):
    """`database` and `table` are its names in the DDL, and where it is registered."""

    database: str
    table: str
    location: str
    partitions: int
    files: int
    materialized_files: int
    written_manifests: int
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Export:
    """One export of one commit. `ddl` is the location of Athena's statements."""

    id: int
    settings: ExportSettings
    destination: str
    commit: str
    state: str
    author: str
    followed: bool
    started_at: datetime
    finished_at: datetime | None = None
    directory: str | None = None
    ddl: str | None = None
    progress: ExportProgress | None = None
    error: ExportFailure | None = None
    tables: tuple[ExportedTable, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Follow:
    """A branch that the server keeps exporting."""

    destination: str
    settings: ExportSettings
    interval_seconds: int
    keep: int
    last_run_at: datetime
    last_commit: str
    last_export: int
    last_error: str | None = None
