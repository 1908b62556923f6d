"""A tag on a job's inputs, which every rerun reads again."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress

from pyiceberg.catalog import Catalog

from tarn._client import Client
from tarn._provenance import run_details
from tarn.errors import AlreadyExistsError, NotFoundError, PinError
from tarn.results import Ref

_log = logging.getLogger("tarn")
_SOURCE = "tarn.source"


def pin(
    name: str,
    source: str = "main",
    *,
    message: str | None = None,
    meta: Mapping[str, str] | None = None,
    code: str | os.PathLike[str] | None = None,
    server: str | Client | None = None,
) -> Catalog:
    """Tag `source` as `name`, unless an earlier run did, and return a read-only catalog on the tag.

    The tag records `meta` and the git revision of `code`, which is by default the calling file.
    PinError says that the name stands, or once stood, for other inputs.
    """
    client = server if isinstance(server, Client) else Client(server)
    details = run_details(meta, code) | {_SOURCE: source}
    tag = _find(client, name)
    if tag is None:
        _refuse_reuse(client, name, source, None)
        try:
            tag = client.create_tag(name, source, message, details)
        except AlreadyExistsError:
            # Another worker of the same job came first, unless the name is a branch's.
            if (tag := _find(client, name)) is None:
                raise
    if tag.meta.get(_SOURCE) != source and client.commit(source).id != tag.head.id:
        raise PinError(
            f"the tag {name} is at commit {tag.head.id} and was not pinned from {source}: "
            "use another name, or give that commit as the source"
        )
    _refuse_reuse(client, name, source, tag.head.id)
    then, now = tag.meta.get("git.commit"), details.get("git.commit")
    if then and now and then != now:
        _log.warning("the tag %s was pinned by the code at %s, and this is %s", name, then, now)
    # By its commit, so that not even replacing the tag changes what a running job reads.
    return client.catalog(tag.head.id)


def _find(client: Client, name: str) -> Ref | None:
    try:
        return client.tag(name)
    except NotFoundError:
        return None


def _refuse_reuse(client: Client, name: str, source: str, commit: str | None) -> None:
    """Refuse a name whose deleted tag was not at `commit`, unless `source` is a full commit id."""
    with suppress(NotFoundError):
        for move in client.reflog(name, skip_commits=True):
            if move.kind == "tag" and move.before and move.before != commit:
                if _is_commit_id(source):
                    return
                raise PinError(
                    f"a tag {name} stood at commit {move.before} and was deleted: use another "
                    "name, or give the full id of the commit to read as the source"
                )


def _is_commit_id(revision: str) -> bool:
    return len(revision) == 40 and set(revision) <= set("0123456789abcdef")
