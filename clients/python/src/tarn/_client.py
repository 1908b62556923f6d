"""The client, with its calls on history and tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from pyiceberg.catalog import Catalog
from pyiceberg.catalog.rest import RestCatalog

from tarn._api import Api
from tarn._arguments import some
from tarn._checks import Checks
from tarn._exports import Exports
from tarn._merge_requests import MergeRequests
from tarn._merges import Merges
from tarn._refs import Refs
from tarn._row_history import RowHistory
from tarn.errors import InvalidError
from tarn.results import Commit, Compaction, Difference, Entry, Rows, Status, Table


@dataclass(frozen=True)
class _Synced:
    tables: tuple[Entry, ...]


class Client(Refs, Merges, RowHistory, Checks, MergeRequests, Exports):
    """Calls one Tarn server. Making one sends nothing, and threads may share it.

    The first three arguments default to TARN_SERVER, TARN_TOKEN and TARN_AUTHOR. `properties` are
    for the PyIceberg catalogs that it makes, such as storage credentials.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        author: str | None = None,
        properties: Mapping[str, Any] | None = None,
    ) -> None:
        self._api = Api(server, token, author)
        self._properties = dict(properties or {})
        if taken := sorted(self._properties.keys() & {"uri", "warehouse", "prefix"}):
            raise InvalidError(f"the property {taken[0]} would aim a catalog at another revision")

    def catalog(self, revision: str = "main") -> Catalog:
        """Return a PyIceberg catalog on a revision. Only a branch takes writes."""
        # PyIceberg has no timeout, and would hide which of the server and the revision is missing.
        self.commit(revision)
        headers = self._api.headers
        properties: dict[str, Any] = {f"header.{name}": value for name, value in headers.items()}
        if "Authorization" in headers:
            # Keeps PyIceberg's own OAuth client away from that header.
            properties["auth"] = {"type": "noop"}
        properties |= self._properties
        return RestCatalog(
            "tarn", uri=f"{self._api.server}/iceberg", warehouse=revision, **properties
        )

    def commit(self, revision: str = "main") -> Commit:
        """Return the commit that a revision names. This changes nothing."""
        return self._api.get(Commit, "commit", {"rev": revision})

    def log(
        self,
        revision: str = "main",
        *,
        table: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        author: str | None = None,
        meta: Mapping[str, str] | None = None,
    ) -> Iterator[Commit]:
        """Yield commits along first parents, newest first. A time without a zone is UTC."""
        query = {
            "rev": revision,
            "table": table,
            "since": _time(since),
            "until": _time(until),
            "author": author,
            "meta": [f"{key}={value}" for key, value in (meta or {}).items()],
        }
        return self._api.pages(Commit, "log", "commits", query)

    def diff(
        self, before: str, after: str, *, merge_base: bool = False, table: str | None = None
    ) -> list[Difference]:
        """Compare two revisions or, with `merge_base`, list what `after` did since they parted."""
        query = {"from": before, "to": after, "merge_base": "true" if merge_base else None}
        return list(self._api.pages(Difference, "diff", "differences", {**query, "table": table}))

    def tables(self, revision: str = "main", *, namespace: str | None = None) -> list[Entry]:
        """List tables and views, of every format."""
        query = {"rev": revision, "namespace": namespace}
        return list(self._api.pages(Entry, "tables", "tables", query))

    def table(self, name: str, revision: str = "main") -> Table:
        return self._api.get(Table, "table", {"table": name, "rev": revision})

    def rows(self, name: str, revision: str = "main", *, limit: int = 10) -> Rows:
        """Return the first rows of a table, which the server reads."""
        return self._api.get(Rows, "table/rows", {"table": name, "rev": revision, "limit": limit})

    def drop_table(
        self,
        name: str,
        branch: str,
        message: str | None = None,
        meta: Mapping[str, str] | None = None,
    ) -> Commit:
        """Remove a table or view from one branch. No file is deleted."""
        # To the server, a revision in the name wins over the branch.
        if "@" in name:
            raise InvalidError(f"invalid name {name!r}: give its revision as the branch only")
        body = {"table": name, "branch": branch, "message": message, "meta": meta}
        return self._api.post(Commit, "table/drop", body)

    def compact_table(
        self, name: str, branch: str = "main", dry_run: bool = False, force: bool = False
    ) -> Compaction:
        """Rewrite a table's small files, deletes and manifests on one branch. No row changes."""
        body = {"table": name, "branch": branch, "dry_run": dry_run, "force": force}
        return self._api.post(Compaction, "table/compact", body)

    def status(self, branch: str = "main") -> Status:
        """List the directories of Hive tables that engines changed and Tarn has not recorded."""
        return self._api.get(Status, "status", {"branch": branch})

    def record(
        self,
        branch: str,
        tables: Sequence[str] | None = None,
        message: str | None = None,
        meta: Mapping[str, str] | None = None,
        force: bool = False,
    ) -> Status:
        """Commit what `status` lists; with `force`, even what looks unfinished or wiped."""
        body = {
            "branch": branch,
            "tables": some("tables", tables),
            "message": message,
            "meta": meta,
            "force": force or None,
        }
        return self._api.post(Status, "record", body)

    def sync(
        self, revision: str, tables: Sequence[str] | None = None, *, discard: bool = False
    ) -> list[Entry]:
        """Put the files of Hive tables in place. `discard` undoes unrecorded changes."""
        body = {"rev": revision, "tables": some("tables", tables), "discard": discard}
        return list(self._api.post(_Synced, "sync", body).tables)


def _time(time: str | datetime | None) -> str | None:
    if isinstance(time, datetime):
        return time.replace(tzinfo=time.tzinfo or timezone.utc).isoformat()
    return time
