package api

import (
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/history"
)

func (d *door) commit(r *request) (client.Commit, error) {
	rev, err := optionalRevision(r.QueryParam("rev"))
	if err != nil {
		return client.Commit{}, err
	}
	commit, err := d.History.Commit(r.ctx, r.caller, rev)
	if err != nil {
		return client.Commit{}, err
	}
	return present.Commit(commit), nil
}

func (d *door) listCommits(r *request) (client.LogPage, error) {
	page := client.LogPage{Commits: []client.Commit{}}
	at, size, err := r.page()
	if err != nil {
		return page, err
	}
	filter, err := r.logFilter()
	if err != nil {
		return page, err
	}
	table, rev, err := nameAt(r.QueryParam("table"), r.QueryParam("rev"))
	if err == nil {
		rev, err = pinnedOr(at.Commit, rev)
	}
	if err != nil {
		return page, err
	}
	filter.Table = table
	commits, next, err := d.History.Log(r.ctx, r.caller, rev, at.Following, filter, size)
	for _, commit := range commits {
		page.Commits = append(page.Commits, present.Commit(commit))
	}
	if next != nil {
		page.NextPageToken = position{Commit: next.Commit.String(), Following: next.Following}.token()
	}
	return page, err
}

func (r *request) logFilter() (filter history.Filter, err error) {
	filter.Author, filter.Meta = r.QueryParam("author"), map[string]string{}
	for _, pair := range r.QueryParams()["meta"] {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return filter, catalog.Errorf(catalog.Invalid, "invalid meta filter %.100q: expected KEY=VALUE", pair)
		}
		filter.Meta[key] = value
	}
	if filter.Since, err = r.time("since"); err == nil {
		filter.Until, err = r.time("until")
	}
	return filter, err
}
