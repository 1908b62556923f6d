package api

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) refLog(r *request) (client.RefLogPage, error) {
	page := client.RefLogPage{Moves: []client.RefMove{}}
	at, size, err := r.page()
	if err != nil {
		return page, err
	}
	query := versioning.RefLogQuery{Name: r.QueryParam("ref"), Before: at.Move}
	if query.SkipCommits, err = r.flag("skip_commits"); err != nil {
		return page, err
	}
	for move, err := range d.Refs.Moves(r.ctx, r.caller, query) {
		if err != nil {
			return page, err
		}
		if len(page.Moves) == size {
			page.NextPageToken = at.token()
			break
		}
		at.Move = move.Position
		page.Moves = append(page.Moves, client.RefMove{
			Name: move.Name, Kind: client.RefKind(move.Kind), Action: move.Action,
			From: idOrEmpty(move.From), To: idOrEmpty(move.To), Author: move.Author, Time: move.Position.Time,
		})
	}
	if len(page.Moves) == 0 && query.Name != "" && query.Before.Version == 0 {
		return page, catalog.Errorf(catalog.UnknownRevision, "there has never been a branch or tag %q", query.Name)
	}
	return page, nil
}

func idOrEmpty(id versioning.CommitID) string {
	if id.IsZero() {
		return ""
	}
	return id.String()
}
