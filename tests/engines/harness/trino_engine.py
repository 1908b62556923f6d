"""One small Trino on loopback, which gets a catalog for each set of settings."""

import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trino.dbapi import Connection

from harness import provided
from harness.client import Sql
from harness.documented import Target, ThriftTarget, properties
from harness.process import QUICK_JVM, free_address, service
from harness.sql_page import BUILT

# Only these are loaded, for a quick start.
PLUGINS = {434: ("delta-lake", "hive", "iceberg"), 476: ("delta-lake", "iceberg")}


@dataclass(frozen=True)
class Trino:
    address: str
    directory: Path
    release: int
    # Trino 434 loads its connector's classes anew for each catalog, which takes seconds.
    _catalogs: dict[str, str] = field(default_factory=dict)

    def connect(
        self, target: Target, more: dict[str, str] | None = None, schema: str | None = None
    ) -> Sql:
        """`schema` has the effect of a USE statement."""
        return self.catalog(properties(target.settings("Trino")) | (more or {}), schema)

    def hive(self, target: ThriftTarget, more: dict[str, str] | None = None) -> Sql:
        settings = properties(target.settings("Hive tables in Trino"))
        staging = {"hive.temporary-staging-directory-path": str(self.directory / "staging")}
        return self.catalog(settings | staging | (more or {}))

    def delta(self, target: ThriftTarget, more: dict[str, str] | None = None) -> Sql:
        settings = properties(target.settings("Delta Lake tables in Trino"))
        if self.release == 434:  # as the page says
            del settings["fs.native-s3.enabled"]
            settings = {re.sub(r"^s3\.", "hive.s3.", key): value for key, value in settings.items()}
        return self.catalog(settings | (more or {}))

    def iceberg_over_thrift(self, target: ThriftTarget, more: dict[str, str] | None = None) -> Sql:
        return self.catalog(properties(target.settings("Iceberg tables in Trino")) | (more or {}))

    def on_glue(
        self,
        heading: str,
        target: ThriftTarget,
        endpoint: str,
        further: Mapping[str, str] | None = None,
    ) -> Sql:
        """The documented catalog, with an emulator of Glue in place of its metastore."""
        documented = properties(target.settings(heading))
        settings = {key: value for key, value in documented.items() if "metastore" not in key}
        kind = "hive.metastore" if settings["connector.name"] == "hive" else "iceberg.catalog.type"
        glue = {
            "endpoint-url": endpoint,
            "region": provided("AWS_REGION"),
            "aws-access-key": provided("AWS_ACCESS_KEY_ID"),
            "aws-secret-key": provided("AWS_SECRET_ACCESS_KEY"),
            # moto gives every segment all partitions.
            "partitions-segments": "1",
        }
        settings |= {f"hive.metastore.glue.{key}": value for key, value in glue.items()}
        return self.catalog(settings | {kind: "glue"} | dict(further or {}))

    def catalog(
        self, settings: Mapping[str, str], schema: str | None = None, name: str | None = None
    ) -> Sql:
        """Use a catalog with what its properties file would hold. One with a name is new."""
        rest = dict(settings)
        connector = rest.pop("connector.name")
        pairs = ", ".join(f'"{key}" = {_literal(value)}' for key, value in rest.items())
        definition = f"USING {connector} WITH ({pairs})"
        if name is None and definition in self._catalogs:
            return self.session(self._catalogs[definition], schema)
        created = name or f"tarn_{uuid.uuid4().hex[:8]}"
        self.session("system")(f"CREATE CATALOG {created} {definition}")
        if name is None:
            self._catalogs[definition] = created
        return self.session(created, schema)

    def session(self, catalog: str, schema: str | None = None, user: str = "tester") -> Sql:
        connection: Any = Connection(
            f"http://{self.address}", user=user, catalog=catalog, schema=schema
        )
        return Sql(lambda statement: connection.cursor().execute(statement).fetchall())


@contextmanager
def start(release: int, directory: Path) -> Iterator[Trino]:
    """Run a release of Trino, keeping its own files in `directory`."""
    home, address = Path(provided(f"TRINO{release}_HOME")), free_address()
    (directory / "plugin").mkdir()
    for plugin in PLUGINS[release]:
        (directory / "plugin" / plugin).symlink_to(home / "plugin" / plugin)
    (directory / "plugin" / "tarn").symlink_to(BUILT / "trino" / str(release) / "tarn")
    host, port = address.split(":")
    config = {
        "node.environment": "test",
        "node.bind-ip": host,
        "node.internal-address": host,
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://{address}",
        "plugin.dir": "plugin",
        "catalog.management": "dynamic",
        "catalog.store": "memory",
        "web-ui.enabled": "false",
        "tracing.enabled": "false",
    }
    (directory / "config.properties").write_text("".join(f"{k}={v}\n" for k, v in config.items()))
    java = [provided(f"TRINO{release}_JAVA_HOME") + "/bin/java", "-Xmx2g", *QUICK_JVM]
    java += [f"-Djava.io.tmpdir={directory}"]
    java += ["-Djdk.attach.allowAttachSelf=true", "-Dconfig=config.properties"]
    aws = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_EC2_METADATA_DISABLED")
    with service(
        [*java, "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"],
        ready_url=f"http://{address}/v1/info",
        ready_text='"starting":false',
        log=directory / "trino.log",
        env={"LC_ALL": "C.UTF-8"} | {name: provided(name) for name in aws},
    ):
        yield Trino(address, directory, release)


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
