package operations

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/history"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/versioning"
)

const parallelDiffs = 4

// History is the verbs that look at commits.
type History struct {
	history.Service
	core *Core
}

// DiffQuery says what to compare.
type DiffQuery struct {
	From, To versioning.Revision
	// SinceBase puts the merge base of the two in the place of From.
	SinceBase bool
	// Table, unless empty, keeps to the entries that have that name on either side.
	Table catalog.Name
	// After is the SortKey of the last change that the caller has.
	After string
	Limit int
}

// Diff is what differs between two commits, by name.
type Diff struct {
	From, To    versioning.CommitID
	Differences []format.Difference
	HasMore     bool
}

// Diff leaves out what the caller may not read.
func (h History) Diff(ctx context.Context, caller catalog.Caller, query DiffQuery) (Diff, error) {
	from, to, err := h.sides(ctx, caller, query)
	if err != nil {
		return Diff{}, err
	}
	changes, err := catalog.Diff(ctx, from, to)
	if err == nil && query.Table != nil {
		changes, err = keepTable(ctx, changes, query.Table, to)
	}
	if err != nil {
		return Diff{}, err
	}
	changes = slices.DeleteFunc(changes, func(change catalog.Change) bool { return change.SortKey() <= query.After })
	diff := Diff{From: from.Commit.ID, To: to.Commit.ID, HasMore: len(changes) > query.Limit}
	diff.Differences = make([]format.Difference, min(len(changes), query.Limit))
	return diff, parallel.For(ctx, parallelDiffs, len(diff.Differences), func(ctx context.Context, i int) (err error) {
		guard := h.core.FileAccess.Guard(caller, to, changes[i].Entry().Name)
		diff.Differences[i], err = h.core.Formats.Compare(ctx, from, to, changes[i], guard)
		return err
	})
}

func (h History) sides(ctx context.Context, caller catalog.Caller, q DiffQuery) (from, to *catalog.Reader, err error) {
	from, err = h.core.Catalog.Read(ctx, caller, q.From)
	if err != nil {
		return nil, nil, err
	}
	to, err = h.core.Catalog.Read(ctx, caller, q.To)
	if err != nil || !q.SinceBase {
		return from, to, err
	}
	bases, err := h.core.Catalog.ReadMergeBases(ctx, from.Commit, to.Commit)
	if err != nil {
		return nil, nil, err
	}
	if len(bases) > 1 {
		return nil, nil, catalog.Invalidf(
			"the revisions have %d merge bases, among them %s and %s: compare with one of them",
			len(bases), bases[0].Commit.ID.Short(), bases[1].Commit.ID.Short())
	}
	return bases[0].SeenLike(from, to), to, nil
}

// keepTable refuses a name that neither side has, since an empty diff would read as "unchanged".
func keepTable(
	ctx context.Context, changes []catalog.Change, name catalog.Name, to *catalog.Reader,
) ([]catalog.Change, error) {
	isNamed := func(entry *catalog.Entry) bool {
		return entry != nil && (entry.Kind == catalog.Table || entry.Kind == catalog.View) &&
			entry.Name.Key() == name.Key()
	}
	changes = slices.DeleteFunc(changes, func(c catalog.Change) bool { return !isNamed(c.From) && !isNamed(c.To) })
	if len(changes) > 0 {
		return changes, nil
	}
	_, err := to.GetTableOrView(ctx, name)
	return nil, err
}
