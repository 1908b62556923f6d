"""Sends each Thrift call to a real Hive Metastore and to Tarn, and compares what comes back."""

import copy
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from hive_metastore.ThriftHiveMetastore import Client  # type: ignore[import-untyped]
from hive_metastore.ttypes import Database, GetCatalogRequest  # type: ignore[import-untyped]
from thrift.protocol.TBinaryProtocol import TBinaryProtocol  # type: ignore[import-untyped]
from thrift.Thrift import TApplicationException, TException  # type: ignore[import-untyped]
from thrift.transport import TSocket, TTransport  # type: ignore[import-untyped]

# Stands for each server's own warehouse, in calls and in results.
WAREHOUSE = "<warehouse>"
OK = "no exception"

TIMES = {"createTime", "lastAnalyzed", "transient_lastDdlTime", "lastheartbeat"}
# Hive 2.3 predates catalogs.
NEWER_FIELDS = {"catName", "catalogName", "engine"}
# Parameters that only Hive adds.
HIVE_PARAMETERS = {"numFiles", "totalSize", "COLUMN_STATS_ACCURATE"}

Call = Callable[..., Any]


@dataclass(frozen=True)
class Thrown:
    type: str
    message: str


@dataclass(frozen=True)
class Each:
    """An argument that has its own value for each server."""

    hive: Any
    tarn: Any


@dataclass(frozen=True)
class Side:
    name: str
    client: Client
    warehouse: str

    def call(self, method: str, arguments: tuple[Any, ...]) -> Any:
        try:
            return getattr(self.client, method)(*self._filled(list(arguments)))
        except TException as error:
            if not isinstance(error, TApplicationException) and "ttypes" not in error.__module__:
                raise
            return Thrown(type(error).__name__, error.message)

    def _filled(self, value: Any) -> Any:
        if isinstance(value, Each):
            return self._filled(getattr(value, self.name))
        if isinstance(value, str):
            return value.replace(WAREHOUSE, self.warehouse)
        if isinstance(value, list):
            return [self._filled(item) for item in value]
        if hasattr(value, "thrift_spec"):
            value = copy.copy(value)
            vars(value).update({name: self._filled(item) for name, item in vars(value).items()})
        return value

    def plain(self, value: Any, ignored: set[str]) -> Any:
        """Return a result as lists and dictionaries, without what must differ."""
        if isinstance(value, Thrown):
            return value.type
        if isinstance(value, str):
            value = value.replace("file:///", "file:/").replace(self.warehouse, WAREHOUSE)
            return value.replace(f"{WAREHOUSE}/hive/main", WAREHOUSE)  # Tarn's root for main
        if isinstance(value, list):
            return [self.plain(item, ignored) for item in value]
        if hasattr(value, "thrift_spec"):
            value = {name: item for name, item in vars(value).items() if item is not None}
        if isinstance(value, dict):
            return {
                name: bool(item) if name in TIMES else self.plain(item, ignored)
                for name, item in value.items()
                if name not in ignored
            }
        return value


class Calls:
    """Has every method of the Thrift client."""

    def __init__(self, send: Callable[[str, tuple[Any, ...]], Any]) -> None:
        self._send = send

    def __getattr__(self, method: str) -> Call:
        return lambda *arguments: self._send(method, arguments)


class Pair(Calls):
    """A call made on the pair must succeed on both servers, with equal results."""

    def __init__(self, hive: Side, tarn: Side) -> None:
        self.hive, self.tarn = hive, tarn
        super().__init__(self.seen(lambda result: result)._send)

    def seen(self, view: Call) -> Calls:
        """Compare only a view of the results. The call returns them whole."""

        def send(method: str, arguments: tuple[Any, ...]) -> Each:
            raw = self._exchange(method, arguments)
            if isinstance(raw.hive, Thrown) or isinstance(raw.tarn, Thrown):
                _require_none(["it failed"], method, arguments, raw)
            else:
                hive = view(self.hive.plain(raw.hive, HIVE_PARAMETERS))
                tarn = view(self.tarn.plain(raw.tarn, NEWER_FIELDS))
                _require_none(list(_differences("result", hive, tarn)), method, arguments, raw)
            return raw

        return Calls(send)

    def fails(self, exception: str) -> Calls:
        """Both servers must throw this."""
        return self._expecting(exception, exception, None)

    def differs(self, reason: str, hive: Any, tarn: Any, view: Call | None = None) -> Calls:
        """Each must give its exception, OK, or view of a result. The docs list `reason`."""
        assert hive != tarn, reason
        return self._expecting(hive, tarn, view)

    def _expecting(self, hive: Any, tarn: Any, view: Call | None) -> Calls:
        def outcome(side: Side, result: Any) -> Any:
            if isinstance(result, Thrown):
                return result.type
            return view(side.plain(result, NEWER_FIELDS)) if view else OK

        def send(method: str, arguments: tuple[Any, ...]) -> Each:
            raw = self._exchange(method, arguments)
            got = outcome(self.hive, raw.hive), outcome(self.tarn, raw.tarn)
            if got != (hive, tarn):
                _require_none([f"got {got}, expected {(hive, tarn)}"], method, arguments, raw)
            return raw

        return Calls(send)

    def _exchange(self, method: str, arguments: tuple[Any, ...]) -> Each:
        return Each(self.hive.call(method, arguments), self.tarn.call(method, arguments))


def _require_none(faults: list[str], method: str, arguments: tuple[Any, ...], raw: Each) -> None:
    if faults:
        thrown = [f"{side}: {r}" for side, r in vars(raw).items() if isinstance(r, Thrown)]
        raise AssertionError("\n".join([f"{method}{arguments!r:.300}", *faults, *thrown]))


def _differences(path: str, hive: Any, tarn: Any) -> Iterator[str]:
    if isinstance(hive, dict) and isinstance(tarn, dict):
        for name in sorted(hive.keys() | tarn.keys()):
            yield from _differences(f"{path}.{name}", hive.get(name), tarn.get(name))
    elif isinstance(hive, list) and isinstance(tarn, list) and len(hive) == len(tarn):
        for i, items in enumerate(zip(hive, tarn, strict=True)):
            yield from _differences(f"{path}[{i}]", *items)
    elif hive != tarn:
        yield f"{path}: Hive has {hive!r:.300}, Tarn has {tarn!r:.300}"


@contextmanager
def connect(uri: str) -> Iterator[Client]:
    address = urlsplit(uri)
    stream = TSocket.TSocket(address.hostname, address.port, socket_family=socket.AF_INET)
    stream.setTimeout(60_000)
    transport = TTransport.TBufferedTransport(stream)
    transport.open()
    try:
        yield Client(TBinaryProtocol(transport))
    finally:
        transport.close()


@contextmanager
def paired(hive_uri: str, tarn_uri: str, database: str) -> Iterator[Pair]:
    """Connect to both, and create a database in each."""
    with connect(hive_uri) as hive, connect(tarn_uri) as tarn:
        hive_root = hive.get_database("default").locationUri
        tarn_root = tarn.get_catalog(GetCatalogRequest("hive")).catalog.locationUri
        pair = Pair(
            Side("hive", hive, hive_root), Side("tarn", tarn, tarn_root.replace(":///", ":/"))
        )
        pair.create_database(Database(database, parameters={}))
        yield pair
