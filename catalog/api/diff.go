package api

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

const parallelDiffs = 4

func (d *door) diff(r *request) (page client.DiffPage, err error) {
	at, size, err := r.page()
	if err != nil {
		return page, err
	}
	from, to, err := d.diffSides(r, at)
	if err != nil {
		return page, err
	}
	changes, err := catalog.Diff(r.ctx, from, to)
	if err != nil {
		return page, err
	}
	if text := r.QueryParam("table"); text != "" {
		if changes, err = keepTable(r, changes, text, to); err != nil {
			return page, err
		}
	}
	changes = slices.DeleteFunc(changes, func(change catalog.Change) bool { return change.SortKey() <= at.After })
	page.From, page.To = from.Commit.ID.String(), to.Commit.ID.String()
	if len(changes) > size {
		changes = changes[:size]
		page.NextPageToken = position{From: page.From, Commit: page.To, After: changes[size-1].SortKey()}.token()
	}
	page.Differences, err = d.differences(r.ctx, r.caller, from, to, changes)
	return page, err
}

func (d *door) differences(ctx context.Context, caller catalog.Caller, from, to *catalog.Reader, changes []catalog.Change) ([]client.Difference, error) {
	differences := make([]client.Difference, len(changes))
	group, ctx := parallel.New(ctx, parallelDiffs)
	for i, change := range changes {
		group.Go(func() (err error) {
			differences[i], err = present.Difference(ctx, caller, d.Iceberg.Files(), [2]*catalog.Reader{from, to}, change)
			return err
		})
	}
	return differences, group.Wait()
}

func (d *door) diffSides(r *request, at position) (from, to *catalog.Reader, err error) {
	read := func(parameter, pinned string) (*catalog.Reader, error) {
		rev, err := requiredRevision(parameter, r.QueryParam(parameter))
		if err != nil {
			return nil, err
		}
		return d.readPage(r, pinned, rev)
	}
	if from, err = read("from", at.From); err != nil {
		return nil, nil, err
	}
	if to, err = read("to", at.Commit); err != nil {
		return nil, nil, err
	}
	if sinceBase, err := r.flag("merge_base"); !sinceBase || at.From != "" {
		return from, to, err
	}
	from, err = d.mergeBase(r.ctx, from, to)
	return from, to, err
}

func (d *door) mergeBase(ctx context.Context, a, b *catalog.Reader) (*catalog.Reader, error) {
	bases, err := d.Catalog.MergeBases(ctx, a.Commit, b.Commit)
	if err != nil {
		return nil, err
	}
	if len(bases) > 1 {
		return nil, catalog.Errorf(catalog.Invalid, "the revisions have %d merge bases, among them %s and %s: compare with one of them",
			len(bases), bases[0].Commit.ID.Short(), bases[1].Commit.ID.Short())
	}
	return bases[0].SeenLike(a, b), nil
}

// keepTable keeps the changes to entries that have a name on either side. A name that neither side
// has is an error, since an empty diff would read as "unchanged".
func keepTable(r *request, changes []catalog.Change, text string, to *catalog.Reader) ([]catalog.Change, error) {
	name, err := plainName(text)
	if err != nil {
		return nil, err
	}
	named := func(entry *catalog.Entry) bool {
		return entry != nil && (entry.Kind == catalog.Table || entry.Kind == catalog.View) && entry.Name.Key() == name.Key()
	}
	changes = slices.DeleteFunc(changes, func(change catalog.Change) bool { return !named(change.From) && !named(change.To) })
	if len(changes) == 0 {
		_, err = findTable(r.ctx, to, name)
	}
	return changes, err
}
