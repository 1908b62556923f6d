// Package files reads, writes and removes files under the warehouse and the other
// allowed roots, and nowhere else: on local disk, S3, Google Cloud Storage and
// Azure. It imports no other part of Tarn.
package files

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
)

// Config names the roots, each as a URI or as a local path, which may be relative.
type Config struct {
	// Warehouse is where new tables go. A local one is created if it is missing.
	Warehouse string
	// Allowed are further roots.
	Allowed []string
	// Timeout bounds an operation on an object store, retries included, and is given once more for
	// each 16 MiB. The default is 20 seconds.
	Timeout time.Duration
	// CopyInPartsAbove is the size over which S3 copies a file in parts. The default, 5 GiB, is the most it allows.
	CopyInPartsAbove int64
}

// File is a regular file that is open for reading.
type File interface {
	fs.File
	io.ReadSeekCloser
	io.ReaderAt
}

// Info describes a file.
type Info struct {
	// Name is the path below the listed folder, with slashes. From Stat, Copy and Link it is the last segment.
	Name string
	Size int64
	// Version changes whenever the file is replaced or rewritten. List, Stat, Copy and Link spell it alike.
	Version  string
	Modified time.Time
}

// A backend is one kind of storage. Each of its operations refuses what lies outside its roots.
type backend interface {
	addWarehouse(ctx context.Context, at address) error
	addRoot(ctx context.Context, at address) error
	check(at address) error
	read(ctx context.Context, at address, limit int64) ([]byte, error)
	open(ctx context.Context, at address) (File, error)
	create(ctx context.Context, at address, data content) error
	exists(ctx context.Context, at address) (bool, error)
	list(ctx context.Context, at address, visit func(Info) error) error
	stat(ctx context.Context, at address) (Info, error)
	copy(ctx context.Context, from, to address, size int64, mayLink bool) (Info, error)
	remove(ctx context.Context, at address) error
	makeFolder(ctx context.Context, at address) error
	removeEmptyFolders(ctx context.Context, at address) error
}

// Store is safe for concurrent use.
type Store struct {
	warehouse string
	disk      *localDisk
	objects   *objectStores
	// mayRead is nil unless the store is Guarded.
	mayRead func(ctx context.Context, location string) error
}

// Open checks the roots and returns a Store confined to them. A warehouse in an object store must answer.
// Endpoints and credentials come from each store's usual environment variables.
func Open(ctx context.Context, config Config) (*Store, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	disk := &localDisk{durable: expirable.NewLRU[place, fs.FileInfo](durableFoldersKept, nil, 0)}
	store := &Store{disk: disk, objects: &objectStores{
		timeout:          cmp.Or(config.Timeout, defaultTimeout),
		copyInPartsAbove: cmp.Or(config.CopyInPartsAbove, maxSingleCopy),
	}}
	warehouse, err := parseRoot(config.Warehouse)
	if err == nil {
		err = store.backendOf(warehouse).addWarehouse(ctx, warehouse)
	}
	if err != nil {
		return nil, describe("open the warehouse", config.Warehouse, err)
	}
	store.warehouse = warehouse.String()
	for _, location := range config.Allowed {
		root, err := parseRoot(location)
		if err == nil {
			err = store.backendOf(root).addRoot(ctx, root)
		}
		if err != nil {
			return nil, describe("allow", location, err)
		}
	}
	return store, nil
}

// Endpoints returns what a client must know, besides credentials of its own, to reach the roots.
func (s *Store) Endpoints() Endpoints { return s.objects.endpoints }

// Warehouse returns the warehouse as a URI with no trailing slash.
func (s *Store) Warehouse() string { return s.warehouse }

// Check returns nil only if location, which need not exist, is a root or lies
// under one, after resolving .. and symbolic links.
func (s *Store) Check(location string) error {
	b, at, err := s.route(context.Background(), location)
	if err == nil {
		err = b.check(at)
	}
	return describe("use", location, err)
}

// Read returns the content of a regular file of at most limit bytes.
func (s *Store) Read(ctx context.Context, location string, limit int64) (data []byte, err error) {
	b, at, err := s.routeRead(ctx, location)
	if err == nil {
		data, err = b.read(ctx, at, limit)
	}
	return data, describe("read", location, err)
}

// OpenFile opens a regular file, which ctx must outlive. The caller closes it.
func (s *Store) OpenFile(ctx context.Context, location string) (file File, err error) {
	b, at, err := s.routeRead(ctx, location)
	if err == nil {
		file, err = b.open(ctx, at)
	}
	if err != nil {
		return nil, describe("open", location, err)
	}
	return describedFile{file, location}, nil
}

// Write makes a new file, which is durable when Write returns. If the location
// is taken, the error matches both ErrUnavailable and fs.ErrExist. The file is
// visible while it is written, so name it to others only afterwards.
func (s *Store) Write(ctx context.Context, location string, data []byte) error {
	return s.WriteFrom(ctx, location, bytes.NewReader(data), int64(len(data)))
}

// WriteFrom is Write for a file that need not fit in memory. An object store takes 5 GB at most.
func (s *Store) WriteFrom(ctx context.Context, location string, data io.ReaderAt, size int64) error {
	b, at, err := s.route(ctx, location)
	if err == nil {
		err = b.create(ctx, at, content{data, size})
	}
	return describe("write", location, err)
}

// Exists reports whether anything is at location, be it a file or a folder.
func (s *Store) Exists(ctx context.Context, location string) (found bool, err error) {
	b, at, err := s.route(ctx, location)
	if err == nil {
		found, err = b.exists(ctx, at)
	}
	return found, describe("look for", location, err)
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

func (s *Store) route(ctx context.Context, location string) (backend, address, error) {
	at, err := parseLocation(location)
	if err != nil {
		return nil, at, err
	}
	if at.scheme != localScheme && services[at.scheme] == 0 {
		return nil, at, fmt.Errorf("%w; %s", ErrNotAllowed, unsupported(at.scheme))
	}
	return s.backendOf(at), at, ctx.Err()
}

// Guarded returns the same store, but for Read and OpenFile, which first ask mayRead.
func (s *Store) Guarded(mayRead func(ctx context.Context, location string) error) *Store {
	guarded := *s
	guarded.mayRead = mayRead
	return &guarded
}

// CheckRead fails if Read would refuse a location. It does not look for the file.
func (s *Store) CheckRead(ctx context.Context, location string) error {
	_, _, err := s.routeRead(ctx, location)
	return describe("read", location, err)
}

func (s *Store) routeRead(ctx context.Context, location string) (backend, address, error) {
	b, at, err := s.route(ctx, location)
	if err != nil || s.mayRead == nil {
		return b, at, err
	}
	return b, at, s.mayRead(ctx, location)
}

func (s *Store) backendOf(at address) backend {
	if at.scheme == localScheme {
		return s.disk
	}
	return s.objects
}

// readAtMost reads content of the stated size, which is negative if it is unknown.
func readAtMost(from io.Reader, size, limit int64) ([]byte, error) {
	if size <= limit {
		// A file may grow meanwhile, so the limit holds for the reading too.
		content := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
		n, err := content.ReadFrom(io.LimitReader(from, min(limit, math.MaxInt64-1)+1))
		if err != nil {
			return nil, err
		}
		if n <= limit {
			return content.Bytes(), nil
		}
	}
	return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
}
