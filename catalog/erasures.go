package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/versioning"
)

// Commits never change, so an erasure of rows leaves each entry with the first location of its version. Readers get
// the present one in its place, and writers store the first again. One version thus has one spelling in the tree, and
// diffs and merges need not know of erasures.

// Erasures is what the catalog asks about erased rows.
type Erasures interface {
	// Rewritten returns what has become of an entry's version, whose first or present location it has. For a
	// materialized view, that is the version of the table with its rows.
	Rewritten(ctx context.Context, entry *Entry) (Rewritten, error)
	// Status is no older than an epoch of the store, nor than the last that this server has seen.
	Status(ctx context.Context, epoch int64) (*ErasureStatus, error)
	// AwaitResume returns once none of some tables is paused, by their shared ids.
	AwaitResume(ctx context.Context, ids []string) error
	// CheckFresh refuses a version that its writer has built on files from before an erasure.
	CheckFresh(ctx context.Context, change Change) error
}

// Rewritten has the locations of a version's metadata. They are equal unless an erasure has written it again.
type Rewritten struct {
	First, Present string
	// LostRowsAt is zero unless it had some of the rows.
	LostRowsAt time.Time
}

// ErasureStatus has tables by their shared ids. It must not be changed.
type ErasureStatus struct {
	// Last grows with every erasure that takes effect.
	Last     int64
	ErasedAt map[string]time.Time
	// Paused has the tables that an erasure is about to switch, which take no write until then.
	Paused map[string]bool
}

// ErrBuildsOnErased is in the error of CheckFresh.
var ErrBuildsOnErased = errors.New("it builds on files that are gone")

// StaleWritesEnd is how long after an erasure the table's commits are searched for files from before it.
const StaleWritesEnd = 30 * 24 * time.Hour

// present gives an entry, which may be nil, the present location of its version.
func (l lookup) present(ctx context.Context, entry *Entry) error {
	if l.erasures == nil || entry == nil || !entry.mayNameMetadata() {
		return nil
	}
	version, err := l.erasures.Rewritten(ctx, entry)
	entry.relocate(version.First, version.Present)
	return err
}

// asStored is the inverse of present.
func (l lookup) asStored(ctx context.Context, entry Entry) (string, error) {
	if l.erasures == nil || !entry.mayNameMetadata() {
		return encode(entry), nil
	}
	version, err := l.erasures.Rewritten(ctx, &entry)
	entry.relocate(version.Present, version.First)
	return encode(entry), err
}

func (e *Entry) mayNameMetadata() bool { return e.MetadataLocation != "" || e.Kind == View }

// relocate finds the metadata of a materialized view's rows in its definition, whose other bytes must stay as they are.
func (e *Entry) relocate(from, to string) {
	switch {
	case from == to:
	case e.MetadataLocation != "":
		e.MetadataLocation = to
	default:
		old, _ := json.Marshal(from) // a string cannot fail
		moved, _ := json.Marshal(to)
		e.Definition = bytes.ReplaceAll(e.Definition, old, moved)
	}
}

// LastErasure grows with every erasure of rows. Those change what commits hold, but not their ids.
func (c *Catalog) LastErasure(ctx context.Context) (int64, error) {
	if c.hooks.Erasures == nil {
		return 0, nil
	}
	status, err := c.hooks.Erasures.Status(ctx, 0)
	if err != nil {
		return 0, err
	}
	return status.Last, nil
}

// erasureFence keeps one attempt of a write from landing across an erasure.
type erasureFence struct {
	// erasures is nil if there can be none.
	erasures Erasures
	txn      *versioning.Txn
	start    *ErasureStatus
	now      time.Time
}

func (c *Catalog) newErasureFence(ctx context.Context, txn *versioning.Txn) (f erasureFence, err error) {
	f = erasureFence{erasures: c.hooks.Erasures, txn: txn, now: c.store.Now()}
	if f.erasures != nil {
		f.start, err = f.erasures.Status(ctx, txn.Start().Ref.Epoch())
	}
	return f, err
}

