"""Requests to /api/v1, and the errors that they become. Nothing is retried."""

import getpass
import os
import re
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlencode, urlsplit

import requests
from pydantic import TypeAdapter
from urllib3.exceptions import ConnectTimeoutError, ProxyError

from tarn import errors
from tarn.results import CheckRun, Conflict

T = TypeVar("T")

_DEFAULT_SERVER = "http://127.0.0.1:8181"
# A reply has no limit, since a merge's rows and checks may take an hour or more.
_CONNECT_SECONDS = 4
# The fields that default to main.
_REVISIONS = ("rev", "branch", "from")

_ERRORS: Mapping[str, type[errors.TarnError]] = {
    "invalid": errors.InvalidError,
    "too_large": errors.InvalidError,
    "forbidden": errors.ForbiddenError,
    "not_found": errors.NotFoundError,
    "already_exists": errors.AlreadyExistsError,
    "conflict": errors.ConflictError,
    "check_failed": errors.CheckFailed,
    "overloaded": errors.UnavailableError,
    "unavailable": errors.UnavailableError,
}


@dataclass(frozen=True)
class _Refusal:
    type: str
    message: str
    conflicts: tuple[Conflict, ...] = ()
    checks: CheckRun | None = None


@dataclass(frozen=True)
class _ErrorReply:
    error: _Refusal


class Api:
    def __init__(self, server: str | None, token: str | None, author: str | None) -> None:
        if server is None:
            server = os.environ.get("TARN_SERVER") or _DEFAULT_SERVER
        self.server = _checked_address(server)
        if token is None:
            token = os.environ.get("TARN_TOKEN")
        if author is None:
            author = os.environ.get("TARN_AUTHOR") or _user()
        self.headers = {"Tarn-Author": _header("author", author)}
        if token:
            self.headers["Authorization"] = "Bearer " + _header("token", token)

    def get(self, shape: type[T], path: str, query: Mapping[str, object] | None = None) -> T:
        return self._call(shape, "GET", _with_query(path, query))

    def post(self, shape: type[T], path: str, body: Mapping[str, object]) -> T:
        return self._call(shape, "POST", path, _given(body))

    def delete(self, shape: type[T], path: str, query: Mapping[str, object] | None = None) -> T:
        return self._call(shape, "DELETE", _with_query(path, query))

    def pages(
        self, shape: type[T], path: str, field: str, query: Mapping[str, object]
    ) -> Iterator[T]:
        """Yield the items of a listing, asking for each page when it is needed."""
        adapter, token = TypeAdapter(shape), None
        while True:
            page = self.get(dict[str, Any], path, {**query, "page_token": token})
            if not isinstance(page.get(field), list):
                raise errors.TarnError(f"{self.server} did not answer as a Tarn server does")
            yield from map(adapter.validate_python, page[field])
            if not (token := page.get("next_page_token")):
                return

    def _call(self, shape: type[T], method: str, path: str, body: object = None) -> T:
        reply = self._send(method, f"{self.server}/api/v1/{path}", body)
        status = reply.status_code
        # Only a refusal proves that a write was not made.
        unsure = method != "GET" and not 400 <= status < 500
        try:
            if status == 200:
                return TypeAdapter(shape).validate_json(reply.content)
            refusal = TypeAdapter(_ErrorReply).validate_json(reply.content).error
        except ValueError:
            message = (
                f"{self.server} answered {status} {reply.reason}, and not as a Tarn server does"
            )
            if unsure:
                message += ", so the change may or may not have been made"
            refusal = _Refusal("forbidden" if status in (401, 403) else "", message)
        kind = errors.OutcomeUnknownError if unsure else error_of(refusal.type)
        error = kind(refusal.message, status, refusal.conflicts)
        if isinstance(error, errors.CheckFailed):
            error.run = refusal.checks
        raise error

    def _send(self, method: str, url: str, body: Any) -> requests.Response:
        # A connection for each call is safe across threads and forks, and is never stale.
        with requests.Session() as session:
            request = session.prepare_request(requests.Request(method, url, json=body))
            request.headers.update(self.headers)
            # Preparing resolves the dots of a name such as "..".
            request.url = url
            settings = session.merge_environment_settings(url, {}, None, None, None)
            try:
                return session.send(
                    request, timeout=(_CONNECT_SECONDS, None), allow_redirects=False, **settings
                )
            except requests.RequestException as failure:
                cause = getattr(failure.args[0], "reason", failure) if failure.args else failure
                if method == "GET" or _never_connected(cause):
                    raise errors.UnavailableError(
                        f"cannot reach the Tarn server at {self.server}: {cause}"
                    ) from None
                raise errors.OutcomeUnknownError(
                    f"no reply from the Tarn server at {self.server}, "
                    f"so the change may or may not have been made: {cause}"
                ) from None


def error_of(kind: str) -> type[errors.TarnError]:
    """Return the class for one of the API's types of error."""
    return _ERRORS.get(kind, errors.TarnError)


def segment(name: str) -> str:
    """Escape every byte of a name, so that nothing on the way reads it as a path or as escapes."""
    if not name:
        raise errors.InvalidError("the name of a branch or tag cannot be empty")
    return "".join(f"%{byte:02X}" for byte in name.encode())


def check_text(name: str, pairs: Mapping[Any, Any]) -> None:
    """Refuse what is not text. The server would record None as an empty text."""
    for key, value in pairs.items():
        if not isinstance(key, str) or not isinstance(value, str):
            raise errors.InvalidError(f"{name} maps text to text, and not {key!r} to {value!r}")


def _with_query(path: str, query: Mapping[str, object] | None) -> str:
    text = urlencode(_given(query or {}), doseq=True)
    return f"{path}?{text}" if text else path


def _given(fields: Mapping[str, object]) -> dict[str, object]:
    """Leave out what is None. The server would read an empty or missing revision as main."""
    for name, value in fields.items():
        if value == "" and name != "message":
            raise errors.InvalidError(f'"{name}" cannot be empty')
        if value is None and name in _REVISIONS:
            raise errors.InvalidError(f'"{name}" must name a revision, and cannot be None')
        # A key maps a table to a list of columns.
        if isinstance(value, Mapping) and name != "key":
            check_text(name, value)
    return {
        name: dict(value) if isinstance(value, Mapping) else value
        for name, value in fields.items()
        if value is not None
    }


def _never_connected(cause: object) -> bool:
    # urllib3 counts a refused connection and an unknown host as kinds of ConnectTimeoutError.
    if isinstance(cause, ConnectTimeoutError | ProxyError):
        return True
    return any(
        isinstance(part, ssl.SSLCertVerificationError) for part in getattr(cause, "args", ())
    )


def _checked_address(server: str) -> str:
    if "@" in server:
        raise errors.InvalidError(
            "the server's address cannot hold a user or password: use a token"
        )
    try:
        url = urlsplit(server)
        valid = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[?#\s]", server):
        raise errors.InvalidError(
            f"invalid server address {server!r}: expected a URL such as {_DEFAULT_SERVER}"
        )
    return server.rstrip("/")


def _header(what: str, text: str) -> str:
    """Spell text so that it is sent as UTF-8, since Python encodes headers as Latin-1."""
    if re.search(r"[\x00-\x1f\x7f]", text.strip()):
        raise errors.InvalidError(f"the {what} cannot hold control characters")
    return text.strip().encode().decode("latin-1")


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""
