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
	var frontier history.Frontier
	if frontier.Wanted, err = d.locateAll(r, at.Following); err != nil {
		return page, err
	}
	if frontier.Unwanted, err = d.locateAll(r, at.Without); err != nil {
		return page, err
	}
	commits, err := history.Graph(r.ctx, r.caller, d.Catalog, &frontier, size)
	if page.Commits = each(commits, present.Commit); len(frontier.Wanted) > 0 {
		id := func(node history.Node) string { return node.ID.String() }
		page.NextPageToken = position{Following: each(frontier.Wanted, id), Without: each(frontier.Unwanted, id)}.token()
	}
	return page, err
}

func (d *door) locateAll(r *request, revisions []string) (nodes []history.Node, err error) {
	if len(revisions) > maxFrontier {
		return nil, catalog.Errorf(catalog.TooLarge, "the graph is over %d lines wide here: read one branch's log instead", maxFrontier)
	}
	for _, text := range revisions {
		rev, err := optionalRevision(text)
		if err != nil {
			return nil, err
		}
		reader, err := d.Catalog.Locate(r.ctx, r.caller, rev)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, history.Node{Commit: reader.Commit, Through: reader})
	}
	return nodes, nil
}
