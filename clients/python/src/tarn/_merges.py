"""The client's calls that bring changes into a branch, or undo them."""

from collections.abc import Mapping
from typing import Literal

from tarn._api import Api
from tarn.results import Reset, Result

Take = Mapping[str, Literal["source", "target"]]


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
    ) -> Result:
        """Publish all of a revision's changes in one commit, or raise ConflictError.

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
        }
        return self._api.post(Result, "merge", body)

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
    ) -> Result:
        """Undo a commit, or a range FROM..TO, in a new commit, and keep what came later."""
        body = {"commit": commit, "branch": branch, "dry_run": dry_run, "take": take}
        rest = {"message": message, "meta": meta, "expected_head": expected_head}
        return self._api.post(
            Result, "revert", {**body, **rest, "override_checks": override_checks}
        )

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
    ) -> Result:
        """Apply what one commit changed."""
        body = {"commit": commit, "branch": branch, "dry_run": dry_run, "take": take}
        rest = {"message": message, "meta": meta, "strict": strict, "expected_head": expected_head}
        return self._api.post(Result, "cherry-pick", {**body, **rest})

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
