"""The client's calls on merges that wait for outside systems to report."""

from collections.abc import Iterator, Sequence
from typing import Literal

from tarn._api import Api
from tarn._arguments import keys, number
from tarn._merges import Key, Prefer, Take
from tarn.results import MergeRequest, Result


class MergeRequests:
    _api: Api

    def open_request(
        self,
        source: str,
        target: str,
        *,
        message: str | None = None,
        squash: bool = False,
        auto: bool = False,
        require: Sequence[str] | None = None,
    ) -> MergeRequest:
        """Ask for a merge that waits for the statuses of `require` and of the target's checks.

        With `auto`, it merges itself once they are all `success`.
        """
        body = {"source": source, "target": target, "message": message, "squash": squash}
        rest = {"auto": auto, "require": require}
        return self._api.post(MergeRequest, "merge-requests", {**body, **rest})

    def get_request(self, request_id: int) -> MergeRequest:
        return self._api.get(MergeRequest, _path(request_id))

    def requests(
        self, state: Literal["open", "merged", "closed"] | None = None
    ) -> Iterator[MergeRequest]:
        """Yield the merge requests in a state, or all of them, newest first."""
        return self._api.pages(MergeRequest, "merge-requests", "merge_requests", {"state": state})

    def report_status(
        self,
        request_id: int,
        name: str,
        state: Literal["pending", "success", "failure"],
        commit: str,
        *,
        description: str | None = None,
        url: str | None = None,
    ) -> MergeRequest:
        """Set a status. `commit` is the id of what was tested, and must be the source's head."""
        body = {"name": name, "state": state, "commit": commit}
        rest = {"description": description or None, "url": url or None}
        return self._api.post(MergeRequest, f"{_path(request_id)}/statuses", {**body, **rest})

    def merge_request(
        self,
        request_id: int,
        *,
        take: Take | None = None,
        key: Key | None = None,
        prefer: Prefer | None = None,
    ) -> Result:
        """Merge a request, or raise CheckFailed if it still waits or a check stops it."""
        body = {"take": take, "key": keys(key), "prefer": prefer}
        return self._api.post(Result, f"{_path(request_id)}/merge", body)

    def close_request(self, request_id: int) -> MergeRequest:
        """End a request without merging."""
        return self._api.post(MergeRequest, f"{_path(request_id)}/close", {})


def _path(request_id: int) -> str:
    return f"merge-requests/{number('merge request', request_id)}"
