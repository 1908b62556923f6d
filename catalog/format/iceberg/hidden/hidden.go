// Package hidden keeps the short-lived branches on which Trino works for the server.
//
// Such a branch is a folder of the warehouse, and no ref. So no listing, log, event, check or export meets it, it takes
// no lock that a merge could hold, and every server can serve it.
//
// It may import catalog, the metadata model and storage.
package hidden

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	// Namespace is the only one of a hidden branch.
	Namespace = "tarn_work"
	// Lifetime is how long a branch is served. Sweep takes an older one for abandoned.
	Lifetime = 24 * time.Hour
	// ReadOnlyProperty is set on a table that takes no commit.
	ReadOnlyProperty = "tarn.read-only"

	maxMetadataBytes = 64 << 20
)

var (
	// A branch's name has the time of its creation, in seconds, and the mark of the table that it is for.
	branchName = regexp.MustCompile(`^hidden-([0-9]{1,12})-[0-9a-f]{8}-[a-z2-7]{26}$`)
	tableName  = regexp.MustCompile(`^[a-z0-9_]{1,40}$`)
)

// IsBranch reports whether a revision is spelled as a hidden branch is.
func IsBranch(revision versioning.Revision) bool { return branchName.MatchString(revision.String()) }

// IsWritable reports whether a table of a hidden branch takes commits.
func IsWritable(table *metadata.Table) bool { return table.Properties[ReadOnlyProperty] == "" }

// Store is safe for concurrent use, also by several servers.
type Store struct {
	files     *files.Store
	principal string
	now       func() time.Time
}

// New returns a store whose branches are for one principal, or for any caller where nobody is authenticated.
func New(fs *files.Store, principal string, now func() time.Time) *Store {
	return &Store{files: fs, principal: principal, now: now}
}

// root starts with an underscore, as no folder that Tarn chooses for a table does.
func (s *Store) root() string { return s.files.Warehouse() + "/_tarn/hidden" }

// Branch is a few tables.
type Branch struct {
	*Store
	Name string
}

// Create returns an empty branch for work on a table. Its name cannot be guessed. The caller removes it.
func (s *Store) Create(tableID string) Branch {
	return Branch{s, fmt.Sprintf("hidden-%d%s%s", s.now().Unix(), markOf(tableID), strings.ToLower(rand.Text()[:26]))}
}

func markOf(tableID string) string {
	return fmt.Sprintf("-%.4x-", sha256.Sum256([]byte(strings.ToLower(tableID))))
}

// Open returns the branch that an address names. To any other principal than the store's, its table is missing.
func (s *Store) Open(caller catalog.Caller, at catalog.Address) (Branch, error) {
	isAllowed := caller.Principal == nil && caller.IsAdmin() ||
		caller.Principal != nil && s.principal != "" && caller.Principal.Name == s.principal
	created, isBranch := creationOf(at.Revision.String())
	if !isAllowed || !isBranch || s.now().Sub(created) > Lifetime || !tableName.MatchString(at.Name.Last()) {
		return Branch{}, catalog.ErrMissing(catalog.Table, at.Name)
	}
	return Branch{s, at.Revision.String()}, nil
}

func creationOf(name string) (_ time.Time, isBranch bool) {
	parts := branchName.FindStringSubmatch(name)
	if parts == nil {
		return time.Time{}, false
	}
	seconds, _ := strconv.ParseInt(parts[1], 10, 64) // the pattern admits twelve digits at most
	return time.Unix(seconds, 0), true
}

// Sweep removes the branches that a server has left behind.
func (s *Store) Sweep(ctx context.Context) error {
	return s.removeIf(ctx, func(_ string, created time.Time) bool { return s.now().Sub(created) > Lifetime })
}

// RemoveOf removes the branches that were made for some tables, in an earlier second than a time.
func (s *Store) RemoveOf(ctx context.Context, tableIDs []string, before time.Time) error {
	return s.removeIf(ctx, func(name string, created time.Time) bool {
		isFor := func(tableID string) bool { return strings.Contains(name, markOf(tableID)) }
		return created.Unix() < before.Unix() && slices.ContainsFunc(tableIDs, isFor)
	})
}

func (s *Store) removeIf(ctx context.Context, isChosen func(name string, created time.Time) bool) error {
	chosen := map[string]bool{}
	for file, err := range s.files.List(ctx, s.root()) {
		if err != nil {
			return err
		}
		name, _, _ := strings.Cut(file.Name, "/")
		if created, isBranch := creationOf(name); isBranch && isChosen(name, created) {
			chosen[name] = true
		}
	}
	for name := range chosen {
		if err := (Branch{s, name}).Remove(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Folder holds all of the branch.
func (b Branch) Folder() string { return b.root() + "/" + b.Name }

// Remove deletes the branch with its files.
func (b Branch) Remove(ctx context.Context) error { return RemoveFolder(ctx, b.files, b.Folder()) }

// RemoveFolder deletes a folder with all that it holds.
func RemoveFolder(ctx context.Context, storage *files.Store, folder string) error {
	for file, err := range storage.List(ctx, folder) {
		if err != nil {
			return err
		}
		if err := storage.Remove(ctx, folder+"/"+file.Name); err != nil {
			return err
		}
	}
	return storage.RemoveEmptyFolders(ctx, folder)
}

// locationOf numbers a table's metadata files, so that the last is its state and two commits cannot both follow one.
func (b Branch) locationOf(table string, number int) string {
	return fmt.Sprintf("%s/%s/metadata/%05d-state.metadata.json", b.Folder(), table, number)
}

// Add puts a table on the branch.
func (b Branch) Add(ctx context.Context, name string, table *metadata.Table) error {
	return b.files.Write(ctx, b.locationOf(name, 0), table.Marshal())
}

// Load returns a table's present metadata.
func (b Branch) Load(ctx context.Context, name string) (*metafile.File, error) {
	file, _, err := b.latest(ctx, name)
	return file, err
}

func (b Branch) latest(ctx context.Context, name string) (file *metafile.File, count int, err error) {
	for ; ; count++ {
		data, err := b.files.Read(ctx, b.locationOf(name, count), maxMetadataBytes)
		if errors.Is(err, files.ErrNotFound) {
			break
		}
		if err != nil {
			return nil, 0, err
		}
		file = &metafile.File{Location: b.locationOf(name, count), JSON: data}
	}
	if file == nil {
		return nil, 0, catalog.ErrMissing(catalog.Table, catalog.Name{Namespace, name})
	}
	file.Table, err = metadata.ParseTable(file.JSON)
	return file, count, err
}

// Commit adds snapshots or statistics to a table.
func (b Branch) Commit(ctx context.Context, name string, commit *metadata.TableCommit) (*metafile.File, error) {
	base, count, err := b.latest(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(commit.AddedSnapshots()) > 0 && commit.LandedIn(base.Table) {
		return base, nil
	}
	table, err := commit.Apply(base.Table, base.Location, b.now())
	if err != nil {
		return nil, err
	}
	// The folders decide what vended credentials reach.
	if !IsWritable(base.Table) || table.Location != base.Table.Location ||
		!maps.Equal(table.Properties, base.Table.Properties) {
		return nil, catalog.Invalidf("the table %s of a hidden branch does not take that change", name)
	}
	next := &metafile.File{Location: b.locationOf(name, count), Table: table, JSON: table.Marshal()}
	return next, b.files.WriteAtomically(ctx, next.Location, next.JSON)
}
