package api

import (
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

type diffQuery struct {
	client.DiffQuery
	paging
}

func (d *door) diff(r *request, q diffQuery) (page client.DiffPage, err error) {
	query, err := q.parse()
	if err != nil {
		return page, err
	}
	diff, err := d.History.Diff(r.ctx, r.caller, query)
	if err != nil {
		return page, err
	}
	page.From, page.To = diff.From.String(), diff.To.String()
	page.Differences = present.Each(diff.Differences, present.Difference)
	if diff.HasMore {
		last := diff.Differences[query.Limit-1]
		page.NextPageToken = position{From: page.From, Commit: page.To, After: last.SortKey()}.token()
	}
	return page, nil
}

func (q diffQuery) parse() (query operations.DiffQuery, err error) {
	query.After, query.Limit = q.At.After, q.size()
	query.SinceBase = q.MergeBase && q.At.From == "" // a later page's token has the base
	query.From, err = diffSide("from", q.From, q.At.From)
	if err != nil {
		return query, err
	}
	query.To, err = diffSide("to", q.To, q.At.Commit)
	if q.Table != "" && err == nil {
		query.Table, err = plainName(q.Table)
	}
	return query, err
}

func diffSide(parameter, text, commit string) (versioning.Revision, error) {
	rev, err := requiredRevision(parameter, text)
	if err != nil {
		return rev, err
	}
	return commitOr(commit, rev)
}
