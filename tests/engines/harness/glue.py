"""moto's emulation of AWS Glue, in this process and on loopback."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import boto3  # type: ignore[import-untyped]
from moto.core.responses import ActionResult
from moto.glue.responses import GlueResponse
from moto.server import ThreadedMotoServer


@dataclass(frozen=True)
class Glue:
    client: Any
    # With these, a program's AWS SDK calls the emulator and nothing else.
    variables: dict[str, str]

    @property
    def endpoint(self) -> str:
        return self.variables["AWS_ENDPOINT_URL_GLUE"]


def _batch_get_partition(response: GlueResponse) -> ActionResult:
    """Trino needs the list of unprocessed keys, which moto leaves out."""
    found: Any = _MOTOS_OWN(response).result
    return ActionResult({"UnprocessedKeys": [], **found})


_MOTOS_OWN = GlueResponse.batch_get_partition
GlueResponse.batch_get_partition = _batch_get_partition  # type: ignore[method-assign, assignment]


@contextmanager
def start(region: str = "eu-west-1") -> Iterator[Glue]:
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        host, port = server.get_host_and_port()
        endpoint, key = f"http://{host}:{port}", "made-up"
        credentials = {"aws_access_key_id": key, "aws_secret_access_key": key}
        variables = {name.upper(): value for name, value in credentials.items()} | {
            "AWS_ENDPOINT_URL_GLUE": endpoint,
            "AWS_REGION": region,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        yield Glue(boto3.client("glue", region, endpoint_url=endpoint, **credentials), variables)
    finally:
        server.stop()
