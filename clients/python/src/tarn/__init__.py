"""Branches, merges and transactions on a Tarn catalog.

A thin caller of the server's /api/v1. Tables are read and written by PyIceberg.
"""

from tarn import errors, results
from tarn._client import Client
from tarn._pin import pin
from tarn._transaction import Transaction, transaction
from tarn.errors import (
    AlreadyExistsError,
    BranchGoneError,
    CheckFailed,
    ConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    OutcomeUnknownError,
    PinError,
    TarnError,
    UnavailableError,
)

__all__ = [
    "AlreadyExistsError",
    "BranchGoneError",
    "CheckFailed",
    "Client",
    "ConflictError",
    "ForbiddenError",
    "InvalidError",
    "NotFoundError",
    "OutcomeUnknownError",
    "PinError",
    "TarnError",
    "Transaction",
    "UnavailableError",
    "errors",
    "pin",
    "results",
    "transaction",
]
