// Package metafile reads and writes Iceberg metadata files, and caches them, since they never change.
// It may import catalog, the metadata model and storage.
package metafile

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/lru"
)

const (
	// maxBytes bounds a metadata file, also after it is decompressed.
	maxBytes   = 256 << 20
	cacheBytes = 128 << 20
	// memoryPerByte is about what a file's text, as stored and as served, and its parsed form take together.
	memoryPerByte = 5
	gzipExtension = ".gz.metadata.json"
)

// FormatName is the Format of an entry that points to a metadata file.
const FormatName = "iceberg"

// File is a metadata file. Exactly one of Table and View is set. It must not be changed.
type File struct {
	Location string
	Table    *metadata.Table
	View     *metadata.View
	JSON     []byte
	served   atomic.Pointer[[]byte]
}

// Served returns the JSON that engines get in place of the file's own. It keeps what encode returns.
func (f *File) Served(encode func() []byte) []byte {
	if kept := f.served.Load(); kept != nil {
		return *kept
	}
	served := encode()
	f.served.Store(&served)
	return served
}

// Schema returns the current schema.
func (f *File) Schema() *metadata.Schema {
	if f.View != nil {
		return f.View.CurrentSchema()
	}
	return f.Table.CurrentSchema()
}

// Root returns the location of the table or view, as the file gives it.
func (f *File) Root() string {
	if f.View != nil {
		return f.View.Location
	}
	return f.Table.Location
}

// Properties returns those of the table or view.
func (f *File) Properties() map[string]string {
	if f.View != nil {
		return f.View.Properties
	}
	return f.Table.Properties
}

// HasLogged reports whether the file is a table's whose metadata log names a location.
func (f *File) HasLogged(location string) bool {
	isIt := func(e metadata.MetadataLogEntry) bool { return e.MetadataFile == location }
	return f.Table != nil && slices.ContainsFunc(f.Table.MetadataLog, isIt)
}

// Store is safe for concurrent use.
type Store struct {
	files   *files.Store
	cache   *lru.Cache[string, *File]
	catalog *catalog.Catalog
	// PutBack restores the files of an entry that an engine has just deleted. Of calls it first.
	PutBack func(context.Context, *catalog.Entry) error
}

// New returns a store that keeps a catalog's files in fs.
func New(c *catalog.Catalog, fs *files.Store, putBack func(context.Context, *catalog.Entry) error) *Store {
	cache := lru.New[string](cacheBytes, func(file *File) int { return memoryPerByte*len(file.JSON) + 2048 })
	return &Store{catalog: c, files: fs, cache: cache, PutBack: putBack}
}

// Storage returns the store that holds the files, and everything that they name.
func (s *Store) Storage() *files.Store { return s.files }

// IsIceberg reports whether an entry, which may be nil, is Iceberg's and of this kind.
func IsIceberg(entry *catalog.Entry, kind catalog.Kind) bool {
	return entry != nil && entry.Kind == kind && entry.Format == FormatName
}

// RequireIceberg takes a table or view of another format for missing, and says why.
func RequireIceberg(entry *catalog.Entry) error {
	if entry.Kind != catalog.Namespace && entry.Format != FormatName {
		missing := catalog.ErrMissing(entry.Kind, entry.Name)
		return fmt.Errorf("%w is a Hive %s, which is served over Thrift", missing, entry.Kind)
	}
	return nil
}

// Of returns an entry's metadata.
func (s *Store) Of(ctx context.Context, entry *catalog.Entry) (*File, error) {
	if err := RequireIceberg(entry); err != nil {
		return nil, err
	}
	if err := s.catalog.Collector().CheckUnerased(ctx, entry); err != nil {
		return nil, err
	}
	if err := s.PutBack(ctx, entry); err != nil {
		return nil, err
	}
	file, err := s.Load(ctx, entry.MetadataLocation, entry.Kind == catalog.View)
	switch {
	case errors.Is(err, metadata.ErrInvalid):
		return nil, catalog.Errorf(catalog.Internal, "%s %s is damaged: %w", entry.Kind, entry.Name, err)
	case errors.Is(err, files.ErrNotFound):
		// Iceberg's own tests look for the start of this message.
		return nil, catalog.Errorf(catalog.NoSuchFile,
			"Failed to open input stream for file: %s: the metadata of %s %s is gone from storage",
			entry.MetadataLocation, entry.Kind, entry.Name)
	}
	return file, err
}

// Load returns the metadata of a table, or of a view, from the cache if it can.
func (s *Store) Load(ctx context.Context, location string, view bool) (*File, error) {
	if file, ok := s.cache.Get(location); ok && (file.View != nil) == view && !files.HasVanished(location) {
		return file, nil
	}
	return s.Read(ctx, location, view)
}

// Read is Load for a file that is new to the catalog, so that a cached copy may be outdated.
func (s *Store) Read(ctx context.Context, location string, view bool) (*File, error) {
	file, err := s.Parse(ctx, location, view)
	switch {
	case err != nil:
		return nil, err
	case view:
		file.JSON = file.View.Marshal()
	default:
		file.JSON = file.Table.Marshal()
	}
	s.cache.Set(location, file)
	return file, nil
}

