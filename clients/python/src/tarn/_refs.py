"""The client's calls on branches and tags."""

import re
from collections.abc import Iterator, Mapping
from datetime import timedelta

from tarn._api import Api, segment
from tarn.errors import InvalidError, NotFoundError
from tarn.results import Ref, RefMove

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class Refs:
    _api: Api

    def create_branch(
        self,
        name: str,
        source: str = "main",
        ttl: str | timedelta | None = None,
        *,
        message: str | None = None,
        meta: Mapping[str, str] | None = None,
    ) -> Ref:
        """Branch the whole catalog. With a `ttl` such as "12h" or "7d", it deletes itself."""
        seconds = None if ttl is None else _seconds(ttl)
        body = {"name": name, "from": source, "message": message, "meta": meta}
        return self._api.post(Ref, "branches", {**body, "ttl_seconds": seconds})

    def create_tag(
        self,
        name: str,
        source: str = "main",
        message: str | None = None,
        meta: Mapping[str, str] | None = None,
    ) -> Ref:
        """Name a commit. A tag never moves."""
        body = {"name": name, "from": source, "message": message, "meta": meta}
        return self._api.post(Ref, "tags", body)

    def delete_branch(self, name: str, if_exists: bool = False) -> Ref | None:
        """Return the branch as it last stood, or None if there was none."""
        return self._delete(f"branches/{segment(name)}", if_exists)

    def delete_tag(self, name: str, if_exists: bool = False) -> Ref | None:
        """Return the tag as it stood, or None if there was none."""
        return self._delete(f"tags/{segment(name)}", if_exists)

    def branch(self, name: str) -> Ref:
        return self._api.get(Ref, f"branches/{segment(name)}")

    def tag(self, name: str) -> Ref:
        return self._api.get(Ref, f"tags/{segment(name)}")

    def branches(self) -> list[Ref]:
        return list(self._api.pages(Ref, "branches", "refs", {}))

    def tags(self) -> list[Ref]:
        return list(self._api.pages(Ref, "tags", "refs", {}))

    def reflog(self, ref: str | None = None, *, skip_commits: bool = False) -> Iterator[RefMove]:
        """Yield the moves of a ref, even a deleted one, or of all refs, newest first."""
        query = {"ref": ref, "skip_commits": "true" if skip_commits else None}
        return self._api.pages(RefMove, "reflog", "moves", query)

    def _delete(self, path: str, if_exists: bool) -> Ref | None:
        try:
            return self._api.delete(Ref, path)
        except NotFoundError:
            if if_exists:
                return None
            raise


def _seconds(ttl: str | timedelta) -> int:
    seconds = 0
    if isinstance(ttl, timedelta):
        seconds = int(ttl.total_seconds())
    elif isinstance(ttl, str) and re.fullmatch(r"([0-9]+[smhdw])+", ttl):
        seconds = sum(int(n) * _UNIT_SECONDS[unit] for n, unit in re.findall(r"(\d+)(\D)", ttl))
    # To the server, zero means for ever.
    if seconds < 1:
        raise InvalidError(
            f"invalid time to live {ttl!r}: expected a second or more, such as 12h, 7d or 1d12h"
        )
    return seconds
