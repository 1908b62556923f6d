"""A block of work on a branch of its own, which is published whole or not at all."""

import logging
import os
import uuid
from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from types import TracebackType

from pyiceberg.catalog import Catalog

from tarn._arguments import keys
from tarn._client import Client
from tarn._merges import Key, Prefer
from tarn._provenance import run_details
from tarn.errors import BranchGoneError, InvalidError, NotFoundError, OutcomeUnknownError, TarnError
from tarn.results import Result

_log = logging.getLogger("tarn")


class Transaction:
    """What `transaction` returns. It serves one `with` block."""

    def __init__(
        self,
        client: Client,
        target: str,
        message: str | None,
        meta: Mapping[str, str],
        ttl: str | timedelta,
        squash: bool,
        strict: bool,
        key: Key | None = None,
        prefer: Prefer | None = None,
    ) -> None:
        self.branch = f"txn-{datetime.now(timezone.utc):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:12]}"
        """The branch that the block writes to."""
        self.result: Result | None = None
        """The merge, once it has succeeded. It has no commit if the block wrote nothing."""
        self._client, self._target, self._ttl = client, target, ttl
        self._message, self._meta = message, dict(meta)
        self._squash, self._strict = squash, strict
        self._key, self._prefer = keys(key), prefer
        self._entered = False

    def __enter__(self) -> Catalog:
        if self._entered:
            raise InvalidError("a transaction serves one block: call tarn.transaction again")
        self._entered = True
        # A target that is no branch, or details that the server refuses, fail before the work.
        self._client.branch(self._target)
        ref = self._client.create_branch(
            self.branch, self._target, self._ttl, message=self._message, meta=self._meta
        )
        self._meta["tarn.inputs"] = ref.head.id
        try:
            return self._client.catalog(self.branch)
        except BaseException:
            self._delete_branch()
            raise

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is None:
            self.result = self._merge()
        self._delete_branch()

    def _merge(self) -> Result:
        try:
            return self._client.merge(
                self.branch,
                self._target,
                squash=self._squash,
                strict=self._strict,
                message=self._message,
                meta=self._meta,
                key=self._key,
                prefer=self._prefer,
            )
        except TarnError as error:
            if isinstance(error, NotFoundError) and (gone := self._gone()):
                raise gone from error
            error.kept_branch = self.branch
            advice = (
                f"The work may or may not have reached {self._target}. Do not run the job again: "
                f"merge {self.branch} again, which brings no row twice."
                if isinstance(error, OutcomeUnknownError)
                else f"Nothing has reached {self._target}."
            ) + f" The branch {self.branch} is kept until its time to live is over."
            error.advice = f"{error.advice}\n{advice}" if error.advice else advice
            raise
        except BaseException:
            _log.warning("the merge was interrupted and may have landed: %s is kept", self.branch)
            raise

    def _gone(self) -> BranchGoneError | None:
        """Its last commit is not merged instead, since the block may have ignored failed writes."""
        try:
            last = next(self._client.reflog(self.branch), None)
        except TarnError:
            return None
        if last is None or last.after:
            return None
        fate = f"outlived its ttl of {self._ttl}" if last.action == "expire" else "was deleted"
        return BranchGoneError(
            f"the branch {self.branch} {fate} before the block ended, and nothing has reached "
            f"{self._target}. What was written until then is at commit {last.before}: "
            f"`tarn branch restore {self.branch}` brings it back"
        )

    def _delete_branch(self) -> None:
        # Raising would hide the block's own error, or make a scheduler repeat published work.
        try:
            self._client.delete_branch(self.branch, if_exists=True)
        except Exception as error:
            _log.warning("the branch %s is left to expire: %s", self.branch, error)


def transaction(
    target: str,
    *,
    message: str | None = None,
    meta: Mapping[str, str] | None = None,
    ttl: str | timedelta = "7d",
    squash: bool = False,
    strict: bool = False,
    code: str | os.PathLike[str] | None = None,
    server: str | Client | None = None,
    key: Key | None = None,
    prefer: Prefer | None = None,
) -> Transaction:
    """Give a `with` block a PyIceberg catalog on a new branch, and merge it if the block succeeds.

    The merge records `meta`, the commit that the block started from, and the git revision of
    `code`, which is by default the calling file. If the block raises, `target` is untouched.
    If the merge fails, as for a conflict or a check, the error's `kept_branch` names the branch.
    """
    client = server if isinstance(server, Client) else Client(server)
    details = run_details(meta, code)
    return Transaction(client, target, message, details, ttl, squash, strict, key, prefer)
