"""The client's calls on branches and tags."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

from tarn._api import Api, segment
from tarn._arguments import seconds
from tarn.errors import NotFoundError
from tarn.results import Ref, RefMove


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
        life = None if ttl is None else seconds("time to live", ttl)
        body = {"name": name, "from": source, "message": message, "meta": meta}
        return self._api.post(Ref, "branches", {**body, "ttl_seconds": life})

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