// explain starts a write over if it may have failed for having read versions from both sides of an erasure.
func (f erasureFence) explain(ctx context.Context, failure error) error {
	if f.erasures == nil {
		return failure
	}
	if status, err := f.erasures.Status(ctx, 0); err == nil && status.Last != f.start.Last {
		return versioning.ErrStartOver
	}
	return failure
}

// pass lets the write land only while no erasure has come since it began, and none is about to reach its tables.
func (f erasureFence) pass(ctx context.Context) error {
	var ids []string
	for key := range f.txn.Written() {
		if id, isEntry := strings.CutPrefix(key, entrySpace); isEntry {
			ids = append(ids, SharedID(id))
		}
	}
	if f.erasures == nil || len(ids) == 0 {
		return nil
	}
	holds := func(ctx context.Context, epoch int64) (bool, error) {
		status, err := f.erasures.Status(ctx, epoch)
		if err != nil {
			return false, err
		}
		isPaused := func(id string) bool { return status.Paused[id] }
		return status.Last == f.start.Last && !slices.ContainsFunc(ids, isPaused), nil
	}
	f.txn.Requires(holds)
	if isClear, err := holds(ctx, 0); isClear || err != nil {
		return err
	}
	// The erasure needs the branch's lock to go on.
	if !f.txn.HoldsBranch() {
		if err := f.erasures.AwaitResume(ctx, ids); err != nil {
			return err
		}
	}
	return versioning.ErrStartOver
}

// checkFresh is for a direct write. A publication makes its versions of those that it has read in this attempt.
func (f erasureFence) checkFresh(ctx context.Context, w *Writer) error {
	if f.erasures == nil || len(f.start.ErasedAt) == 0 {
		return nil
	}
	isRecent := func(erasedAt time.Time) bool { return f.now.Sub(erasedAt) < StaleWritesEnd }
	isAnyRecent := slices.ContainsFunc(slices.Collect(maps.Values(f.start.ErasedAt)), isRecent)
	changes, err := w.Changes(ctx)
	for i := 0; i < len(changes) && err == nil; i++ {
		// A new table may have been written in the folder of one that had its name.
		to, isNew := changes[i].To, changes[i].From == nil
		if to != nil && (isRecent(f.start.ErasedAt[SharedID(to.ID)]) || isNew && isAnyRecent) {
			f.txn.ReusesFiles()
			err = f.erasures.CheckFresh(ctx, changes[i])
		}
	}
	return err
}

// LostRows is a table from which rows were erased.
type LostRows struct {
	Table Name
	At    time.Time
}

// LostRowsOf returns the tables that had more rows when a commit was made, of those that the caller may see.
func (c *Catalog) LostRowsOf(ctx context.Context, caller Caller, commit *versioning.Commit) ([]LostRows, error) {
	if c.hooks.Erasures == nil {
		return nil, nil
	}
	status, err := c.hooks.Erasures.Status(ctx, 0)
	if err != nil {
		return nil, err
	}
	var all []LostRows
	for id, at := range status.ErasedAt {
		if !commit.Time.Before(at) {
			continue
		}
		lost, err := c.lostRowsIn(ctx, caller, commit, id)
		if err != nil && !KindOf(err).IsRefusal() { // as for an expired commit
			return nil, err
		}
		if lost != nil && commit.Time.Before(lost.At) {
			all = append(all, *lost)
		}
	}
	slices.SortFunc(all, func(a, b LostRows) int { return strings.Compare(a.Table.Key(), b.Table.Key()) })
	return all, nil
}

func (c *Catalog) lostRowsIn(
	ctx context.Context, caller Caller, commit *versioning.Commit, id string,
) (*LostRows, error) {
	reader, err := c.ReadCommit(ctx, commit.ID)
	if err != nil {
		return nil, err
	}
	entry, err := reader.ByID(ctx, id)
	if entry == nil || err != nil {
		return nil, err
	}
	version, err := c.hooks.Erasures.Rewritten(ctx, entry)
	if version.LostRowsAt.IsZero() || err != nil {
		return nil, err
	}
	reader, err = c.Restrict(ctx, caller, reader)
	if err != nil || !reader.CanRead(entry.Kind, entry.Name) {
		return nil, err
	}
	return &LostRows{entry.Name, version.LostRowsAt}, nil
}
