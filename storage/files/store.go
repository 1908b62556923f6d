// Package files reads and writes files under the warehouse and the other
// allowed roots, and nowhere else. It imports no other part of Tarn.
package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
)

// Config names the roots, each as a URI or as a local path, which may be relative.
type Config struct {
	// Warehouse is where new tables go. A local one is created if it is missing.
	Warehouse string
	// Allowed are further roots.
	Allowed []string
}

// File is a regular file that is open for reading.
type File interface {
	fs.File
	io.ReadSeekCloser
	io.ReaderAt
}

// A backend is one kind of storage. Each of its operations refuses what lies outside its roots.
type backend interface {
	check(at address) error
	open(ctx context.Context, at address) (File, error)
	create(ctx context.Context, at address, data []byte) error
	exists(ctx context.Context, at address) (bool, error)
	close() error
}

// Store is safe for concurrent use.
type Store struct {
	warehouse string
	backends  map[string]backend // by scheme
}

// Open checks the roots and returns a Store confined to them.
func Open(ctx context.Context, config Config) (*Store, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	disk := &localDisk{}
	store := &Store{backends: map[string]backend{localScheme: disk}}
	warehouse, err := parseRoot(config.Warehouse)
	if err == nil {
		err = disk.addWarehouse(warehouse.path)
	}
	if err != nil {
		return nil, describe("open the warehouse", config.Warehouse, err)
	}
	store.warehouse = warehouse.String()
	for _, location := range config.Allowed {
		root, err := parseRoot(location)
		if err == nil {
			err = disk.addRoot(root.path)
		}
		if err != nil {
			return nil, describe("allow", location, err)
		}
	}
	return store, nil
}

// Close releases what the store holds. Open files stay usable.
func (s *Store) Close() (err error) {
	for _, b := range s.backends {
		err = errors.Join(err, b.close())
	}
	return err
}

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
func (s *Store) Read(ctx context.Context, location string, limit int64) ([]byte, error) {
	file, err := s.open(ctx, location)
	if err != nil {
		return nil, describe("read", location, err)
	}
	defer file.Close()
	data, err := readAtMost(file, limit)
	return data, describe("read", location, err)
}

// OpenFile opens a regular file. The caller closes it.
func (s *Store) OpenFile(ctx context.Context, location string) (File, error) {
	file, err := s.open(ctx, location)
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

func (s *Store) open(ctx context.Context, location string) (File, error) {
	b, at, err := s.route(ctx, location)
	if err != nil {
		return nil, err
	}
	return b.open(ctx, at)
}

func (s *Store) route(ctx context.Context, location string) (backend, address, error) {
	at, err := parseLocation(location)
	if err != nil {
		return nil, at, err
	}
	b, ok := s.backends[at.scheme]
	if !ok {
		return nil, at, fmt.Errorf("%w; %s", ErrNotAllowed, unsupported(at.scheme))
	}
	return b, at, ctx.Err()
}

func readAtMost(file File, limit int64) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() <= limit {
		// The file may grow meanwhile, so the limit holds for the reading too.
		content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		n, err := content.ReadFrom(io.LimitReader(file, min(limit, math.MaxInt64-1)+1))
		if err != nil {
			return nil, err
		}
		if n <= limit {
			return content.Bytes(), nil
		}
	}
	return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
}
