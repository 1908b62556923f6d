package files

import (
	"context"
	"crypto/rand"
	"errors"
)

// WriteAtomically is Write for a location that readers know already: they find the file whole, or not at all.
func (s *Store) WriteAtomically(ctx context.Context, location string, data []byte) error {
	if !IsLocal(location) {
		return s.Write(ctx, location, data)
	}
	draft := location + ".draft-" + rand.Text()
	if err := s.Write(ctx, draft, data); err != nil {
		return err
	}
	_, err := s.Link(ctx, draft, location, int64(len(data)))
	return errors.Join(err, s.Remove(ctx, draft))
}
