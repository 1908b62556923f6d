package catalog

import (
	"context"
	"iter"

	"github.com/tarn-catalog/tarn/versioning"
)

const refPage = 500

// Ref returns a branch or tag.
func (c *Catalog) Ref(ctx context.Context, kind versioning.RefKind, name string) (versioning.Ref, error) {
	ref, err := c.store.Ref(ctx, name)
	if err == nil && ref.Kind != kind {
		return versioning.Ref{}, Errorf(UnknownRevision, "%q is a %s, not a %s", name, ref.Kind, kind)
	}
	return ref, err
}

// Refs yields the refs whose name follows after, in order. An empty kind means both.
func (c *Catalog) Refs(ctx context.Context, kind versioning.RefKind, after string) iter.Seq2[versioning.Ref, error] {
	return func(yield func(versioning.Ref, error) bool) {
		for after := after; ; {
			refs, err := c.store.Refs(ctx, kind, after, refPage)
			if err != nil {
				yield(versioning.Ref{}, err)
				return
			}
			for _, ref := range refs {
				if after = ref.Name; !yield(ref, nil) {
					return
				}
			}
			if len(refs) < refPage {
				return
			}
		}
	}
}

// CreateRef creates a branch or tag, with the caller's note in place of the one in spec.
func (c *Catalog) CreateRef(ctx context.Context, spec versioning.NewRef) (versioning.Ref, error) {
	spec.Note = CallerOf(ctx).Note
	return c.store.CreateRef(ctx, spec)
}

// DeleteRef deletes a branch or tag, and returns it as it last stood.
func (c *Catalog) DeleteRef(ctx context.Context, kind versioning.RefKind, name string) (versioning.Ref, error) {
	return c.store.DeleteRef(ctx, kind, name, CallerOf(ctx).Author)
}

// Reset moves a branch to any commit, and returns where it stood. See versioning.Store.Reset.
func (c *Catalog) Reset(ctx context.Context, branch versioning.Revision, to *versioning.Commit, expected versioning.CommitID) (versioning.CommitID, error) {
	return c.store.Reset(ctx, branch, to, expected, CallerOf(ctx).Author)
}

// RefLog yields moves of refs, newest first.
func (c *Catalog) RefLog(ctx context.Context, query versioning.RefLogQuery) iter.Seq2[versioning.RefMove, error] {
	return c.store.RefLog(ctx, query)
}
