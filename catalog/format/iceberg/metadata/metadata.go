// Package metadata models Iceberg table metadata (formats 1 to 3) and view metadata, and applies
// the requirements and updates of the Iceberg REST protocol to them.
//
// Whatever it accepts, Apache Iceberg's Java library can read, and whatever it does not understand
// it carries through unchanged. Many messages match Java's, because clients look for them.
//
// Parsed values are shared between goroutines and must not be changed: clone a table, and replace
// its elements rather than edit them.
//
// The package does no I/O and may import catalog, rows/datatype and storage/metastore, but not iceberg-go.
package metadata

import (
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
)

var (
	// ErrInvalid matches errors that are the fault of the input, which no retry will cure.
	ErrInvalid = fmt.Errorf("%w metadata", catalog.ErrInvalid)
	// ErrConflict matches errors of a commit that was prepared against metadata that has since changed.
	ErrConflict = fmt.Errorf("commit %w", catalog.ErrConflict)
)

// refusal matches a sentinel without repeating its text, since clients match on the message.
type refusal struct {
	kind    error
	message string
}

func (r *refusal) Error() string { return r.message }
func (r *refusal) Unwrap() error { return r.kind }

func invalid(format string, args ...any) error {
	return &refusal{ErrInvalid, fmt.Sprintf(format, args...)}
}

func conflict(format string, args ...any) error {
	return &refusal{ErrConflict, fmt.Sprintf(format, args...)}
}
