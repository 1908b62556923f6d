package catalog

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/versioning"
)

// readScope is what a principal may read at one revision. A nil one is everything.
type readScope struct {
	principal *Principal
	revision  string
	scope     scope
}

// CanRead reports whether the caller that the catalog was read for may know of an entry.
func (l lookup) CanRead(kind Kind, name Name) bool {
	s := l.visible
	return s == nil || kind == Namespace && s.scope.leadsInto(name) || s.scope.covers(namespaceOf(kind, name))
}

// CheckRead is CanRead as a refusal, which is the same whether or not the entry exists.
func (l lookup) CheckRead(kind Kind, name Name) error {
	if l.CanRead(kind, name) {
		return nil
	}
	return errDenied(l.visible.principal, Read, kind, name, l.visible.revision)
}

// Whole returns the reader without its caller's limits, for work that must not miss an entry.
func (r *Reader) Whole() *Reader { return newReader(r.Version, r.state, r.erasures) }

// SeenLike returns the reader, which was read for no caller, limited to what two others both show.
func (r *Reader) SeenLike(a, b *Reader) *Reader {
	seen := r.Whole()
	switch {
	case a.visible == nil:
		seen.visible = b.visible
	case b.visible == nil:
		seen.visible = a.visible
	default:
		seen.visible = &readScope{principal: a.visible.principal, revision: r.Commit.ID.Short()}
		for _, pattern := range slices.Concat(a.visible.scope, b.visible.scope) {
			if a.visible.scope.covers(pattern) && b.visible.scope.covers(pattern) {
				seen.visible.scope = append(seen.visible.scope, pattern)
			}
		}
	}
	return seen
}

// Restrict returns the reader as the caller may see it, or refuses one who may see none of it.
func (c *Catalog) Restrict(ctx context.Context, caller Caller, reader *Reader) (*Reader, error) {
	seen, err := c.readScopeAt(ctx, caller, reader.Version)
	if err != nil {
		return nil, err
	}
	if seen == nil {
		return reader, nil
	}
	restricted := reader.Whole()
	restricted.visible = seen
	return restricted, nil
}

// LocateCommit is Locate for a commit that a ref or another commit named.
func (c *Catalog) LocateCommit(ctx context.Context, caller Caller, commit *versioning.Commit) (*Reader, error) {
	return c.Restrict(ctx, caller, newReader(versioning.Version{Commit: commit}, versioning.State{}, nil))
}

// readScopeAt gives a commit the grants of each ref that has it in its own history.
func (c *Catalog) readScopeAt(ctx context.Context, caller Caller, version versioning.Version) (*readScope, error) {
	p := caller.restricted()
	if p == nil {
		return nil, nil
	}
	s := &readScope{p, version.Commit.ID.Short(), p.scope(Read, everyRef)}
	if version.Ref != nil {
		s.revision, s.scope = version.Ref.Name, p.scope(Read, version.Ref.Name)
	} else if slices.ContainsFunc(p.Grants, func(g Grant) bool { return !s.scope.covers(g.Namespace) }) {
		for ref, err := range c.Refs(ctx, caller, "", "") {
			if err != nil {
				return nil, err
			}
			more := slices.DeleteFunc(p.scope(Read, ref.Name), s.scope.covers)
			if len(more) == 0 {
				continue
			}
			isInLog, err := c.store.InLog(ctx, ref.Head, version.Commit)
			if err != nil {
				return nil, err
			}
			if isInLog {
				s.scope = append(s.scope, more...)
			}
		}
	}
	if len(s.scope) == 0 {
		return nil, Errorf(Forbidden, "%s lacks the right read at %s", p.Name, s.revision)
	}
	return s, nil
}
