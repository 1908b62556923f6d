"""The client's calls on the checks that guard branches."""

from collections.abc import Iterator

from tarn._api import Api
from tarn.errors import InvalidError
from tarn.results import Check, CheckList, CheckRun, Result


class Checks:
    _api: Api

    def checks(self) -> list[Check]:
        """List the checks, in the order of their file."""
        return list(self._api.get(CheckList, "checks").checks)

    def apply_checks(self, yaml: str, *, dry_run: bool = False) -> CheckList:
        """Replace all checks with those in the text of a checks file."""
        return self._api.post(CheckList, "checks", {"yaml": yaml, "dry_run": dry_run})

    def run_checks(self, source: str, target: str = "main", whole: bool = False) -> Result:
        """Raise CheckFailed if a merge would, and merge nothing.

        `whole` judges all rows that `source` has, and not only those that it would bring.
        """
        # To the server, no target means main.
        if target is None:
            raise InvalidError('"target" must name a branch, and cannot be None')
        body = {"source": source, "target": target, "whole": whole}
        return self._api.post(Result, "check-runs", body)

    def check_runs(self, branch: str | None = None) -> Iterator[CheckRun]:
        """Yield the runs into or from a branch, or all of them, newest first."""
        query = {} if branch is None else {"branch": branch}
        return self._api.pages(CheckRun, "check-runs", "runs", query)

    def get_check_run(self, run_id: str) -> CheckRun:
        """Return a run, such as the one that a commit's `tarn.checks` names."""
        # It goes into the path as it is.
        if not (isinstance(run_id, str) and run_id.isascii() and run_id.isalnum()):
            raise InvalidError(f"invalid run {run_id!r}: expected its id, such as 5c1f0e7a92bd")
        return self._api.get(CheckRun, f"check-runs/{run_id}")
