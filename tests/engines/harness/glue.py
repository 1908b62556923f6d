"""moto's emulation of AWS Glue, in this process and on loopback."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import boto3  # type: ignore[import-untyped]
from moto.server import ThreadedMotoServer


@dataclass(frozen=True)
class Glue:
    client: Any
    # With these, a program's AWS SDK calls the emulator and nothing else.
    variables: dict[str, str]


@contextmanager
def start() -> Iterator[Glue]:
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        host, port = server.get_host_and_port()
        endpoint, region, key = f"http://{host}:{port}", "eu-west-1", "made-up"
        credentials = {"aws_access_key_id": key, "aws_secret_access_key": key}
        variables = {name.upper(): value for name, value in credentials.items()} | {
            "AWS_ENDPOINT_URL_GLUE": endpoint,
            "AWS_REGION": region,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        yield Glue(boto3.client("glue", region, endpoint_url=endpoint, **credentials), variables)
    finally:
        server.stop()
