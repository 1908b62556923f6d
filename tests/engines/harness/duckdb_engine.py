"""DuckDB in this process, with extensions from Python packages and none from the network."""

from importlib.resources import files
from pathlib import Path

import duckdb

from harness import provided
from harness.client import Sql
from harness.documented import Target

EXTENSIONS = ("avro", "delta", "httpfs", "iceberg")


class DuckDb:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        with self._open() as database:
            for name in EXTENSIONS:
                package = Path(str(files(f"duckdb_extension_{name}")))
                # A third party packages these files. DuckDB loads only what its makers signed.
                (extension,) = package.rglob(f"{name}.duckdb_extension")
                database.install_extension(str(extension))

    def connect(self, target: Target, namespace: str) -> Sql:
        """DuckDB makes a catalog current only together with one of its namespaces."""
        database = self._open()
        database.execute(target.settings("DuckDB"))
        database.execute(f'USE tarn."{namespace}"')
        return Sql(lambda statement: database.execute(statement).fetchall())

    def on_s3(self, address: str) -> Sql:
        """For reading files by their locations."""
        database = self._open()
        database.execute(f"""CREATE SECRET (TYPE s3, ENDPOINT '{address}', URL_STYLE 'path',
            USE_SSL false, REGION '{provided("AWS_REGION")}',
            KEY_ID '{provided("AWS_ACCESS_KEY_ID")}',
            SECRET '{provided("AWS_SECRET_ACCESS_KEY")}')""")
        return Sql(lambda statement: database.execute(statement).fetchall())

    def _open(self) -> duckdb.DuckDBPyConnection:
        return duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "extension_directory": str(self._directory / "extensions"),
                "secret_directory": str(self._directory / "secrets"),
            }
        )