// Parse is Read for one who visits many files once: it caches nothing, and leaves JSON out.
func (s *Store) Parse(ctx context.Context, location string, view bool) (*File, error) {
	return s.ParseWith(ctx, location, func(file *File, data []byte) (err error) {
		if view {
			file.View, err = metadata.ParseView(data)
		} else {
			file.Table, err = metadata.ParseTable(data)
		}
		return err
	})
}

// ParseWith is Parse with another parser of the JSON.
func (s *Store) ParseWith(ctx context.Context, location string, parse func(*File, []byte) error) (*File, error) {
	data, err := s.files.Read(ctx, location, maxBytes)
	if err != nil {
		return nil, err
	}
	file := &File{Location: location}
	data, err = decompress(data)
	if err == nil {
		err = parse(file, data)
	}
	if err != nil {
		return nil, fmt.Errorf("metadata file %s: %w", location, err)
	}
	return file, nil
}

// decompress goes by content, because writers disagree on the names of gzipped files.
func decompress(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(reader, maxBytes+1))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", metadata.ErrInvalid, err)
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%w: over %d bytes when decompressed", files.ErrTooLarge, maxBytes)
	}
	return data, nil
}

// NextTable names and encodes the file that follows previous, which is empty for a new table.
// Nothing is written yet.
func (s *Store) NextTable(table *metadata.Table, previous string) (*File, error) {
	return s.named(&File{Table: table, JSON: table.Marshal()}, previous)
}

// NextView is NextTable for a view.
func (s *Store) NextView(view *metadata.View, previous string) (*File, error) {
	return s.named(&File{View: view, JSON: view.Marshal()}, previous)
}

func (s *Store) named(file *File, previous string) (*File, error) {
	if len(file.JSON) > maxBytes {
		return nil, fmt.Errorf("%w: the metadata would have %d bytes, and the limit is %d",
			files.ErrTooLarge, len(file.JSON), maxBytes)
	}
	extension := ".metadata.json"
	switch codec := file.Properties()["write.metadata.compression-codec"]; strings.ToLower(codec) {
	case "gzip":
		extension = gzipExtension
	case "", "none":
	default:
		return nil, fmt.Errorf("%w: write.metadata.compression-codec is %q, and must be gzip or none",
			metadata.ErrInvalid, codec)
	}
	number := 0
	if digits, _, found := strings.Cut(path.Base(previous), "-"); found {
		if last, err := strconv.ParseUint(digits, 10, 31); err == nil {
			number = int(last) + 1
		}
	}
	id := uuid.New()
	if file.Table != nil {
		id = format.Signer{Warehouse: s.files.Warehouse(), TableID: file.Table.UUID}.NewUUID(file.Folder())
	}
	file.Location = fmt.Sprintf("%s/%05d-%s%s", file.Folder(), number, id, extension)
	return file, s.CheckFolders(file)
}

// CheckFolders refuses a table or view that lies, or keeps its metadata, out of reach.
func (s *Store) CheckFolders(file *File) error {
	return cmp.Or(s.files.Check(file.Root()), s.files.Check(file.Folder()))
}

// Folder returns where the table or view keeps its metadata and manifests.
func (f *File) Folder() string { return Folder(f.Root(), f.Properties()) }

// Folder returns where a table or view at root keeps its metadata and manifests.
func Folder(root string, properties map[string]string) string {
	if folder := properties["write.metadata.path"]; folder != "" {
		return strings.TrimRight(folder, "/")
	}
	return strings.TrimRight(root, "/") + "/metadata"
}

// Write stores a file that NextTable or NextView made. It is durable when Write returns.
func (s *Store) Write(ctx context.Context, file *File) error {
	if err := s.files.Write(ctx, file.Location, file.stored()); err != nil {
		return err
	}
	// Readers need the version before until this one has landed, but seldom the one before that.
	if file.Table != nil && len(file.Table.MetadataLog) >= 2 {
		s.cache.Remove(file.Table.MetadataLog[len(file.Table.MetadataLog)-2].MetadataFile)
	}
	s.cache.Set(file.Location, file)
	return nil
}

// WriteShared is Write for a file that other servers may be writing alike, and reading, at the same time.
func (s *Store) WriteShared(ctx context.Context, file *File) error {
	err := s.files.WriteAtomically(ctx, file.Location, file.stored())
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	s.cache.Set(file.Location, file)
	return nil
}

// stored returns the file's bytes, compressed if its name says so.
func (f *File) stored() []byte {
	if !strings.HasSuffix(f.Location, gzipExtension) {
		return f.JSON
	}
	var buf bytes.Buffer
	writer := gzip.NewWriter(&buf)
	_, _ = writer.Write(f.JSON) // a buffer cannot fail
	_ = writer.Close()
	return buf.Bytes()
}
