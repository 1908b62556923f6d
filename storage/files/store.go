// Package files reads, writes and removes files under the warehouse and the other
// allowed roots, and nowhere else: on local disk, S3, Google Cloud Storage and
// Azure. It imports no other part of Tarn.
package files

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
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

// A backend is one kind of storage. Each of its operations refuses what lies outside its roots.
type backend interface {
	addWarehouse(ctx context.Context, at address) error
	addRoot(ctx context.Context, at address) error
	check(at address) error
	read(ctx context.Context, at address, limit int64) ([]byte, error)
	open(ctx context.Context, at address) (File, error)
	create(ctx context.Context, at address, data []byte) error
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
	b, at, err := s.route(ctx, location)
	if err == nil {
		err = b.create(ctx, at, data)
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
