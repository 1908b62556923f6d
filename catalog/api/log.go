package api

import (
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/history"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) commit(r *request, q atRevision) (client.Commit, error) {
	rev, err := optionalRevision(q.Revision)
	if err != nil {
		return client.Commit{}, err
	}
	commit, err := d.History.Commit(r.ctx, r.caller, rev)
	if err != nil {
		return client.Commit{}, err
	}
	return present.Commit(commit), nil
}

type logQuery struct {
	client.LogQuery
	paging
}

func (d *door) listCommits(r *request, q logQuery) (page client.LogPage, err error) {
	filter := history.Filter{Author: q.Author, Meta: q.Meta}
	filter.Since, err = optionalTime(q.Since)
	if err != nil {
		return page, err
	}
	filter.Until, err = optionalTime(q.Until)
	if err != nil {
		return page, err
	}
	table, rev, err := nameAt(q.Table, q.Revision, q.At.Commit)
	if err != nil {
		return page, err
	}
	filter.Table = table
	commits, next, err := d.History.Log(r.ctx, r.caller, rev, q.At.Following, filter, q.size())
	page.Commits = present.Each(commits, present.Commit)
	if next != nil {
		page.NextPageToken = position{Commit: next.Commit.String(), Following: next.Following}.token()
	}
	return page, err
}

func optionalTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	return versioning.ParseTime(text, time.Now())
}

// maxFrontier keeps a page token within the limit on a request's headers.
const maxFrontier = 2000

type graphQuery struct {
	Wanted   []string `query:"rev" doc:"Where to start. The default is main."`
	Unwanted []string `query:"not" doc:"Leaves out these revisions and their ancestors."`
	paging
}

func (d *door) graph(r *request, q graphQuery) (page client.LogPage, err error) {
	if q.At.Following != nil {
		q.Wanted, q.Unwanted = q.At.Following, q.At.Without
	}
	if q.Wanted == nil {
		q.Wanted = []string{""}
	}
	if max(len(q.Wanted), len(q.Unwanted)) > maxFrontier {
		return page, catalog.Errorf(catalog.TooLarge,
			"the graph is over %d lines wide here: read one branch's log instead", maxFrontier)
	}
	wanted, err := parseAll(q.Wanted, optionalRevision)
	if err != nil {
		return page, err
	}
	unwanted, err := parseAll(q.Unwanted, optionalRevision)
	if err != nil {
		return page, err
	}
	commits, frontier, err := d.History.Graph(r.ctx, r.caller, wanted, unwanted, q.size())
	page.Commits = present.Each(commits, present.Commit)
	if len(frontier.Wanted) > 0 {
		id := func(node history.Node) string { return node.ID.String() }
		next := position{Following: present.Each(frontier.Wanted, id), Without: present.Each(frontier.Unwanted, id)}
		page.NextPageToken = next.token()
	}
	return page, err
}
