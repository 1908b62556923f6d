"""A Tarn server whose warehouse is on S3, and whose exports go to an emulator of Glue."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import glue, minio, provided
from harness.documented import Target, ThriftTarget
from harness.server import Server, serve


@dataclass(frozen=True)
class Lake:
    server: Server
    store: minio.Store
    glue: glue.Glue

    def at(self, revision: str) -> Target:
        return Target(self.server.iceberg_uri, revision, self.store.address)

    def over_thrift(self, revision: str = "") -> ThriftTarget:
        return ThriftTarget(self.server.thrift_uri, revision, self.store.address)


@contextmanager
def start(binary: Path, directory: Path) -> Iterator[Lake]:
    flags = ["--warehouse", f"s3://{minio.BUCKET}/warehouse"]
    with (
        minio.start(directory) as store,
        glue.start(provided("AWS_REGION")) as emulator,
        serve(
            binary,
            directory,
            *flags,
            AWS_ENDPOINT_URL=store.endpoint,
            AWS_ENDPOINT_URL_GLUE=emulator.endpoint,
        ) as server,
    ):
        yield Lake(server, store, emulator)
