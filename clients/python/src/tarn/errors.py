"""What goes wrong. After any error but OutcomeUnknownError, the call was not carried out."""

from tarn.results import CheckRun, Conflict


class TarnError(Exception):
    """A refusal or a failure."""

    def __init__(self, message: str, status: int = 0, conflicts: tuple[Conflict, ...] = ()) -> None:
        super().__init__(message)
        self.message = message
        """The server's words, if it answered."""
        self.status = status
        """The HTTP status, or 0 without a reply."""
        self.conflicts = conflicts
        """Every entry that a merge could not merge."""
        self.kept_branch: str | None = None
        """The branch that holds the work of a transaction whose merge failed."""
        self.advice: str | None = None
        """What a merge, a transaction or an export adds to the message."""

    def __str__(self) -> str:
        return f"{self.message}\n{self.advice}" if self.advice else self.message


class InvalidError(TarnError):
    """The request is malformed or too large."""


class ForbiddenError(TarnError):
    """The request is not allowed."""


class NotFoundError(TarnError):
    """A revision, namespace or table does not exist."""


class AlreadyExistsError(TarnError):
    """The name is taken."""


class ConflictError(TarnError):
    """Changes conflict, or a branch is not at the expected head."""


class CheckFailed(TarnError):
    """Checks stopped a change, or a merge request still waits for a status."""

    run: CheckRun | None = None
    """What each check said. It is None if none ran, as when a merge request waits."""


class UnavailableError(TarnError):
    """The server cannot be reached, is overloaded, or cannot reach its own stores."""


class OutcomeUnknownError(TarnError):
    """A write may or may not have been made. Read the log before repeating it."""


class BranchGoneError(TarnError):
    """A transaction's branch expired or was deleted before its merge."""


class PinError(TarnError):
    """A tag's name already stands for other inputs than those asked for."""
