"""The settings in docs/engines.md, which are the ones that the tests connect with."""

import re
from dataclasses import dataclass

from harness import CHECKOUT, provided

PAGE = "engines.md"
ADDRESS = re.compile(r"[\w.-]+:\d+")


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
        return _fill(example(engine), values)


@dataclass(frozen=True)
class ThriftTarget:
    """What a reader of the page would fill in for the Hive Metastore API."""

    uri: str
    # The revision in the user's name, if any.
    revision: str = ""
    # None is for a warehouse on local disk.
    s3_address: str | None = None

    def settings(self, heading: str) -> str:
        """Return an example, aimed at this target."""
        text = example(heading)
        values = {
            "thrift://127.0.0.1:9083": self.uri,
            "@dev": self.revision and f"@{self.revision}",
        }
        if self.s3_address:
            return _fill(text, values | {"127.0.0.1:9000": self.s3_address})
        return _fill(re.sub(r"(?m)^[\w.-]*\bs3\..*\n", "", text), values)


def _fill(text: str, values: dict[str, str]) -> str:
    placeholder = r"\b(" + "|".join(map(re.escape, values)) + r")\b"
    filled = re.sub(placeholder, lambda found: values[found[0]], text)
    # An example with another address would send a test to whatever listens there.
    unknown = set(ADDRESS.findall(filled)) - set(ADDRESS.findall(" ".join(values.values())))
    if unknown:
        raise ValueError(f"an example in {PAGE} has an unknown address: {unknown}")
    return filled


def example(heading: str, page: str = PAGE) -> str:
    """Return the first fenced block under a heading."""
    section = read_page(page).split(f"# {heading}\n")[1].split("\n##")[0]
    return section.split("```")[1].split("\n", 1)[1]


def first_block(language: str, page: str) -> str:
    return read_page(page).split(f"```{language}\n")[1].split("```")[0]


def read_page(page: str) -> str:
    return (CHECKOUT / "docs" / page).read_text()


def properties(text: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in text.splitlines())
