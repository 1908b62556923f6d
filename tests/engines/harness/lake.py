"""A Tarn server whose warehouse is on S3."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import minio
from harness.documented import Target, ThriftTarget
from harness.server import Server, serve


@dataclass(frozen=True)
class Lake:
    server: Server
    store: minio.Store

    def at(self, revision: str) -> Target:
        return Target(self.server.iceberg_uri, revision, self.store.address)

    def over_thrift(self, revision: str = "") -> ThriftTarget:
        return ThriftTarget(self.server.thrift_uri, revision, self.store.address)


@contextmanager
def start(binary: Path, directory: Path) -> Iterator[Lake]:
    flags = ["--warehouse", f"s3://{minio.BUCKET}/warehouse"]
    with (
        minio.start(directory) as store,
        serve(binary, directory, *flags, AWS_ENDPOINT_URL=store.endpoint) as server,
    ):
        yield Lake(server, store)
