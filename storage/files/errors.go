package files

import (
	"errors"
	"fmt"
	"io"
)

// Every error of a Store names the location, and matches one of these with errors.Is.
var (
	// ErrNotAllowed is for a location outside the roots.
	ErrNotAllowed = errors.New("outside the warehouse and every --allow-location root")
	// ErrBadLocation is for a location that is malformed, or can't name a regular file.
	ErrBadLocation = errors.New("invalid location")
	// ErrNotFound is for a file that does not exist.
	ErrNotFound = errors.New("no such file")
	// ErrTooLarge is for a file over the reader's limit.
	ErrTooLarge = errors.New("file too large")
	// ErrChanged is for the source of a copy that is not as the caller saw it.
	ErrChanged = errors.New("the file has changed")
	// ErrUnavailable is for every other failure. The cause is wrapped too.
	ErrUnavailable = errors.New("storage failed")
)

func describe(action, location string, err error) error {
	if err == nil {
		return nil
	}
	location = printable(location)
	for _, kind := range []error{ErrNotAllowed, ErrBadLocation, ErrNotFound, ErrTooLarge, ErrChanged} {
		if errors.Is(err, kind) {
			return fmt.Errorf("cannot %s %q: %w", action, location, err)
		}
	}
	return fmt.Errorf("cannot %s %q: %w: %w", action, location, ErrUnavailable, err)
}

func unlessNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// describedFile reports failed reads as the Store reports its own.
type describedFile struct {
	File
	location string
}

func (f describedFile) Read(p []byte) (int, error) { return f.result(f.File.Read(p)) }

func (f describedFile) ReadAt(p []byte, offset int64) (int, error) {
	return f.result(f.File.ReadAt(p, offset))
}

func (f describedFile) result(n int, err error) (int, error) {
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, describe("read", f.location, err)
}
