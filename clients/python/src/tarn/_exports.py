"""The client's calls that publish a revision to engines that cannot reach Tarn."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from tarn._api import Api, error_of
from tarn._arguments import number, seconds, some
from tarn.errors import InvalidError, OutcomeUnknownError, TarnError
from tarn.results import Export, ExportProgress, Follow

_FIRST_POLL_SECONDS = 0.02
_LAST_POLL_SECONDS = 1.0


@dataclass(frozen=True)
class _Follows:
    follows: tuple[Follow, ...]


class Exports:
    _api: Api

    def export_symlink(
        self,
        source: str,
        destination: str,
        tables: Sequence[str] | None = None,
        namespaces: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        *,
        materialize: bool = False,
        unpartitioned: bool = False,
        glue_database: str | None = None,
        hms: str | None = None,
        database: str | None = None,
        follow: bool = False,
        interval: str | timedelta | None = None,
        keep: int | None = None,
        progress: Callable[[ExportProgress], object] | None = None,
    ) -> Export:
        """Write symlink tables that have exactly the rows of one commit, and wait for the end."""
        body = {
            "kind": "symlink",
            "to": destination,
            "materialize": materialize,
            "unpartitioned": unpartitioned,
            "glue_database": glue_database,
            "hms": hms,
            "database": database,
            **_selection(source, tables, namespaces, exclude),
            **_following(follow, interval, keep),
        }
        return self._export(body, progress)

    def export_iceberg(
        self,
        source: str,
        glue_database: str,
        tables: Sequence[str] | None = None,
        namespaces: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        *,
        follow: bool = False,
        interval: str | timedelta | None = None,
        keep: int | None = None,
        progress: Callable[[ExportProgress], object] | None = None,
    ) -> Export:
        """Register the Iceberg metadata of one commit's tables in Glue, and wait for the end."""
        body = {
            "kind": "iceberg",
            "glue_database": glue_database,
            **_selection(source, tables, namespaces, exclude),
            **_following(follow, interval, keep),
        }
        return self._export(body, progress)

    def exports(self, destination: str | None = None) -> Iterator[Export]:
        """Yield the exports, newest first, without their tables."""
        return self._api.pages(Export, "exports", "exports", {"destination": destination})

    def get_export(self, export_id: int) -> Export:
        """Return an export with its tables, or its progress or error."""
        return self._api.get(Export, _path(export_id))

    def delete_export(self, export_id: int, *, unregister: bool = False) -> Export:
        """Stop an export, and remove those of its files that no other export needs.

        `unregister` drops the tables that still point to it from Glue or the metastore.
        """
        query = {"unregister": "true" if unregister else None}
        return self._api.delete(Export, _path(export_id), query)

    def follows(self) -> list[Follow]:
        """List the branches that the server keeps exporting."""
        return list(self._api.get(_Follows, "follows").follows)

    def unfollow(self, destination: str) -> Follow:
        """Stop exporting a branch whenever it changes. Its exports stay."""
        return self._api.delete(Follow, "follows", {"destination": destination})

    def _export(
        self, body: Mapping[str, object], progress: Callable[[ExportProgress], object] | None
    ) -> Export:
        # No request lasts as long as the export, so no proxy can time it out.
        export = self._api.post(Export, "exports", {**body, "background": True})
        pause = _FIRST_POLL_SECONDS
        while export.state == "running":
            if progress and export.progress:
                progress(export.progress)
            time.sleep(pause)
            pause = min(2 * pause, _LAST_POLL_SECONDS)
            try:
                export = self.get_export(export.id)
            except TarnError as failure:
                unknown = OutcomeUnknownError(failure.message, failure.status)
                unknown.advice = (
                    f"If export {export.id} is still running, "
                    f"get_export({export.id}) tells how it ends."
                )
                raise unknown from None
        if export.error:
            raise error_of(export.error.type)(export.error.message, export.error.code)
        return export


def _selection(
    source: str,
    tables: Sequence[str] | None,
    namespaces: Sequence[str] | None,
    exclude: Sequence[str] | None,
) -> dict[str, object]:
    return {
        "rev": source,
        "tables": some("tables", tables),
        "namespaces": some("namespaces", namespaces),
        "exclude": exclude,
    }


def _following(
    follow: bool, interval: str | timedelta | None, keep: int | None
) -> dict[str, object]:
    # To the server, zero means the default.
    if keep is not None and keep < 1:
        raise InvalidError(f"keep must be 1 or more, not {keep}")
    pause = None if interval is None else seconds("interval", interval)
    return {"follow": follow, "interval_seconds": pause, "keep": keep}


def _path(export_id: int) -> str:
    return f"exports/{number('export', export_id)}"
