"""iceberg-go, through the program in ../goclient."""

import json
import re
import subprocess
from dataclasses import dataclass
from typing import Any

from harness import provided
from harness.client import Rows, in_order
from harness.documented import Target


class IcebergGoError(Exception):
    pass


@dataclass(frozen=True)
class IcebergGo:
    settings: dict[str, str]

    def __call__(self, action: str, namespace: str, table: str, **arguments: object) -> Any:
        request = {"settings": self.settings, "action": action, "table": [namespace, table]}
        result = subprocess.run(
            [provided("ICEBERG_GO_CLIENT")],
            input=json.dumps(request | arguments),
            capture_output=True,
            text=True,
            timeout=120,
        )
        if result.returncode != 0:
            raise IcebergGoError(result.stderr)
        return json.loads(result.stdout)

    def rows(self, namespace: str, table: str, **arguments: object) -> Rows:
        return in_order(self("read", namespace, table, **arguments))


def connect(target: Target) -> IcebergGo:
    return IcebergGo(dict(re.findall(r'"(.+)": +"(.+)",', target.settings("iceberg-go"))))
