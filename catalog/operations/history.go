package operations

import (
	"context"
	"iter"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/history"
	"github.com/tarn-catalog/tarn/versioning"
)

// History is the verbs that look at commits.
type History struct{ core *Core }

// Commit returns the commit at a revision, as the caller may see it.
func (h History) Commit(
	ctx context.Context, caller catalog.Caller, rev versioning.Revision,
) (*versioning.Commit, error) {
	reader, err := h.core.Catalog.Locate(ctx, caller, rev)
	if err != nil {
		return nil, err
	}
	return h.core.Catalog.Redact(ctx, reader, reader.Commit)
}

// All yields a revision's commit and its first parents, newest first, as the caller may see them.
func (h History) All(
	ctx context.Context, caller catalog.Caller, rev versioning.Revision,
) iter.Seq2[*versioning.Commit, error] {
	return func(yield func(*versioning.Commit, error) bool) {
		start, err := h.core.Catalog.Read(ctx, caller, rev)
		if err != nil {
			yield(nil, err)
			return
		}
		for commit, err := range h.core.Catalog.Log(ctx, start.Commit) {
			if err == nil {
				commit, err = h.core.Catalog.Redact(ctx, start, commit)
			}
			if !yield(commit, err) || err != nil {
				return
			}
		}
	}
}

// Log is history.Log from a revision on.
func (h History) Log(
	ctx context.Context, caller catalog.Caller, rev versioning.Revision, following []string, filter history.Filter,
	limit int,
) ([]*versioning.Commit, *history.Cursor, error) {
	if filter.Table != nil {
		if err := checkTableName(filter.Table); err != nil {
			return nil, nil, err
		}
	}
	start, err := h.core.Catalog.Locate(ctx, caller, rev)
	if err == nil && filter.Table != nil {
		err = start.CheckRead(catalog.Table, filter.Table)
	}
	if err != nil {
		return nil, nil, err
	}
	return history.Log(ctx, h.core.Catalog, start, following, filter, limit)
}

// Graph returns up to limit commits that some revisions descend from and others do not, and where to go on.
func (h History) Graph(
	ctx context.Context, caller catalog.Caller, wanted, unwanted []versioning.Revision, limit int,
) (commits []*versioning.Commit, rest history.Frontier, err error) {
	rest.Wanted, err = h.locateAll(ctx, caller, wanted)
	if err != nil {
		return nil, rest, err
	}
	rest.Unwanted, err = h.locateAll(ctx, caller, unwanted)
	if err != nil {
		return nil, rest, err
	}
	commits, err = history.Graph(ctx, caller, h.core.Catalog, &rest, limit)
	return commits, rest, err
}

func (h History) locateAll(
	ctx context.Context, caller catalog.Caller, revisions []versioning.Revision,
) (nodes []history.Node, err error) {
	for _, rev := range revisions {
		reader, err := h.core.Catalog.Locate(ctx, caller, rev)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, history.Node{Commit: reader.Commit, Through: reader})
	}
	return nodes, nil
}
