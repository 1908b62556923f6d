package operations

import (
	"cmp"
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
)

// RowDiffQuery says which rows to compare. It must have a Table, and its Limit counts rows.
type RowDiffQuery struct {
	DiffQuery
	// Key and Where are those of format.RowQuery.
	Key   []string
	Where string
}

// DiffRows compares the rows of a table that the caller may read on both sides.
func (h History) DiffRows(ctx context.Context, caller catalog.Caller, query RowDiffQuery) (client.ComparedRows, error) {
	sides, err := h.sides(ctx, caller, query.DiffQuery)
	if err != nil {
		return client.ComparedRows{}, err
	}
	change, err := pairVersions(ctx, sides, query.Table)
	if err != nil {
		return client.ComparedRows{}, err
	}
	if err := requireComparable(change); err != nil {
		return client.ComparedRows{}, err
	}
	earlier := cmp.Or(change.From, change.To)
	if sides.lacksSoleBase(earlier) {
		return client.ComparedRows{}, catalog.Invalidf(
			"%s has no merge base to start from: %s. Compare the two revisions themselves", query.Table, noSoleBase)
	}
	from, to := sides.earlierSideOf(earlier), sides.to
	diff, err := h.core.Formats.Of(change.Entry()).CompareRows(ctx, format.RowQuery{
		From: format.Version{Reader: from, Entry: change.From}, To: format.Version{Reader: to, Entry: change.To},
		Key: query.Key, Where: query.Where, Limit: query.Limit, MaxBytes: h.core.MaxRowBytes,
		Guard: h.core.FileAccess.Guard(caller, to, change.Entry().Name),
	})
	return client.ComparedRows{From: from.Commit.ID.String(), To: to.Commit.ID.String(), RowDiff: diff}, err
}

// pairVersions returns what has a name on each side, even if one table has replaced another. Where only one side has
// the name, it looks for that table under another.
func pairVersions(ctx context.Context, sides diffSides, name catalog.Name) (catalog.Change, error) {
	after, afterErr := sides.to.Find(ctx, name)
	before, beforeErr := sides.findEarlier(ctx, name, after)
	err := cmp.Or(beforeErr, afterErr)
	switch {
	case err != nil:
	case before == nil && after == nil:
		err = catalog.ErrMissing(catalog.Table, name)
	case before == nil:
		before, err = findRenamed(ctx, sides.earlierSideOf(after), after)
	case after == nil:
		after, err = findRenamed(ctx, sides.to, before)
	}
	return catalog.Change{From: before, To: after}, err
}

// findRenamed does not tell the other name to a caller who may not read it.
func findRenamed(ctx context.Context, side *catalog.Reader, table *catalog.Entry) (*catalog.Entry, error) {
	entry, err := side.ByID(ctx, table.ID)
	if entry != nil && !side.CanRead(entry.Kind, entry.Name) {
		return nil, catalog.Errorf(catalog.Forbidden,
			"at %s, %s is in a namespace that you may not read", side.Commit.ID.Short(), table.Name)
	}
	return entry, err
}

func requireComparable(change catalog.Change) error {
	for _, entry := range []*catalog.Entry{change.From, change.To} {
		if entry == nil {
			continue
		}
		if entry.Kind != catalog.Table {
			return errViewHasNoRows(entry)
		}
		if later := change.Entry(); entry.Format != later.Format {
			return catalog.Invalidf("%s has the format %s on one side and %s on the other, so its rows cannot be "+
				"compared", later.Name, entry.Format, later.Format)
		}
	}
	return nil
}

func errViewHasNoRows(view *catalog.Entry) error {
	return catalog.Invalidf("%s is a view, which has no rows of its own: name a table that it reads", view.Name)
}
