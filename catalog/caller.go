package catalog

import (
	"cmp"
	"maps"
	"net/url"
	"strings"

	"github.com/tarn-catalog/tarn/versioning"
)

// Caller is who a piece of work is done for, and what a door knows of its request. Whatever reads or changes the
// catalog takes one. The zero value may do nothing.
type Caller struct {
	// Principal is nil where nobody is authenticated.
	Principal *Principal
	// Label is the name that the caller has given itself.
	Label string
	// Message and Meta go on the commit or ref that the request makes. An empty message gets a default.
	Message string
	Meta    map[string]string
	// RequestKey, if set, makes repeats of the request return its first outcome. RequestDigest
	// identifies the request's content, so that a key used for something else is noticed.
	RequestKey, RequestDigest string
	// BringsFiles makes the request's commit keep the digest, for UnlessLanded.
	BringsFiles bool
	// CatalogRevision is what an engine's whole catalog is set to, and is empty for other callers. Names in a
	// request can carry another.
	CatalogRevision string

	isUnrestricted bool
}

// Unrestricted returns a caller that no grants limit, as on a server without authentication. Protection still holds.
func Unrestricted(label string) Caller { return Caller{Label: label, isUnrestricted: true} }

// Server does Tarn's own work: its background jobs, and the steps of a request whose result the caller neither
// chooses nor sees.
var Server = Unrestricted("tarn")

// Incidental returns the caller of the commits that Tarn makes before this caller's own. They have its
// author, but not its message, and need none of its rights.
func (c Caller) Incidental() Caller {
	return Caller{Principal: c.Principal, Label: c.Author(), isUnrestricted: true}
}

// Author is always the principal, if there is one.
func (c Caller) Author() string {
	if c.Principal != nil {
		return c.Principal.Name
	}
	return cmp.Or(c.Label, "anonymous")
}

// labelMeta holds the name that an authenticated caller has given itself.
const labelMeta = "tarn.label"

func (c Caller) note() versioning.Note {
	note := versioning.Note{Author: c.Author(), Message: c.Message, Meta: c.Meta}
	if c.Label != "" && c.Label != note.Author {
		note.Meta = maps.Collect(maps.All(c.Meta))
		note.Meta[labelMeta] = c.Label
	}
	return note
}

// AuthorInHeader reads an HTTP header that names an author. A client that can send only ASCII spells
// the name as in RFC 8187.
func AuthorInHeader(value string) string {
	if escaped, ok := strings.CutPrefix(value, "UTF-8''"); ok {
		if author, err := url.PathUnescape(escaped); err == nil {
			return author
		}
	}
	return value
}

// nobody has no grants.
var nobody = &Principal{Name: "a caller without a principal"}

// restricted returns the principal whose grants hold, or nil if anything is allowed.
func (c Caller) restricted() *Principal {
	switch {
	case c.isUnrestricted:
		return nil
	case c.Principal == nil:
		return nobody
	case c.Principal.scope(Admin, everyRef).isEverything():
		return nil
	}
	return c.Principal
}

// MayReadEverything reports whether the caller may read every namespace on every ref.
func (c Caller) MayReadEverything() bool {
	p := c.restricted()
	return p == nil || p.scope(Read, everyRef).isEverything()
}

// canSeeRef reports whether the caller may read any of a ref, and so know its name.
func (c Caller) canSeeRef(name string) bool {
	p := c.restricted()
	return p == nil || len(p.scope(Read, name)) > 0
}

// MayKnowOf reports whether the caller may read anything that a pattern of names covers, on all that a pattern
// of refs does.
func (c Caller) MayKnowOf(refs string, names Name) bool {
	p := c.restricted()
	if p == nil {
		return true
	}
	s := p.scope(Read, refs)
	return s.leadsInto(names) || len(s) > 0 && names[0] == "*"
}

// MayReadTable reports whether the caller may read a table of this name on a ref.
func (c Caller) MayReadTable(ref string, name Name) bool {
	p := c.restricted()
	return p == nil || p.scope(Read, ref).covers(name.Parent())
}

// IsAdmin reports whether the caller has the right admin on every ref and namespace.
func (c Caller) IsAdmin() bool { return c.restricted() == nil }

// RequireAdmin refuses anyone else. action is a verb and its object.
func (c Caller) RequireAdmin(action string) error {
	if p := c.restricted(); p != nil {
		return Errorf(Forbidden, "%s may not %s: only an admin of the whole catalog may", p.Name, action)
	}
	return nil
}

// RequireRefAdmin refuses anyone who lacks the right admin on all of every ref that a pattern matches.
func (c Caller) RequireRefAdmin(pattern string) error {
	if p := c.restricted(); p != nil && !p.scope(Admin, pattern).isEverything() {
		return Errorf(Forbidden, "%s lacks the right admin on every namespace of %.220s", p.Name, pattern)
	}
	return nil
}
