package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

// ErrorKind is all that a door needs to translate an error into its protocol.
type ErrorKind string

// Refusals: the request had no effect, and repeating it unchanged will not help.
const (
	Invalid         ErrorKind = "invalid"
	UnknownRevision ErrorKind = "unknown revision"
	NoSuchNamespace ErrorKind = "no such namespace"
	NoSuchTable     ErrorKind = "no such table"
	NoSuchView      ErrorKind = "no such view"
	NoSuchFunction  ErrorKind = "no such function"
	NoSuchPart      ErrorKind = "no such part"
	NoSuchLock      ErrorKind = "no such lock"
	NoSuchFile      ErrorKind = "no such file"
	NoSuchExport    ErrorKind = "no such export"
	NoSuchMerge     ErrorKind = "no such merge"
	NoSuchRule      ErrorKind = "no such rule"
	Unauthenticated ErrorKind = "unauthenticated"
	AlreadyExists   ErrorKind = "already exists"
	NotEmpty        ErrorKind = "not empty"
	Conflict        ErrorKind = "conflict"
	CheckFailed     ErrorKind = "check failed"
	Cancelled       ErrorKind = "cancelled"
	Forbidden       ErrorKind = "forbidden"
	TooLarge        ErrorKind = "too large"
)

// Failures: the fault is not the request's. A client must keep the files that it wrote.
const (
	Overloaded     ErrorKind = "overloaded"
	Unavailable    ErrorKind = "unavailable"
	OutcomeUnknown ErrorKind = "outcome unknown"
	Internal       ErrorKind = "internal"
)

// IsRefusal tells refusals from failures.
func (k ErrorKind) IsRefusal() bool {
	return k != Overloaded && k != Unavailable && k != OutcomeUnknown && k != Internal
}

type kindError struct {
	kind ErrorKind
	error
}

func (e *kindError) Unwrap() error { return e.error }

// Errorf makes an error of a kind, which overrides the kind of any error that it wraps.
func Errorf(kind ErrorKind, format string, args ...any) error {
	return &kindError{kind, fmt.Errorf(format, args...)}
}

// Invalidf is Errorf for the commonest refusal.
func Invalidf(format string, args ...any) error { return Errorf(Invalid, format, args...) }

// A format's own errors wrap these. Unlike a kind from Errorf, they give way to a failure beside them.
var (
	ErrInvalid  = errors.New("invalid")
	ErrConflict = errors.New("conflict")
)

// lowerKinds is in order of precedence, failures first.
var lowerKinds = []struct {
	cause error
	kind  ErrorKind
}{
	{versioning.ErrOutcomeUnknown, OutcomeUnknown},
	{versioning.ErrUnavailable, Unavailable},
	{versioning.ErrOverloaded, Overloaded},
	{files.ErrUnavailable, Unavailable},
	{context.Canceled, Unavailable},
	{context.DeadlineExceeded, Unavailable},
	{versioning.ErrUnknownRevision, UnknownRevision},
	{versioning.ErrRefExists, AlreadyExists},
	{versioning.ErrReadOnly, Invalid},
	{versioning.ErrExpired, Invalid},
	{versioning.ErrInvalid, Invalid},
	{versioning.ErrUnexpectedHead, Conflict},
	{files.ErrNotAllowed, Forbidden},
	{files.ErrBadLocation, Invalid},
	{files.ErrNotFound, NoSuchFile},
	{files.ErrTooLarge, TooLarge},
	{ErrConflict, Conflict},
	{ErrInvalid, Invalid},
}

// KindOf classifies an error from this package, its subpackages or the layers below.
func KindOf(err error) ErrorKind {
	if known, ok := errors.AsType[*kindError](err); ok {
		return known.kind
	}
	for _, lower := range lowerKinds {
		if errors.Is(err, lower.cause) {
			return lower.kind
		}
	}
	return Internal
}
