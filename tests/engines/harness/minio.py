"""A real S3 server with one bucket, which takes the made-up keys that tests/run exports."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyarrow import fs  # type: ignore[import-untyped]

from harness import provided
from harness.process import free_address, service

BUCKET = "lake"
# A server renews its database's marker, and removes the spare copies of a drop, by the clock.
TRANSIENT = re.compile(r"/_tarn/|\.spare-")


@dataclass(frozen=True)
class Store:
    address: str
    bucket: str = BUCKET

    @property
    def endpoint(self) -> str:
        return f"http://{self.address}"

    @property
    def files(self) -> fs.S3FileSystem:
        """Its paths are "bucket/key"."""
        return fs.S3FileSystem(
            endpoint_override=self.endpoint,
            region=provided("AWS_REGION"),
            access_key=provided("AWS_ACCESS_KEY_ID"),
            secret_key=provided("AWS_SECRET_ACCESS_KEY"),
            allow_bucket_creation=True,
        )

    def has(self, location: str) -> bool:
        return bool(self.files.get_file_info(location.removeprefix("s3://")).is_file)

    def objects(self) -> set[tuple[str, int]]:
        """Return each object's path and the time of its last write, but for Tarn's own notes."""
        listing = self.files.get_file_info(fs.FileSelector(self.bucket, recursive=True))
        files = [entry for entry in listing if entry.is_file and not TRANSIENT.search(entry.path)]
        return {(entry.path, entry.mtime_ns) for entry in files}


@contextmanager
def start(directory: Path) -> Iterator[Store]:
    store = Store(free_address())
    with service(
        ["minio", "server", "--quiet", "--address", store.address, directory / "data"],
        ready_url=f"{store.endpoint}/minio/health/cluster",
        log=directory / "minio.log",
        env={
            "PATH": provided("PATH"),
            "HOME": str(directory),
            "MINIO_ROOT_USER": provided("AWS_ACCESS_KEY_ID"),
            "MINIO_ROOT_PASSWORD": provided("AWS_SECRET_ACCESS_KEY"),
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        },
    ):
        store.files.create_dir(BUCKET)
        yield store
