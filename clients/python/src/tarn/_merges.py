"""The client's calls that bring changes into a branch, or undo them."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Literal

from tarn._api import Api
from tarn._arguments import keys, listed
from tarn.errors import OutcomeUnknownError
from tarn.results import Reset, Result

Take = Mapping[str, Literal["source", "target"]]
Key = Mapping[str, str | Sequence[str]]
Prefer = Mapping[str, Literal["source", "target", "both"]]


class Merges:
    _api: Api

    def merge(
        self,
        source: str,
        target: str,
        dry_run: bool = False,
        squash: bool = False,
        message: str | None = None,
        take: Take | None = None,
        meta: Mapping[str, str] | None = None,
        strict: bool = False,
        expected_head: str | None = None,
        *,
        key: Key | None = None,
        prefer: Prefer | None = None,
        only: str | Sequence[str] | None = None,
        conflict_rows: int | None = None,
    ) -> Result:
        """Publish a revision's changes in one commit, or raise ConflictError.

        `key` has the columns that identify a row of a table, and `prefer` the side whose rows stay
        where its rows conflict. `only` names the tables and namespaces to merge, if not all.
        If the checks of `target` stop it, the error is CheckFailed.
        """
        body = {
            "source": source,
            "target": target,
            "dry_run": dry_run,
            "squash": squash,
            "message": message,
            "take": take,
            "meta": meta,
            "strict": strict,
            "expected_head": expected_head,
            "only": None if only is None else listed("only", only),
            **_row_options(key, prefer, conflict_rows),
        }
        return self._await("merge", body)

    def revert(
        self,
        commit: str,
        branch: str,
        dry_run: bool = False,
        message: str | None = None,
        take: Take | None = None,
        meta: Mapping[str, str] | None = None,
        *,
        expected_head: str | None = None,
        override_checks: str | None = None,
        key: Key | None = None,
        prefer: Prefer | None = None,
        conflict_rows: int | None = None,
    ) -> Result:
        """Undo a commit, or a range FROM..TO, in a new commit, and keep what came later."""
        body = {"commit": commit, "branch": branch, "dry_run": dry_run, "take": take}
        rest = {"message": message, "meta": meta, "expected_head": expected_head}
        rows = _row_options(key, prefer, conflict_rows)
        return self._await("revert", {**body, **rest, **rows, "override_checks": override_checks})

    def cherry_pick(
        self,
        commit: str,
        branch: str,
        dry_run: bool = False,
        message: str | None = None,
        take: Take | None = None,
        meta: Mapping[str, str] | None = None,
        *,
        strict: bool = False,
        expected_head: str | None = None,
        key: Key | None = None,
        prefer: Prefer | None = None,
        conflict_rows: int | None = None,
    ) -> Result:
        """Apply what one commit, or a range FROM..TO, changed."""
        body = {"commit": commit, "branch": branch, "dry_run": dry_run, "take": take}
        rest = {"message": message, "meta": meta, "strict": strict, "expected_head": expected_head}
        rows = _row_options(key, prefer, conflict_rows)
        return self._await("cherry-pick", {**body, **rest, **rows})

    def _await(self, verb: str, body: Mapping[str, object]) -> Result:
        """Send work that the server finishes even if the connection is lost."""
        running_id = str(uuid.uuid4())
        try:
            return self._api.post(Result, verb, {**body, "id": running_id})
        except OutcomeUnknownError as error:
            error.advice = (
                f"The {verb} may still be running: `tarn running list` shows it, and "
                f"`tarn running cancel {running_id}` stops it. Once it has ended, "
                "the branch's log shows whether it landed."
            )
            raise

    def reset(self, branch: str, target: str, expected_head: str | None = None) -> Reset:
        """Move a branch to any commit."""
        body = {"branch": branch, "to": target, "expected_head": expected_head}
        return self._api.post(Reset, "reset", body)

    def restore_table(
        self,
        name: str,
        source: str,
        branch: str,
        dry_run: bool = False,
        message: str | None = None,
        meta: Mapping[str, str] | None = None,
        *,
        expected_head: str | None = None,
        override_checks: str | None = None,
    ) -> Result:
        """Make a table, a view or a whole namespace as it was at `source`, in a new commit."""
        body = {"name": name, "from": source, "branch": branch, "dry_run": dry_run}
        rest = {"message": message, "meta": meta, "expected_head": expected_head}
        return self._api.post(
            Result, "restore", {**body, **rest, "override_checks": override_checks}
        )

    def restore_all(
        self,
        source: str,
        branch: str,
        dry_run: bool = False,
        message: str | None = None,
        meta: Mapping[str, str] | None = None,
        *,
        expected_head: str | None = None,
        override_checks: str | None = None,
    ) -> Result:
        """Make everything as it was at `source`, in a new commit."""
        body = {"all": True, "from": source, "branch": branch, "dry_run": dry_run}
        rest = {"message": message, "meta": meta, "expected_head": expected_head}
        return self._api.post(
            Result, "restore", {**body, **rest, "override_checks": override_checks}
        )


def _row_options(
    key: Key | None, prefer: Prefer | None, conflict_rows: int | None
) -> dict[str, object]:
    return {"key": keys(key), "prefer": prefer, "conflict_rows": conflict_rows}
