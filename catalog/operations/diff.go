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
	// SinceBase puts the merge base of the two in the place of From. An entry that was merged on its own has
	// its own base.
	SinceBase bool
	// Table, unless empty, keeps to the entries that have that name on either side.
	Table catalog.Name
	// After is the SortKey of the last change that the caller has.
	After string
	Limit int
}

// Diff is what differs between two commits, by name.
type Diff struct {
	From, To versioning.CommitID
	// Asked is the commit of the query's From, even if the merge base took its place.
	Asked       versioning.CommitID
	Differences []format.Difference
	HasMore     bool
}

// Diff leaves out what the caller may not read. It shows a table that has only had upkeep if the query names it, or
// compares a commit with its parent.
func (h History) Diff(ctx context.Context, caller catalog.Caller, query DiffQuery) (Diff, error) {
	sides, err := h.sides(ctx, caller, query)
	if err != nil {
		return Diff{}, err
	}
	changes, err := sides.changes(ctx)
	if err == nil && query.Table != nil {
		changes, err = keepTable(ctx, changes, query.Table, sides.to)
	}
	if err != nil {
		return Diff{}, err
	}
	changes = slices.DeleteFunc(changes, func(change catalog.Change) bool { return change.SortKey() <= query.After })
	if query.Table == nil && (query.SinceBase || !sides.isOneCommit()) {
		changes, err = h.withoutUpkeep(ctx, changes, query.Limit+1)
	}
	if err != nil {
		return Diff{}, err
	}
	diff := Diff{From: sides.from.Commit.ID, To: sides.to.Commit.ID, Asked: sides.asked.Commit.ID}
	diff.HasMore = len(changes) > query.Limit
	diff.Differences = make([]format.Difference, min(len(changes), query.Limit))
	return diff, parallel.For(ctx, parallelDiffs, len(diff.Differences), func(ctx context.Context, i int) (err error) {
		diff.Differences[i], err = h.compare(ctx, caller, sides, changes[i])
		return err
	})
}

// withoutUpkeep stops reading once it has as many other changes as are wanted.
func (h History) withoutUpkeep(
	ctx context.Context, changes []catalog.Change, wanted int,
) (others []catalog.Change, _ error) {
	for len(changes) > 0 && len(others) < wanted {
		batch := changes[:min(len(changes), max(wanted-len(others), parallelDiffs))]
		changes = changes[len(batch):]
		isUpkeep := make([]bool, len(batch))
		err := parallel.For(ctx, parallelDiffs, len(batch), func(ctx context.Context, i int) error {
			isUpkeep[i] = h.isUpkeep(ctx, batch[i])
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
		for i, change := range batch {
			if !isUpkeep[i] {
				others = append(others, change)
			}
		}
	}
	return others, nil
}

func (h History) isUpkeep(ctx context.Context, change catalog.Change) bool {
	if change.From == nil || change.To == nil || change.To.Kind != catalog.Table {
		return false
	}
	moved := *change.From
	moved.MetadataLocation = change.To.MetadataLocation
	upkeep := h.core.Formats.Of(change.To).Facts().Upkeep
	return upkeep != nil && moved.Equal(change.To) && upkeep.IsAllThatDiffers(ctx, change.From, change.To)
}

func (h History) compare(
	ctx context.Context, caller catalog.Caller, sides diffSides, change catalog.Change,
) (difference format.Difference, err error) {
	entry := change.Entry()
	from := sides.earlierSideOf(entry)
	if sides.lacksSoleBase(entry) {
		difference.Change, difference.Problem = h.core.Formats.ChangeOf(change), noSoleBase
	} else {
		guard := h.core.FileAccess.Guard(caller, sides.to, entry.Name)
		difference, err = h.core.Formats.Compare(ctx, from, sides.to, change, guard)
	}
	if from != sides.from {
		difference.Base = from.Commit
	}
	return difference, err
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
