package api

import (
	"net/url"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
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
	for ref, err := range routes.Catalog.Refs(r.ctx, r.caller, routes.kind, at.After) {
		if err == nil && len(page.Refs) == size {
			page.NextPageToken = position{After: page.Refs[size-1].Name}.token()
			break
		}
		described, err := routes.describe(r, ref, err)
		if err != nil {
			return page, err
		}
		page.Refs = append(page.Refs, described)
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
	if err := routes.Catalog.CheckCreateRef(r.ctx, r.caller, spec); err != nil { // before anything is recorded
		return client.Ref{}, err
	}
	source, notes, err := routes.Hive.ReadRecorded(r.ctx, r.caller, from)
	if err != nil {
		return client.Ref{}, err
	}
	if body.CheckFiles {
		if err := routes.checkFiles(r, versioning.Revision{}, source); err != nil {
			return client.Ref{}, err
		}
	}
	spec.At = source.Commit
	ref, err := routes.Catalog.CreateRef(r.ctx, r.caller, spec)
	return routes.describe(r, ref, err, notes...)
}

func (routes refRoutes) get(r *request) (client.Ref, error) {
	ref, err := routes.Catalog.Ref(r.ctx, r.caller, routes.kind, r.refName())
	return routes.describe(r, ref, err)
}

func (routes refRoutes) delete(r *request) (client.Ref, error) {
	if err := routes.Catalog.CheckDeleteRef(r.ctx, r.caller, r.refName()); err != nil { // before anything is recorded
		return client.Ref{}, err
	}
	var notes []string
	// A deleted branch can be restored, as it was last recorded.
	if branch, err := versioning.ParseRevision(r.refName()); err == nil && routes.kind == versioning.Branch {
		notes, err = routes.Hive.RecordLast(r.ctx, r.caller, branch)
		if err != nil && catalog.KindOf(err) != catalog.UnknownRevision { // which the deletion words better
			return client.Ref{}, err
		}
	}
	ref, err := routes.Catalog.DeleteRef(r.ctx, r.caller, routes.kind, r.refName())
	return routes.describe(r, ref, err, notes...)
}

// refName takes a slash escaped or as it is.
func (r *request) refName() string {
	// The router works on the raw path only if there is one. The other is unescaped already.
	if name, err := url.PathUnescape(r.Param("name")); err == nil && r.Request().URL.RawPath != "" {
		return name
	}
	return r.Param("name")
}

// describe passes on err, which is that of the call that gave ref.
func (d *door) describe(r *request, ref versioning.Ref, err error, notes ...string) (client.Ref, error) {
	if err != nil {
		return client.Ref{}, err
	}
	head, err := d.Catalog.Head(r.ctx, r.caller, ref)
	if err != nil {
		return client.Ref{}, err
	}
	described := present.Ref(ref, head)
	described.Notes = notes
	return described, nil
}
