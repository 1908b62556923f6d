"""The proof that every commit of every ref goes on reading the rows that it had."""

import json
import urllib.parse
import urllib.request
from typing import Any

from pyiceberg.exceptions import NoSuchTableError
from pyiceberg.manifest import clear_manifest_cache

from harness.client import Rows
from harness.lake import Lake
from harness.pyiceberg_engine import connect_as_documented


class History:
    """Remembers the rows of each version of each Iceberg table, from when it first sees it."""

    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._reader = connect_as_documented(lake.at("main"))
        self._commits: set[str] = set()
        # By metadata file: a namespace and a `table@commit` that has it, and its rows.
        self._versions: dict[str, tuple[str, str, Rows]] = {}
        self._objects = lake.store.objects()
        self._read_new_commits()

    def check(self) -> None:
        """Read the new commits, and all others too unless every object is as it was."""
        self._read_new_commits()
        if self._objects - self._lake.store.objects():
            self.check_all()
        self._objects = self._lake.store.objects()

    def check_all(self) -> None:
        clear_manifest_cache()
        for location, (namespace, table, rows) in self._versions.items():
            assert self._reader.rows(namespace, table) == rows, f"{namespace}.{table}"
            # The server may have it in memory.
            assert self._lake.store.has(location), location

    def _read_new_commits(self) -> None:
        refs = self._get("branches")["refs"] + self._get("tags")["refs"]
        for ref in refs:
            for commit in self._get("log", rev=ref["name"])["commits"]:
                if commit["id"] not in self._commits:
                    self._commits.add(commit["id"])
                    self._read(commit["id"])

    def _read(self, commit: str) -> None:
        for entry in self._get("tables", rev=commit)["tables"]:
            if entry["kind"] != "table" or len(entry["path"]) != 2:
                continue
            namespace, table = entry["path"][0], f"{entry['path'][1]}@{commit}"
            try:
                location = self._reader.catalog.load_table((namespace, table)).metadata_location
            except NoSuchTableError as error:
                assert "is a Hive table" in str(error)
                continue
            if location not in self._versions:
                self._versions[location] = (namespace, table, self._reader.rows(namespace, table))

    def _get(self, path: str, **query: str) -> Any:
        url = f"{self._lake.server.tarn.server_url}/api/v1/{path}?{urllib.parse.urlencode(query)}"
        with urllib.request.urlopen(url) as reply:
            page = json.load(reply)
        assert not page.get("next_page_token")
        return page
