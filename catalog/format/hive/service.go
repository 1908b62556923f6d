// Package hive is the catalog as a Hive metastore: databases, tables, views, partitions, statistics,
// functions and locks, on any revision. Iceberg entries appear among the tables. It may import catalog,
// its other subpackages and what is below.
package hive

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// DefaultLockTimeout is short of the 3 minutes after which Iceberg's clients stop waiting for a lock.
const DefaultLockTimeout = 2 * time.Minute

const (
	// revisionMark stands for @ in a database's name, where engines do not take that.
	revisionMark = "__"
	// minMarkedID keeps a name such as sales__2024 from matching a commit by chance.
	minMarkedID = 8
)

// Config is what the service needs.
type Config struct {
	Catalog     *catalog.Catalog
	Iceberg     *iceberg.Service
	Files       *files.Store
	DB          Stores
	Directories *workdir.Manager
	// LockTimeout is how long a client's lock lasts without a sign of life. Zero means the default.
	LockTimeout time.Duration
}

// Stores are what the package needs of the database.
type Stores struct {
	LockStore
	SharedFolderStore
}

// Package postgres describes the methods.
type (
	LockStore interface {
		Lock(context.Context, []postgres.Claim, postgres.Holder, time.Duration) (postgres.LockID, bool, error)
		RenewLock(ctx context.Context, id postgres.LockID, ttl time.Duration) (granted bool, err error)
		LockPrincipal(ctx context.Context, id postgres.LockID) (string, error)
		Unlock(ctx context.Context, id postgres.LockID) error
		Locks(ctx context.Context, scope, prefix string) (locks []postgres.ListedLock, err error)
	}
	SharedFolderStore interface {
		PutSharedFolders(ctx context.Context, folders []postgres.SharedFolder) error
		SharedFolders(ctx context.Context, tableID string, paths []string) ([]postgres.SharedFolder, error)
		DueSharedFolders(ctx context.Context, limit int) ([]postgres.SharedFolder, error)
		AnnouncedSharedFolders(ctx context.Context, after time.Time, limit int) ([]postgres.SharedFolder, error)
	}
)

// Service is the metastore's calls, by what they act on. All are safe for concurrent use.
type Service struct {
	Databases    Databases
	Tables       Tables
	TableChanges TableChanges
	Partitions   Partitions
	Statistics   Statistics
	Functions    Functions
	Locks        Locks
	*core
}

type (
	// Databases are the namespaces at the top.
	Databases struct{ *core }
	// Tables finds and lists tables and views, and presents them as an engine on their revision must see them.
	Tables struct{ *core }
	// TableChanges creates, alters and drops them.
	TableChanges struct{ Tables }
	// Partitions are those of Hive tables.
	Partitions struct{ *core }
	// Statistics are those of the columns of tables and partitions.
	Statistics struct{ *core }
	// Functions are those that users define.
	Functions struct{ *core }
	// Locks are advisory, and each is for one branch.
	Locks struct {
		*core
		timeout time.Duration
	}
)

// core resolves addresses, and commits.
type core struct {
	catalog *catalog.Catalog
	iceberg *iceberg.Service
	files   *files.Store
	db      Stores
	dirs    *workdir.Manager
}

// New returns the metastore for a catalog.
func New(config Config) *Service {
	c := &core{config.Catalog, config.Iceberg, config.Files, config.DB, config.Directories}
	return &Service{
		Databases: Databases{c}, Tables: Tables{c}, TableChanges: TableChanges{Tables{c}},
		Partitions: Partitions{c}, Statistics: Statistics{c}, Functions: Functions{c},
		Locks: Locks{c, cmp.Or(config.LockTimeout, DefaultLockTimeout)}, core: c,
	}
}

// Address names a database, or something in one, as the client spelled it. Replies spell it the same,
// so that what a client got from sales@dev goes back to there.
type Address struct {
	// Revision holds unless the names give another.
	Revision                versioning.Revision
	Catalog, Database, Name string
}

// With returns the address of something else in the same database.
func (a Address) With(name string) Address {
	a.Name = name
	return a
}

// resolved is an Address that has been resolved.
type resolved struct {
	caller catalog.Caller
	Address
	revision versioning.Revision
	reader   *catalog.Reader
	name     catalog.Name
	// permit reads the caller's rights on the branch when they are first needed, once for all tables of a call.
	permit func() (*catalog.Permit, error)
}

// opener is openDatabase or open.
type opener func(context.Context, catalog.Caller, Address) (*resolved, error)

func (s *core) openDatabase(ctx context.Context, caller catalog.Caller, at Address) (*resolved, error) {
	return s.resolve(ctx, caller, at, at.Database)
}

func (s *core) open(ctx context.Context, caller catalog.Caller, at Address) (*resolved, error) {
	return s.resolve(ctx, caller, at, at.Database, at.Name)
}

