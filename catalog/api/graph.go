package api

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/history"
)

// maxFrontier keeps a page token within the limit on a request's headers.
const maxFrontier = 2000

func (d *door) graph(r *request) (page client.LogPage, err error) {
	at, size, err := r.page()
	if err != nil {
		return page, err
	}
	if at.Following == nil {
		if at.Following, at.Without = r.QueryParams()["rev"], r.QueryParams()["not"]; at.Following == nil {
			at.Following = []string{""}
		}
	}
	if max(len(at.Following), len(at.Without)) > maxFrontier {
		return page, catalog.Errorf(catalog.TooLarge,
			"the graph is over %d lines wide here: read one branch's log instead", maxFrontier)
	}
	wanted, err := parseAll(at.Following, optionalRevision)
	if err != nil {
		return page, err
	}
	unwanted, err := parseAll(at.Without, optionalRevision)
	if err != nil {
		return page, err
	}
	commits, frontier, err := d.History.Graph(r.ctx, r.caller, wanted, unwanted, size)
	if page.Commits = each(commits, present.Commit); len(frontier.Wanted) > 0 {
		id := func(node history.Node) string { return node.ID.String() }
		page.NextPageToken = position{Following: each(frontier.Wanted, id), Without: each(frontier.Unwanted, id)}.token()
	}
	return page, err
}
