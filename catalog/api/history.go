package api

import (
	"cmp"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/history"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) commit(r *request, q AtRevision) (client.Commit, error) {
	rev, err := optionalRevision(q.Revision)
	if err != nil {
		return client.Commit{}, err
	}
	commit, err := d.History.Commit(r.ctx, r.caller, rev)
	if err != nil {
		return client.Commit{}, err
	}
	presented, err := d.presentHistory(r, commit)
	return presented[0], err
}

// presentHistory also says which tables were erased from each commit.
func (d *door) presentHistory(r *request, commits ...*versioning.Commit) ([]client.Commit, error) {
	presented := each(commits, presentCommit)
	for i, commit := range commits {
		erased, err := d.History.LostRows(r.ctx, r.caller, commit)
		if err != nil {
			return presented, err
		}
		for _, lost := range erased {
			from := client.ErasedFrom{Table: lost.Table.String(), Time: lost.At}
			presented[i].Erased = append(presented[i].Erased, from)
		}
	}
	return presented, nil
}

type logQuery struct {
	client.LogQuery
	Pairs []string `query:"meta,explode" doc:"KEY=VALUE. Keeps the commits that have every pair given."`
	Paging
}

func (d *door) listCommits(r *request, q logQuery) (page client.LogPage, err error) {
	since, sinceErr := optionalTime(q.Since)
	until, untilErr := optionalTime(q.Until)
	table, rev, nameErr := nameAt(q.Table, q.Revision, q.At.Commit)
	if err := cmp.Or(sinceErr, untilErr, nameErr); err != nil {
		return page, err
	}
	filter := history.Filter{Table: table, Since: since, Until: until, Author: q.Author, Meta: map[string]string{}}
	for _, pair := range q.Pairs {
		key, value, isPair := strings.Cut(pair, "=")
		if !isPair {
			return page, catalog.Invalidf("invalid meta filter %.100q: expected KEY=VALUE", pair)
		}
		filter.Meta[key] = value
	}
	commits, next, err := d.History.Log(r.ctx, r.caller, rev, q.At.Following, filter, q.size())
	if err != nil {
		return page, err
	}
	page.Commits, err = d.presentHistory(r, commits...)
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
	Wanted   []string `query:"rev,explode" doc:"Where to start. The default is main."`
	Unwanted []string `query:"not,explode" doc:"Leaves out these revisions and their ancestors."`
	Paging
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
	wanted, wantedErr := parseAll(q.Wanted, optionalRevision)
	unwanted, unwantedErr := parseAll(q.Unwanted, optionalRevision)
	if err := cmp.Or(wantedErr, unwantedErr); err != nil {
		return page, err
	}
	commits, frontier, err := d.History.Graph(r.ctx, r.caller, wanted, unwanted, q.size())
	if err != nil {
		return page, err
	}
	page.Commits, err = d.presentHistory(r, commits...)
	if len(frontier.Wanted) > 0 {
		id := func(node history.Node) string { return node.ID.String() }
		next := position{Following: each(frontier.Wanted, id), Without: each(frontier.Unwanted, id)}
		page.NextPageToken = next.token()
	}
	return page, err
}

type diffQuery struct {
	client.DiffQuery
	Paging
}

func (d *door) diff(r *request, q diffQuery) (page client.DiffPage, err error) {
	from, fromErr := versioning.ParseRevision(cmp.Or(q.At.From, q.From))
	to, toErr := versioning.ParseRevision(cmp.Or(q.At.Commit, q.To))
	query := operations.DiffQuery{From: from, To: to, SinceBase: q.MergeBase, After: q.At.After, Limit: q.size()}
	if q.Table != "" {
		query.Table, err = plainName(q.Table)
	}
	if err := cmp.Or(fromErr, toErr, err); err != nil {
		return page, err
	}
	diff, err := d.History.Diff(r.ctx, r.caller, query)
	if err != nil {
		return page, err
	}
	page.From, page.To = diff.From.String(), diff.To.String()
	page.Differences = each(diff.Differences, presentDifference)
	if diff.HasMore {
		last := diff.Differences[query.Limit-1]
		page.NextPageToken = position{From: diff.Asked.String(), Commit: page.To, After: last.SortKey()}.token()
	}
	return page, nil
}
