package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"time"
)

// Info describes a file.
type Info struct {
	// Name is the path below the listed folder, with slashes. From Stat, Copy and Link it is the last segment.
	Name string
	Size int64
	// Version changes whenever the file is replaced or rewritten. List, Stat, Copy and Link spell it alike.
	Version  string
	Modified time.Time
}

// errStopped ends a listing whose reader has had enough.
var errStopped = errors.New("the listing was stopped")

// List yields every regular file under folder, at any depth and in no order. An error is the last item.
// A missing folder is empty, but a missing warehouse or bucket is a failure. What vanishes meanwhile is
// passed over, as are folder markers. A symbolic link or another special file is an ErrBadLocation.
func (s *Store) List(ctx context.Context, folder string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		b, at, err := s.route(ctx, folder)
		if err == nil {
			err = b.list(ctx, at, func(info Info) error {
				if !yield(info, nil) {
					return errStopped
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(Info{}, describe("list", folder, err))
		}
	}
}

// Stat describes a regular file.
func (s *Store) Stat(ctx context.Context, location string) (info Info, err error) {
	b, at, err := s.route(ctx, location)
	if err == nil {
		info, err = b.stat(ctx, at)
	}
	return info, describe("look at", location, err)
}

// Copy makes the new file to, and its folders, from a file of the given size in the same kind of store.
// The copy appears whole or not at all, and is durable when Copy returns its Info. The error matches
// ErrNotFound if from is missing, ErrChanged if it has another size, and fs.ErrExist if to is taken.
func (s *Store) Copy(ctx context.Context, from, to string, size int64) (Info, error) {
	return s.duplicate(ctx, from, to, size, false)
}

// Link is Copy, but on local disk it makes a hard link where it can. It then tries to clear the write
// permissions, which both names share, so that a writer can't change every copy. The Version of from stays.
func (s *Store) Link(ctx context.Context, from, to string, size int64) (Info, error) {
	return s.duplicate(ctx, from, to, size, true)
}

// CanCopy reports whether two locations are in one kind of store, as Copy and Link need.
func CanCopy(from, to string) bool {
	source, _ := cutScheme(from)
	target, _ := cutScheme(to)
	return services[source] == services[target]
}

func (s *Store) duplicate(ctx context.Context, from, to string, size int64, mayLink bool) (info Info, err error) {
	b, source, err := s.route(ctx, from)
	var target address
	if err == nil {
		_, target, err = s.route(ctx, to)
	}
	switch {
	case err != nil:
	case CanCopy(from, to):
		info, err = b.copy(ctx, source, target, size, mayLink)
	default:
		err = cmp.Or(b.check(source), s.backendOf(target).check(target),
			badLocation("files can't be copied from one kind of store to another"))
	}
	if err != nil {
		return Info{}, describe(fmt.Sprintf("copy %q to", printable(from)), to, err)
	}
	return info, nil
}

// Remove deletes one file for good, and never a folder or a symbolic link. A missing file is no error.
func (s *Store) Remove(ctx context.Context, location string) error {
	return s.change(ctx, "remove", location, backend.remove)
}

// MakeFolder makes a folder and those above it, unless they exist. An object store gets a marker.
func (s *Store) MakeFolder(ctx context.Context, folder string) error {
	return s.change(ctx, "make the folder", folder, backend.makeFolder)
}

// RemoveEmptyFolders removes, of folder and the folders under it, those that hold no file at any depth.
// It never removes a file or a root. A missing folder is no error.
func (s *Store) RemoveEmptyFolders(ctx context.Context, folder string) error {
	return s.change(ctx, "remove the empty folders of", folder, backend.removeEmptyFolders)
}

func (s *Store) change(
	ctx context.Context, action, location string, how func(backend, context.Context, address) error,
) error {
	b, at, err := s.route(ctx, location)
	if err == nil {
		err = how(b, ctx, at)
	}
	return describe(action, location, err)
}

func checkSize(actual, expected int64) error {
	if actual != expected {
		return fmt.Errorf("%w: it has %d bytes, not %d", ErrChanged, actual, expected)
	}
	return nil
}

// HasFolder reports whether a folder exists in its own right, and so would outlast its files. In an object
// store that takes the marker which MakeFolder writes.
func (s *Store) HasFolder(ctx context.Context, folder string) (found bool, err error) {
	if IsLocal(folder) {
		return s.Exists(ctx, folder)
	}
	_, at, err := s.route(ctx, folder)
	if err == nil {
		found, err = s.objects.hasMarker(ctx, at)
	}
	return found, describe("look for", folder, err)
}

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
