package api

import (
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

const maxTTLSeconds = 100 * 365 * 24 * 60 * 60

func timeToLive(seconds int64) (time.Duration, error) {
	if seconds < 0 || seconds > maxTTLSeconds {
		return 0, catalog.Invalidf("invalid time to live: it must be between a second and 100 years")
	}
	return time.Duration(seconds) * time.Second, nil
}

type refName struct {
	Name string `path:"name" doc:"The ref's name. A slash may be escaped or not."`
}

// refRoutes are the endpoints of branches, or of tags.
type refRoutes struct {
	*door
	kind versioning.RefKind
}

func (routes refRoutes) list(r *request, q Paging) (client.RefPage, error) {
	if _, err := optionalRevision(q.At.After); err != nil {
		return client.RefPage{}, catalog.Invalidf("invalid page_token: it is not from a listing of refs")
	}
	after := func(ref operations.Ref) position { return position{After: ref.Name} }
	refs, next, err := takePage(routes.Refs.List(r.ctx, r.caller, routes.kind, q.At.After), q.size(), after)
	return client.RefPage{Refs: each(refs, presentRef), NextPageToken: next}, err
}

func (routes refRoutes) create(r *request, body client.NewRef) (client.Ref, error) {
	from, err := optionalRevision(body.From)
	if err != nil {
		return client.Ref{}, err
	}
	if body.TTLSeconds != 0 && routes.kind == versioning.Tag {
		return client.Ref{}, catalog.Invalidf("only a branch has a time to live")
	}
	ttl, err := timeToLive(body.TTLSeconds)
	if err != nil {
		return client.Ref{}, err
	}
	spec := versioning.NewRef{Name: body.Name, Kind: routes.kind, From: from, TTL: ttl}
	return refReply(routes.Refs.Create(r.ctx, r.caller, spec, body.CheckFiles))
}

func (routes refRoutes) get(r *request, in refName) (client.Ref, error) {
	return refReply(routes.Refs.Get(r.ctx, r.caller, routes.kind, in.Name))
}

func (routes refRoutes) delete(r *request, in refName) (client.Ref, error) {
	return refReply(routes.Refs.Delete(r.ctx, r.caller, routes.kind, in.Name))
}

type refLogQuery struct {
	client.RefLogQuery
	Paging
}

func (d *door) refLog(r *request, q refLogQuery) (client.RefLogPage, error) {
	query := versioning.RefLogQuery{Name: q.Ref, Before: q.At.Move, SkipCommits: q.SkipCommits}
	after := func(move versioning.RefMove) position { return position{Move: move.Position} }
	moves, next, err := takePage(d.Refs.Moves(r.ctx, r.caller, query), q.size(), after)
	if err == nil && len(moves) == 0 && q.Ref != "" && query.Before.Version == 0 {
		err = catalog.Errorf(catalog.UnknownRevision, "there has never been a branch or tag %q", q.Ref)
	}
	return client.RefLogPage{Moves: each(moves, presentMove), NextPageToken: next}, err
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

func presentRef(ref operations.Ref) client.Ref {
	return client.Ref{
		Name: ref.Name, Kind: client.RefKind(ref.Kind), Head: presentCommit(ref.Commit), Author: ref.Author,
		Message: ref.Message, Meta: orEmpty(ref.Meta), CreatedAt: ref.CreatedAt, ExpiresAt: ref.ExpiresAt,
		Notes: ref.Notes,
	}
}
