package api

import (
	"net/url"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

const maxTTLSeconds = 100 * 365 * 24 * 60 * 60

var errBadTTL = catalog.Errorf(catalog.Invalid, "invalid time to live: it must be between a second and 100 years")

// refRoutes are the endpoints of branches, or of tags.
type refRoutes struct {
	*door
	kind versioning.RefKind
}

func (routes refRoutes) list(r *request) (client.RefPage, error) {
	page := client.RefPage{Refs: []client.Ref{}}
	at, size, err := r.page()
	if err != nil {
		return page, err
	}
	if _, err := optionalRevision(at.After); err != nil {
		return page, catalog.Errorf(catalog.Invalid, "invalid page_token: it is not from a listing of refs")
	}
	for ref, err := range routes.Refs.List(r.ctx, r.caller, routes.kind, at.After) {
		if err != nil {
			return page, err
		}
		if len(page.Refs) == size {
			page.NextPageToken = position{After: page.Refs[size-1].Name}.token()
			break
		}
		page.Refs = append(page.Refs, present.Ref(ref))
	}
	return page, nil
}

func (routes refRoutes) create(r *request) (client.Ref, error) {
	var body client.NewRef
	if err := r.decode(&body); err != nil {
		return client.Ref{}, err
	}
	from, err := optionalRevision(body.From)
	switch {
	case err != nil:
		return client.Ref{}, err
	case body.TTLSeconds != 0 && routes.kind == versioning.Tag:
		return client.Ref{}, catalog.Errorf(catalog.Invalid, "only a branch has a time to live")
	case body.TTLSeconds < 0 || body.TTLSeconds > maxTTLSeconds:
		return client.Ref{}, errBadTTL
	}
	r.setNote(body.Note)
	spec := versioning.NewRef{Name: body.Name, Kind: routes.kind, From: from, TTL: time.Duration(body.TTLSeconds) * time.Second}
	return presentRef(routes.Refs.Create(r.ctx, r.caller, spec, body.CheckFiles))
}

func (routes refRoutes) get(r *request) (client.Ref, error) {
	return presentRef(routes.Refs.Get(r.ctx, r.caller, routes.kind, r.refName()))
}

func (routes refRoutes) delete(r *request) (client.Ref, error) {
	return presentRef(routes.Refs.Delete(r.ctx, r.caller, routes.kind, r.refName()))
}

func presentRef(ref operations.Ref, err error) (client.Ref, error) {
	if err != nil {
		return client.Ref{}, err
	}
	return present.Ref(ref), nil
}

// refName takes a slash escaped or as it is.
func (r *request) refName() string {
	// The router works on the raw path only if there is one. The other is unescaped already.
	if name, err := url.PathUnescape(r.Param("name")); err == nil && r.Request().URL.RawPath != "" {
		return name
	}
	return r.Param("name")
}
