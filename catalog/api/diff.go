package api

import (
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) diff(r *request) (page client.DiffPage, err error) {
	query, err := r.diffQuery()
	if err != nil {
		return page, err
	}
	diff, err := d.History.Diff(r.ctx, r.caller, query)
	if err != nil {
		return page, err
	}
	page.From, page.To = diff.From.String(), diff.To.String()
	page.Differences = each(diff.Differences, present.Difference)
	if diff.HasMore {
		last := diff.Differences[query.Limit-1]
		page.NextPageToken = position{From: page.From, Commit: page.To, After: last.SortKey()}.token()
	}
	return page, nil
}

func (r *request) diffQuery() (query operations.DiffQuery, err error) {
	at, size, err := r.page()
	if err != nil {
		return query, err
	}
	query.After, query.Limit = at.After, size
	query.From, err = r.diffSide("from", at.From)
	if err != nil {
		return query, err
	}
	query.To, err = r.diffSide("to", at.Commit)
	if err != nil {
		return query, err
	}
	sinceBase, err := r.flag("merge_base")
	query.SinceBase = sinceBase && at.From == "" // a later page has the base pinned
	if text := r.QueryParam("table"); text != "" && err == nil {
		query.Table, err = plainName(text)
	}
	return query, err
}

func (r *request) diffSide(parameter, pinned string) (versioning.Revision, error) {
	rev, err := requiredRevision(parameter, r.QueryParam(parameter))
	if err != nil {
		return rev, err
	}
	return pinnedOr(pinned, rev)
}
