"""The client's calls that tell which rows changed and in which commit, or erase them."""

from collections.abc import Sequence

from tarn._api import Api
from tarn._arguments import listed
from tarn.errors import InvalidError
from tarn.results import Blame, Erasure, RowDiff

# The most rows that the server gives in one reply.
_MOST_DIFFERING = 100_000
_MOST_BLAMED = 10_000


class RowHistory:
    _api: Api

    def diff_rows(
        self,
        name: str,
        before: str,
        after: str,
        *,
        merge_base: bool = False,
        key: str | Sequence[str] | None = None,
        where: str | None = None,
        limit: int | None = None,
    ) -> RowDiff:
        """Compare a table's rows at two revisions. `where` is a filter as in PyIceberg's scans.

        Without `limit`, it returns every row that differs or raises InvalidError. With 0 it counts.
        """
        query = {
            "table": name,
            "from": before,
            "to": after,
            "merge_base": "true" if merge_base else None,
            "key": None if key is None else _joined(key),
            "where": where,
            "limit": _MOST_DIFFERING if limit is None else limit,
        }
        diff = self._api.get(RowDiff, "diff/rows", query)
        if limit is None and diff.truncated:
            raise _too_many(f"{diff.total:,} rows of {name} differ", len(diff.rows))
        return diff

    def blame(
        self, name: str, where: str, revision: str = "main", *, limit: int | None = None
    ) -> Blame:
        """Find the commit that last changed each row that matches `where`.

        Without `limit`, it returns every such row or raises InvalidError.
        """
        query = {
            "table": name,
            "where": where,
            "rev": revision,
            "limit": _MOST_BLAMED if limit is None else limit,
        }
        blame = self._api.get(Blame, "blame", query)
        if limit is None and blame.truncated:
            raise _too_many(f"{blame.total:,} rows of {name} match", len(blame.rows))
        return blame

    def erase_rows(self, name: str, where: str, *, confirm: bool = False) -> Erasure:
        """List what holds the rows that match `where`, on every branch and tag and in history.

        With `confirm`, it also erases them there, which cannot be undone.
        """
        # Without a filter, the server would erase the table's whole history.
        if not isinstance(where, str):
            raise InvalidError(f"invalid filter {where!r}: expected text such as 'id = 7'")
        body = {"table": name, "where": where, "confirm": confirm}
        return self._api.post(Erasure, "erase", body)


def _joined(key: str | Sequence[str]) -> str:
    columns = listed("key", key)
    if any("," in column for column in columns):
        raise InvalidError(f"invalid key {key!r}: expected a list of names without commas")
    return ",".join(columns)


def _too_many(found: str, given: int) -> InvalidError:
    return InvalidError(
        f"{found}, and the server gives only {given:,}: "
        f"narrow the call with where=, or pass limit={given} to get the first of them"
    )
