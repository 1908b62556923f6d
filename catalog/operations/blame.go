package operations

import (
	"context"
	"errors"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/versioning"
)

// maxBlameDiff is how many of the matching rows that one commit changed are looked through.
const maxBlameDiff = 100_000

// errHidden ends a walk at a version of the table that the caller may not read, or that has another format.
var errHidden = errors.New("the earlier version is hidden")

// Blame returns up to limit of the rows that match, each with the commit that gave it its values. All versions are
// compared by their rows, under the columns of the one that was asked for, so a rewrite is never to blame.
func (h History) Blame(
	ctx context.Context, caller catalog.Caller, at catalog.Address, where string, limit int,
) (client.Blame, error) {
	table, err := Tables{h.core}.open(ctx, caller, at)
	if err != nil {
		return client.Blame{}, err
	}
	if table.Entry.Kind != catalog.Table {
		return client.Blame{}, errViewHasNoRows(table.Entry)
	}
	b := &blamer{core: h.core, caller: caller, table: table, where: where}
	matching, err := b.compare(ctx, format.Version{Reader: table.Reader}, table.Version, limit)
	if err != nil {
		return client.Blame{}, err
	}
	rows := make([]client.BlamedRow, len(matching.Rows))
	sought := soughtRows{}
	for i, change := range matching.Rows {
		rows[i].Row = change.After
		sought.add(&rows[i])
	}
	err = b.follow(ctx, trail{Version: table.Version, through: table.Reader, sought: sought})
	commit := table.Reader.Commit.ID.String()
	return client.Blame{Commit: commit, Columns: matching.Columns, Total: matching.Added, Rows: rows}, err
}

// blamer serves one call of Blame.
type blamer struct {
	core   *Core
	caller catalog.Caller
	table  opened
	where  string
}

// trail is a place in one line of first parents, with rows that the table has there and that need explaining.
type trail struct {
	format.Version
	// through is where the line starts. The caller's grants there hold for all of it.
	through *catalog.Reader
	sought  soughtRows
}

// follow explains every row of a trail.
func (b *blamer) follow(ctx context.Context, t trail) error {
	for commit, err := range b.core.Catalog.Log(ctx, t.Reader.Commit) {
		if err != nil || len(t.sought) == 0 {
			return err
		}
		if commit.ID == t.Reader.Commit.ID {
			continue // the log starts there, and goes on with its parent
		}
		parent, added, err := b.addedSince(ctx, commit.ID, t, t.through)
		if isUnreadable(err) {
			return b.attribute(ctx, t, t.sought, true)
		}
		if err != nil {
			return err
		}
		if err := b.explain(ctx, t, added); err != nil {
			return err
		}
		t.Version = parent
	}
	return b.attribute(ctx, t, t.sought, false)
}

// explain takes the rows that its commit added off a trail. Those that a merge brought are followed to their source.
func (b *blamer) explain(ctx context.Context, t trail, added rowCounts) error {
	if len(added) == 0 {
		return nil
	}
	source, held, err := b.mergedSide(ctx, t)
	isCutOff := isUnreadable(err)
	if err != nil && !isCutOff {
		return err
	}
	own := t.sought.take(added)
	source.sought = own.take(held)
	if len(source.sought) > 0 {
		if err := b.follow(ctx, source); err != nil {
			return err
		}
	}
	return b.attribute(ctx, t, own, isCutOff)
}

// mergedSide returns what a trail's commit merged, and how many of the sought rows that has. It has none if the
// commit is no merge, or if the caller may not read its source.
func (b *blamer) mergedSide(ctx context.Context, t trail) (source trail, held rowCounts, err error) {
	id := t.Reader.Commit.Squashed
	if parents := t.Reader.Commit.Parents; len(parents) > 1 {
		id = parents[1]
	}
	if text := t.Reader.Commit.Meta[merge.PartialMeta]; text != "" {
		if err := (*catalog.SetAsideCommit)(&id).UnmarshalText([]byte(text)); err != nil {
			return trail{}, nil, err
		}
	}
	if id.IsZero() {
		return trail{}, nil, nil
	}
	commit, err := b.core.Catalog.Commit(ctx, id)
	if err != nil {
		return trail{}, nil, err
	}
	source.through, err = b.core.Catalog.LocateCommit(ctx, b.caller, commit)
	var lacking rowCounts
	if err == nil {
		source.Version, lacking, err = b.addedSince(ctx, id, t, source.through)
	}
	if errors.Is(err, errHidden) || catalog.KindOf(err) == catalog.Forbidden {
		return trail{}, nil, nil
	}
	if err != nil {
		return trail{}, nil, err
	}
	return source, t.sought.countWithout(lacking), nil
}

// addedSince returns the table at an earlier commit, and counts the sought rows that it has gained since.
func (b *blamer) addedSince(
	ctx context.Context, id versioning.CommitID, t trail, through *catalog.Reader,
) (earlier format.Version, added rowCounts, err error) {
	earlier.Reader, err = b.core.Catalog.ReadCommit(ctx, id)
	if err == nil {
		earlier.Entry, err = earlier.Reader.ByID(ctx, t.Entry.ID)
	}
	switch entry := earlier.Entry; {
	case err != nil:
		return earlier, nil, err
	case entry == nil:
		return earlier, t.sought.countWithout(nil), nil
	case !through.CanRead(entry.Kind, entry.Name) || entry.Format != t.Entry.Format:
		return earlier, nil, errHidden
	case b.table.format.IsSameButName(entry, t.Entry):
		return earlier, nil, nil
	}
	if err := b.core.Catalog.CheckUnexpired(ctx, id); err != nil {
		return earlier, nil, err
	}
	diff, err := b.compare(ctx, earlier, t.Version, maxBlameDiff)
	if err != nil {
		return earlier, nil, err
	}
	added, isSure := t.sought.countAdded(diff)
	if !isSure {
		return earlier, nil, catalog.Errorf(catalog.TooLarge, "commit %s changed %d rows that match, and blame "+
			"looks through %d at most: narrow the filter", t.Reader.Commit.ID.Short(), diff.Added+diff.Removed,
			len(diff.Rows))
	}
	return earlier, added, nil
}

func (b *blamer) compare(ctx context.Context, from, to format.Version, limit int) (client.RowDiff, error) {
	// A guard holds on to each version that it has served, so one for the whole walk would grow with it.
	guard := b.core.FileAccess.Guard(b.caller, b.table.Reader, b.table.Entry.Name)
	return b.table.format.CompareRows(ctx, format.RowQuery{
		From: from, To: to, Shown: b.table.Entry, IgnoresKey: true, Where: b.where, Limit: limit, Guard: guard,
		MaxBytes: b.core.MaxRowBytes,
	})
}

// attribute blames a trail's commit for some rows.
func (b *blamer) attribute(ctx context.Context, t trail, rows soughtRows, orEarlier bool) error {
	if len(rows) == 0 {
		return nil
	}
	commit, err := b.core.Catalog.Redact(ctx, t.through, t.Reader.Commit)
	if err != nil {
		return err
	}
	for _, copies := range rows {
		for _, row := range copies {
			row.Commit, row.Author, row.Time = commit.ID.String(), commit.Author, commit.Time
			row.Message, row.OrEarlier = commit.Message, orEarlier
		}
	}
	return nil
}

// isUnreadable tells the end of the history that is open to the caller from a failure.
func isUnreadable(err error) bool {
	isGone := errors.Is(err, versioning.ErrExpired) || errors.Is(err, catalog.ErrErased) || format.IsGone(err)
	return isGone || errors.Is(err, errHidden) || catalog.KindOf(err) == catalog.Forbidden
}
