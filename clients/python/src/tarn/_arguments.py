"""Checks of arguments that the server would read as something else than was meant."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta

from tarn.errors import InvalidError

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def seconds(what: str, duration: str | timedelta) -> int:
    total = 0
    if isinstance(duration, timedelta):
        total = int(duration.total_seconds())
    elif isinstance(duration, str) and re.fullmatch(r"([0-9]+[smhdw])+", duration):
        total = sum(int(n) * _UNIT_SECONDS[unit] for n, unit in re.findall(r"(\d+)(\D)", duration))
    # To the server, zero means for ever, or the default.
    if total < 1:
        raise InvalidError(
            f"invalid {what} {duration!r}: expected a second or more, such as 12h, 7d or 1d12h"
        )
    return total


def number(what: str, given: int) -> int:
    # It goes into a path as it is.
    if type(given) is not int:
        raise InvalidError(f"invalid {what} {given!r}: expected its id, which is a number")
    return given


def some(what: str, names: Sequence[str] | None) -> Sequence[str] | None:
    # To the server, no names means every table.
    if names is not None and not names:
        raise InvalidError(f"the list of {what} is empty: leave it out to mean every table")
    return names


def listed(what: str, names: str | Sequence[str]) -> list[str]:
    """Return one name, or several, as a list. To the server, an empty one means the default."""
    items = [names] if isinstance(names, str) else names
    valid = isinstance(items, Sequence) and all(isinstance(name, str) and name for name in items)
    if not valid or not items:
        raise InvalidError(f"invalid {what} {names!r}: expected a name, or a list of one or more")
    return list(items)


def keys(key: Mapping[str, str | Sequence[str]] | None) -> dict[str, list[str]] | None:
    if key is None:
        return None
    if not isinstance(key, Mapping):
        raise InvalidError(f"invalid key {key!r}: expected a mapping from NS.T to its columns")
    return {table: listed(f"key of {table}", columns) for table, columns in key.items()}
