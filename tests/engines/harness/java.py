"""Compiles and starts the programs in the `java` folder."""

import subprocess
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path

from harness import provided
from harness.process import QUICK_JVM

SOURCES = Path(__file__).resolve().parents[1] / "java"
# All of a program's environment. With HIVE_CONF_DIR or the like, Hive would find the user's own.
ENVIRONMENT = {"LC_ALL": "C.UTF-8"}


def spark_jars(*patterns: str) -> list[Path]:
    """Return the jars of the installed pyspark whose names match."""
    folder = Path(str(distribution("pyspark").locate_file("pyspark/jars")))
    return [jar for pattern in patterns for jar in sorted(folder.glob(f"{pattern}.jar"))]


def build(directory: Path, jars: Sequence[Path], *sources: str) -> None:
    compiled = subprocess.run(
        [_tool("javac"), *(f"-J{option}" for option in QUICK_JVM), "-Xlint:all", "-Werror"]
        + ["-proc:none", "-cp", _classpath(directory, jars), "-d", str(directory)]
        + [str(SOURCES / name) for name in sources],
        capture_output=True,
        text=True,
    )
    if compiled.returncode != 0:
        raise RuntimeError(f"{sources} did not compile:\n{compiled.stderr}")


def command(directory: Path, jars: Sequence[Path], *arguments: str) -> list[str]:
    """Return the command that runs what was built. The arguments are those of `java`."""
    options = [*QUICK_JVM, f"-Djava.io.tmpdir={directory}", "-cp", _classpath(directory, jars)]
    return [_tool("java"), *options, *arguments]


def _tool(name: str) -> str:
    return f"{provided('JAVA_HOME')}/bin/{name}"


def _classpath(directory: Path, jars: Sequence[Path]) -> str:
    return ":".join(map(str, [directory, *jars]))
