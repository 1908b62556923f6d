package merge

import (
	"cmp"
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/versioning"
)

// undidNothing reports whether a record is of an undone merge that had changed neither a table's rows nor its
// definition, as when both sides had made the same change. Such an undo sets no work aside.
func (a *attempt) undidNothing(ctx context.Context, record catalog.SetAside) (bool, error) {
	if record.How != catalog.UndidMerge {
		return false, nil
	}
	merge, err := a.catalog.Commit(ctx, versioning.CommitID(cmp.Or(record.Merge, record.Lost)))
	if err != nil {
		return false, err
	}
	kept, err := a.catalog.Commit(ctx, versioning.CommitID(record.Kept))
	if err != nil {
		return false, err
	}
	isSame, err := a.haveSameRows(ctx, record.Entry, kept, merge)
	if isGoneForGood(err) {
		return false, nil
	}
	return isSame, err
}

// haveSameRows reports whether two commits are known to have a table with the same definition and rows.
func (a *attempt) haveSameRows(ctx context.Context, identity string, one, other *versioning.Commit) (bool, error) {
	from, err := a.versionIn(ctx, one, identity)
	if err != nil {
		return false, err
	}
	to, err := a.versionIn(ctx, other, identity)
	if err != nil || from.Entry == nil || to.Entry == nil || !sameName(from.Entry.Name, to.Entry.Name) {
		return false, err
	}
	table := to.Entry
	if table.Kind != catalog.Table || !a.formats.Of(table).Facts().MergesRows {
		return false, nil
	}
	guard := a.fileAccess.Guard(a.writer.Caller, a.start, table.Name)
	diff, err := a.formats.Of(table).Compare(ctx, from, to, guard)
	if err != nil || diff.Problem != "" || len(diff.Columns)+len(diff.Properties)+len(diff.Settings) > 0 {
		return false, err
	}
	return diff.Data == nil || diff.Data.Rows != nil && *diff.Data.Rows == client.RowCounts{}, nil
}