// writable opens an address, and refuses any revision but a branch, and a caller who may not write there.
func (s *core) writable(ctx context.Context, caller catalog.Caller, open opener, at Address) (*resolved, error) {
	t, err := open(ctx, caller, at)
	if err == nil && !isBranch(t.reader) {
		t.reader, err = s.catalog.ReadBranch(ctx, caller, t.revision)
	}
	if err != nil {
		return nil, err
	}
	permit, err := t.permit()
	if err != nil {
		return nil, err
	}
	return t, permit.CheckWrite(t.kind(), t.name)
}

func (t *resolved) kind() catalog.Kind {
	if len(t.name) == 1 {
		return catalog.Namespace
	}
	return catalog.Table
}

func isBranch(reader *catalog.Reader) bool {
	return reader.Ref != nil && reader.Ref.Kind == versioning.Branch
}

func (t *resolved) hasNameOf(other *resolved) bool { return t.name.Key() == other.name.Key() }

func (t *resolved) database() catalog.Name { return t.name[:1:1] }

// resolve finds the revision first, as the caller may have no right on the one that it starts from.
func (s *core) resolve(ctx context.Context, caller catalog.Caller, at Address, parts ...string) (*resolved, error) {
	t, err := s.findRevision(ctx, at, parts...)
	if err != nil {
		return nil, err
	}
	t.caller = caller
	t.permit = sync.OnceValues(func() (*catalog.Permit, error) {
		return s.catalog.PermitFor(ctx, caller, t.reader.Ref.Name)
	})
	t.reader, err = s.catalog.Restrict(ctx, caller, t.reader)
	if err == nil && (len(t.name) > 1 || !isDefault(t.name)) {
		err = t.reader.CheckRead(t.kind(), t.name)
	}
	return t, err
}

func (s *core) findRevision(ctx context.Context, at Address, parts ...string) (t *resolved, err error) {
	at.Database, at.Name = strings.ToLower(at.Database), strings.ToLower(at.Name)
	t = &resolved{Address: at}
	t.name, t.revision, err = catalog.SplitRevision(parts, at.Revision)
	if err != nil {
		return nil, catalog.Errorf(catalog.NoSuchNamespace, "%w", err) // to a reader, nothing has such a name
	}
	explicit := strings.Contains(strings.Join(parts, ""), "@")
	t.reader, err = s.catalog.Read(ctx, catalog.Server, t.revision)
	switch {
	case explicit && catalog.KindOf(err) == catalog.UnknownRevision:
		return nil, catalog.Errorf(catalog.NoSuchNamespace, "Database does not exist: %s: %w", parts[0], err)
	case err != nil:
		return nil, err
	case explicit || !strings.Contains(parts[0], revisionMark):
		return t, nil
	}
	return t, s.followMark(ctx, t)
}

// followMark reads sales__dev as sales@dev, if no database has the whole name and dev or main has sales.
func (s *core) followMark(ctx context.Context, t *resolved) error {
	if whole, err := t.reader.FindNamespace(ctx, t.database()); whole != nil || err != nil {
		return err
	}
	spelled := t.name[0]
	for i := len(spelled) - len(revisionMark) - 1; i > 0; i-- {
		text, marked := strings.CutPrefix(spelled[i:], revisionMark)
		revision, invalid := versioning.ParseRevision(text)
		if !marked || invalid != nil {
			continue
		}
		reader, err := s.catalog.Read(ctx, catalog.Server, revision)
		if workdir.IgnoreRefusal(err) != nil {
			return err
		}
		if err != nil || reader.Ref == nil && revision.Start() == text && len(text) < minMarkedID {
			continue
		}
		known, err := hasDatabase(ctx, reader, spelled[:i])
		if err == nil && !known {
			var main *catalog.Reader
			main, err = s.main(ctx)
			if err == nil {
				known, err = hasDatabase(ctx, main, spelled[:i])
			}
		}
		if err != nil || known {
			t.name[0], t.revision, t.reader = spelled[:i], revision, reader
			return err
		}
	}
	return nil
}

// sameBranch refuses a call whose two names are on different revisions.
func sameBranch(a, b *resolved) error {
	return iceberg.SameBranch(catalog.Address{Revision: a.revision, Name: a.name},
		catalog.Address{Revision: b.revision, Name: b.name})
}

func (s *core) write(ctx context.Context, t *resolved, fn workdir.Write) error {
	_, err := s.catalog.Write(ctx, t.caller, t.revision, fn)
	return err
}

func now() int32 { return int32(time.Now().Unix()) }

func (s *core) main(ctx context.Context) (*catalog.Reader, error) {
	return s.catalog.Read(ctx, catalog.Server, versioning.Revision{})
}
