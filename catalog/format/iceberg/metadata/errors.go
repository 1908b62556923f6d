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
