package api

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/versioning"
)

type refLogQuery struct {
	client.RefLogQuery
	paging
}

func (d *door) refLog(r *request, q refLogQuery) (client.RefLogPage, error) {
	query := versioning.RefLogQuery{Name: q.Ref, Before: q.At.Move, SkipCommits: q.SkipCommits}
	after := func(move versioning.RefMove) position { return position{Move: move.Position} }
	moves, next, err := takePage(d.Refs.Moves(r.ctx, r.caller, query), q.size(), after)
	if err == nil && len(moves) == 0 && q.Ref != "" && query.Before.Version == 0 {
		err = catalog.Errorf(catalog.UnknownRevision, "there has never been a branch or tag %q", q.Ref)
	}
	return client.RefLogPage{Moves: present.Each(moves, presentMove), NextPageToken: next}, err
}

func presentMove(move versioning.RefMove) client.RefMove {
	return client.RefMove{
		Name: move.Name, Kind: client.RefKind(move.Kind), Action: move.Action,
		From: idOrEmpty(move.From), To: idOrEmpty(move.To), Author: move.Author, Time: move.Position.Time,
	}
}

func idOrEmpty(id versioning.CommitID) string {
	if id.IsZero() {
		return ""
	}
	return id.String()
}
