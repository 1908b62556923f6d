"""The settings and scripts in docs/sql.md, and the clients that they are for."""

import re

from harness import CHECKOUT, documented

BUILT = CHECKOUT / "clients" / "dist"
SERVER = "http://127.0.0.1:8181"


def example(heading: str) -> str:
    return documented.example(heading, "sql.md")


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
