"""The settings in docs/engines.md, which are the ones that the tests connect with."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness import provided

PAGE = Path(__file__).resolve().parents[3] / "docs" / "engines.md"


@dataclass(frozen=True)
class Target:
    """What a reader of the page would fill in."""

    iceberg_uri: str
    revision: str
    s3_address: str

    def settings(self, engine: str) -> str:
        """Return the engine's example, aimed at this target."""
        values = {
            "http://127.0.0.1:8181/iceberg": self.iceberg_uri,
            "dev": self.revision,
            "127.0.0.1:9000": self.s3_address,
            "ACCESS_KEY": provided("AWS_ACCESS_KEY_ID"),
            "SECRET_KEY": provided("AWS_SECRET_ACCESS_KEY"),
        }
        placeholder = r"\b(" + "|".join(map(re.escape, values)) + r")\b"
        filled = re.sub(placeholder, lambda found: values[found[0]], example(engine))
        # An example with another address would send a test to whatever listens there.
        addresses = set(re.findall(r"[\w.-]+:\d+", filled))
        if addresses - {self.iceberg_uri.split("/")[2], self.s3_address}:
            raise ValueError(f"the {engine} example in {PAGE} has an unknown address: {addresses}")
        return filled


def example(engine: str) -> str:
    """Return the first fenced block under the engine's heading."""
    section = PAGE.read_text().split(f"\n## {engine}\n")[1].split("\n## ")[0]
    return section.split("```")[1].split("\n", 1)[1]


def properties(text: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in text.splitlines())
