"""The settings and scripts in docs/sql.md, and the clients that they are for."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILT = ROOT / "clients" / "dist"
SERVER = "http://127.0.0.1:8181"


def example(heading: str) -> str:
    """Return the first fenced block under a heading."""
    section = (ROOT / "docs" / "sql.md").read_text().split(f"# {heading}\n")[1].split("\n##")[0]
    return section.split("```")[1].split("\n", 1)[1]


def settings(engine: str, server_url: str) -> str:
    """Return an engine's settings, aimed at a server."""
    text = example(engine)
    # An example with another address would send a test to whatever listens there.
    if re.findall(r"\w+://[^/\s]+", text) != [SERVER]:
        raise ValueError(f"the settings for {engine} must name {SERVER} and no other address")
    return text.replace(SERVER, server_url)


def script(heading: str, unique: str) -> list[str]:
    """Return a script's statements, with `unique` after each name that tests could share."""
    text = re.sub(r"\b(lake|sales|etl|march|tarn(?=\.system))\b", rf"\1_{unique}", example(heading))
    return [statement.strip() for statement in text.split(";\n") if statement.strip()]
