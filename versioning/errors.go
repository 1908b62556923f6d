package versioning

import (
	"errors"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Errors for errors.Is. The returned error's text also names the ref or value concerned.
var (
	ErrUnknownRevision = errors.New("unknown revision")
	ErrRefExists       = errors.New("already exists")
	ErrReadOnly        = errors.New("only a branch takes writes")
	ErrInvalid         = errors.New("invalid")
	// ErrExpired means that a commit is only in the log now.
	ErrExpired = errors.New("has expired")
	// ErrUnexpectedHead means that a branch is not where the caller required it to be.
	ErrUnexpectedHead = errors.New("unexpected head")
	// ErrReceiptExists means that the transaction's receipt key is taken. Nothing was written.
	ErrReceiptExists = errors.New("the request has an outcome already")
	// ErrOverloaded means that too many writes wait for one branch. Nothing was written.
	ErrOverloaded = errors.New("too many writes are waiting")
	// ErrUnavailable means that the database failed.
	ErrUnavailable = postgres.ErrUnavailable
	// ErrOutcomeUnknown means that a write may or may not have happened. The caller must keep every
	// file that the write names.
	ErrOutcomeUnknown = errors.New("the outcome of the write is unknown")
)

// errStale means that something a transaction read has changed, so it has to run again.
var errStale = errors.New("the transaction read stale state")
