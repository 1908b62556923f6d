"""What a commit or tag records about the code that made it."""

import inspect
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tarn._api import check_text
from tarn.errors import InvalidError

_GIT_SECONDS = 30
# Anything else, such as a URL with a query, might hide a secret and is left out.
_PLAIN_REMOTE = re.compile(r"(?P<scheme>[\w+]+://)?(?:[^/?#]*@)?(?P<place>[\w.~/:%+-]+)")


def run_details(
    meta: Mapping[str, str] | None, code: str | os.PathLike[str] | None
) -> dict[str, str]:
    """Return `meta`, after the git revision of `code`, which is by default the caller's file."""
    given = dict(meta or {})
    check_text("meta", given)
    if code is not None and not Path(code).exists():
        raise InvalidError(f"there is no code at {os.fspath(code)}")
    # Details of two different revisions must not mix.
    if "git.commit" in given:
        return given
    return _revision(Path(code or _calling_file()).resolve()) | given


def _calling_file() -> str:
    """A notebook has no file, and its working directory stands in."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("tarn._"):
        frame = frame.f_back
    file = frame.f_globals.get("__file__") if frame else None
    return file if isinstance(file, str) and os.path.exists(file) else os.curdir


def _revision(code: Path) -> dict[str, str]:
    folder = code if code.is_dir() else code.parent
    commit = _git(folder, "rev-parse", "--verify", "HEAD")
    # An ignored file, as in a virtual environment, is not of the repository around it.
    if not commit or _git(folder, "check-ignore", "--", str(code)):
        return {}
    changes = _git(folder, "status", "--porcelain", "--untracked-files=normal")
    dirty = "unknown" if changes is None else str(bool(changes)).lower()
    details = {"git.commit": commit, "git.dirty": dirty}
    if remote := _PLAIN_REMOTE.fullmatch(_git(folder, "config", "remote.origin.url") or ""):
        details["git.remote"] = (remote["scheme"] or "") + remote["place"]
    return details


def _git(folder: Path, *arguments: str) -> str | None:
    """Return a command's output, or None if it fails or there is no git."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()
