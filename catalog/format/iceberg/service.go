// Package iceberg keeps Iceberg tables and views in the catalog. Requests and metadata cross its
// boundary as the JSON that the Iceberg REST spec defines. It may import catalog and what is below.
package iceberg

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/compact"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/describe"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/hidden"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablecheck"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/undelete"
	"github.com/tarn-catalog/tarn/catalog/internal/keylock"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Config is what the service needs.
type Config struct {
	Catalog *catalog.Catalog
	Files   *files.Store
	DB      WriteFolderStore
	Drops   *undelete.Watcher
	// Directories are where no table may have files.
	Directories WorkingDirectories
	// Vendor is nil if clients bring their own credentials.
	Vendor   *files.Vendor
	RowLimit tablemerge.RowLimit
	// Hidden has the branches on which Trino merges rows.
	Hidden *hidden.Store
	// Statements are those that compactions wait for, by the clock Now.
	Statements compact.StatementStore
	Now        func() time.Time
	// AfterStatement ends one. It may compact the table, and then returns true.
	AfterStatement func(ctx context.Context, table postgres.BranchTable, application string) bool
}

// Service is safe for concurrent use.
type Service struct {
	config    Config
	metadata  *metafile.Store
	compactor *compact.Compactor
	standIns  usedStandIns
	locks     keylock.Locks
}

// New returns the service for the Iceberg entries of a catalog.
func New(config Config) *Service {
	putBack := func(ctx context.Context, entry *catalog.Entry) error {
		return config.Drops.BeforeRead(ctx, catalog.SharedID(entry.ID))
	}
	s := &Service{config: config, metadata: metafile.New(config.Catalog, config.Files, putBack)}
	s.compactor = &compact.Compactor{
		Catalog: config.Catalog, Metadata: s.metadata, Statements: config.Statements, Now: config.Now,
		Trino: config.RowLimit.Trino, MaxServerBytes: config.RowLimit.MaxBytes, IsSparkWriting: s.isSparkWriting,
	}
	return s
}

// Format is Iceberg's format.Format.
type Format struct {
	*describe.Describer
	*tablecheck.Checker
	*tablemerge.Merger
	service *Service
}

// NewFormat returns the format of the tables and views that a service keeps.
func NewFormat(service *Service) *Format {
	return &Format{
		Describer: describe.New(service.metadata),
		Checker:   tablecheck.New(service.metadata, service.newMetadata),
		Merger:    tablemerge.New(service.config.Catalog, service.metadata, service.config.RowLimit),
		service:   service,
	}
}

// Holds reports whether an entry is an Iceberg table or view.
func (*Format) Holds(entry *catalog.Entry) bool { return entry.Format == metafile.FormatName }

// Loaded is a table or view as clients get it.
type Loaded struct {
	// MetadataLocation is empty for a staged table.
	MetadataLocation string
	// Metadata is shared: do not change it.
	Metadata json.RawMessage
	// Fingerprint changes whenever Metadata does.
	Fingerprint string
	// Folders hold a table's files. A view has none.
	Folders []string
	// Credentials are the settings with which the client reaches those, or nil.
	Credentials map[string]string
}

// UnlessLanded returns a commit's error as it is, unless that refuses the repeat of one that landed.
func (s *Service) UnlessLanded(ctx context.Context, digest string, refusal error) error {
	return s.config.Catalog.UnlessLanded(ctx, digest, refusal)
}

// lock lets this server's writers of one table go one at a time. Correctness does not depend on it:
// it only keeps those who would lose from writing a metadata file first.
func (s *Service) lock(ctx context.Context, addresses ...catalog.Address) (release func(), err error) {
	keys := make([]string, len(addresses))
	for i, at := range addresses {
		keys[i] = strings.ToLower(at.Revision.String()) + " " + at.Name.Key()
	}
	return s.locks.Take(ctx, keys...)
}

// add puts a new table or view in the catalog.
//
// Its id is its Iceberg UUID, so that it is the same entry wherever it is registered again. A second
// entry for one UUID on a branch gets a suffix: entries that share files share the start of their id.
func add(ctx context.Context, w *catalog.Writer, name catalog.Name, file *metafile.File, isForeign bool) error {
	entry := newEntry(name, file, isForeign)
	twin, err := w.ByID(ctx, entry.ID)
	if err == nil && isForeign {
		err = w.ReuseForeignFiles(ctx, &entry)
	}
	if err != nil {
		return err
	}
	if twin != nil {
		entry.ID += "+" + rand.Text()[:8]
	}
	return w.Put(ctx, entry)
}

func newEntry(name catalog.Name, file *metafile.File, isForeign bool) catalog.Entry {
	entry := catalog.Entry{
		Name: name, Format: metafile.FormatName, MetadataLocation: file.Location, IsForeign: isForeign,
	}
	var id string
	if file.View != nil {
		entry.Kind, id = catalog.View, file.View.UUID
	} else {
		entry.Kind, id = catalog.Table, file.Table.UUID
	}
	parsed, err := uuid.Parse(id)
	if err != nil { // old format 1 tables have no UUID
		parsed = uuid.NewSHA1(uuid.NameSpaceURL, []byte(id+file.Root()))
	}
	entry.ID = parsed.String()
	return entry
}
