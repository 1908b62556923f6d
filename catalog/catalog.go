// Package catalog gives the version store's keys their meaning: namespaces, tables and views, and the
// rules that hold between them. Every door reaches the store through it. What is inside a table is
// the business of its format's package. It may import versioning and storage.
package catalog

import (
	"context"
	"errors"
	"iter"

	"github.com/tarn-catalog/tarn/versioning"
)

// Catalog is safe for concurrent use.
type Catalog struct {
	Commits
	store *versioning.Store
	hooks *Hooks
}

// Commits is the part of versioning.Store that takes no caller. Use it for commits that a ref or another commit named.
type Commits interface {
	Commit(ctx context.Context, id versioning.CommitID) (*versioning.Commit, error)
	CheckUnexpired(ctx context.Context, id versioning.CommitID) error
	Log(ctx context.Context, from *versioning.Commit) iter.Seq2[*versioning.Commit, error]
	InLog(ctx context.Context, head versioning.CommitID, commit *versioning.Commit) (bool, error)
	LastMerge(ctx context.Context, commit *versioning.Commit) (*versioning.Commit, error)
	MergeBases(ctx context.Context, a, b *versioning.Commit) ([]*versioning.Commit, error)
	MergesOnlyIn(ctx context.Context, a, b *versioning.Commit) ([]*versioning.Commit, error)
}

// Hooks are what the catalog asks of the packages above it. All but Erasures must be set.
type Hooks struct {
	Rules     func(context.Context) (Rules, error)
	Collector Collector
	Erasures  Erasures
	// SameQuery reports whether two versions of a view have one query.
	SameQuery func(ctx context.Context, a, b *Entry) (bool, error)
}

// ErrErased marks the refusal to read a version of a table that was erased.
var ErrErased = errors.New("was erased")

// Collector is what the catalog must ask of its garbage collector.
type Collector interface {
	// CheckIdle refuses while files are being deleted.
	CheckIdle(ctx context.Context) error
	// CheckWhole refuses a table from outside the catalog if it has lost files to an earlier collection.
	CheckWhole(ctx context.Context, entry *Entry) error
	// CheckUnerased returns ErrErased for an erased version.
	CheckUnerased(ctx context.Context, entry *Entry) error
	// CheckNoneErased is CheckUnerased for all tables of a commit.
	CheckNoneErased(ctx context.Context, commit versioning.CommitID) error
	// NoteFolder tells of a folder that a table is about to get, and whether it holds files of others.
	NoteFolder(ctx context.Context, id string, name Name, folder string, isShared bool) error
	// NoteAdoption takes back a table that some branch has unregistered.
	NoteAdoption(ctx context.Context, id string) error
	// NoteCommit tells that this server has made a commit. Only the first call costs anything.
	NoteCommit(ctx context.Context)
}

// Collector returns the catalog's garbage collector.
func (c *Catalog) Collector() Collector { return c.hooks.Collector }

// New returns the catalog that is kept in store. The hooks read the catalog in turn, so they may be filled in
// afterwards, until it is first used.
func New(store *versioning.Store, hooks *Hooks) *Catalog { return &Catalog{store, store, hooks} }

// Read returns the catalog as it stands at a revision, and as the caller may see it.
func (c *Catalog) Read(ctx context.Context, caller Caller, rev versioning.Revision) (*Reader, error) {
	version, err := c.store.Resolve(ctx, rev)
	if err == nil && version.Ref == nil {
		err = c.store.CheckUnexpired(ctx, version.Commit.ID)
	}
	if err != nil {
		return nil, err
	}
	return c.readRestricted(ctx, caller, version)
}

// ReadBranch is Read for one who means to write: it refuses any revision but a branch.
func (c *Catalog) ReadBranch(ctx context.Context, caller Caller, branch versioning.Revision) (*Reader, error) {
	version, err := c.store.Branch(ctx, branch)
	if err != nil {
		return nil, err
	}
	return c.readRestricted(ctx, caller, version)
}

func (c *Catalog) readRestricted(ctx context.Context, caller Caller, version versioning.Version) (*Reader, error) {
	reader, err := c.readVersion(ctx, version)
	if err != nil {
		return nil, err
	}
	return c.Restrict(ctx, caller, reader)
}

// Locate returns a Reader that has a revision's commit and no entries. Unlike Read it takes an expired commit.
func (c *Catalog) Locate(ctx context.Context, caller Caller, rev versioning.Revision) (*Reader, error) {
	version, err := c.store.Resolve(ctx, rev)
	if err != nil {
		return nil, err
	}
	return c.Restrict(ctx, caller, newReader(version, versioning.State{}, nil))
}

// ReadCommit returns the whole catalog, whoever asks, at a commit that a ref or another commit named.
func (c *Catalog) ReadCommit(ctx context.Context, id versioning.CommitID) (*Reader, error) {
	commit, err := c.store.Commit(ctx, id)
	if err != nil {
		return nil, err
	}
	return c.readVersion(ctx, versioning.Version{Commit: commit})
}

func (c *Catalog) readVersion(ctx context.Context, version versioning.Version) (*Reader, error) {
	state, err := c.store.State(ctx, version.Commit)
	if err != nil {
		return nil, err
	}
	return newReader(version, state, c.hooks.Erasures), nil
}

func newReader(version versioning.Version, state versioning.State, erasures Erasures) *Reader {
	return &Reader{lookup: lookup{keys: state, erasures: erasures}, Version: version, state: state}
}

// ReadMergeBases returns the catalog at every best common ancestor of two commits.
func (c *Catalog) ReadMergeBases(ctx context.Context, a, b *versioning.Commit) ([]*Reader, error) {
	commits, err := c.store.MergeBases(ctx, a, b)
	if err != nil {
		return nil, err
	}
	bases := make([]*Reader, len(commits))
	for i, commit := range commits {
		bases[i], err = c.readVersion(ctx, versioning.Version{Commit: commit})
		if err != nil {
			return nil, err
		}
	}
	return bases, nil
}
