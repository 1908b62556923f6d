package reach

import (
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/versioning"
)

const parallelVersions = 4

// Version is a table or view at a commit, or the Iceberg table behind a materialized view.
type Version struct {
	Entry  *catalog.Entry
	Reader *catalog.Reader
	// earlier is the same entry at base, which is visited too. Either may be nil.
	earlier *catalog.Entry
	base    *catalog.Reader
}

// History visits every version that some commits have, at a cost that follows their differences.
type History struct {
	catalog *catalog.Catalog
	covered map[versioning.CommitID]bool
	// last is what a commit is compared with if its parent is not covered.
	last *catalog.Reader
}

// NewHistory returns a history that has visited nothing.
func NewHistory(c *catalog.Catalog) *History {
	return &History{catalog: c, covered: map[versioning.CommitID]bool{}}
}

// Fork returns a history that has visited what this one has, and goes on apart.
func (h *History) Fork() *History { return &History{h.catalog, maps.Clone(h.covered), h.last} }

// Has reports whether a commit was visited.
func (h *History) Has(id versioning.CommitID) bool { return h.covered[id] }

// Visit calls visit, from several goroutines, at least once for each version that no earlier call has covered.
func (h *History) Visit(ctx context.Context, ids []versioning.CommitID, visit func(context.Context, Version) error) error {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id versioning.CommitID) bool {
		was := h.covered[id]
		h.covered[id] = true
		return was
	})
	group, inner := parallel.New(ctx, parallelVersions)
	for _, id := range ids {
		versions, err := h.newIn(inner, id)
		if err != nil {
			group.Go(func() error { return err })
			break
		}
		for _, version := range versions {
			group.Go(func() error { return visit(inner, version) })
		}
	}
	return group.Wait()
}

func (h *History) newIn(ctx context.Context, id versioning.CommitID) (versions []Version, err error) {
	reader, err := h.catalog.ReadCommit(ctx, id)
	if err != nil {
		return nil, err
	}
	base := h.last
	if parents := reader.Commit.Parents; len(parents) > 0 && h.covered[parents[0]] {
		if base, err = h.catalog.ReadCommit(ctx, parents[0]); err != nil {
			return nil, err
		}
	} else if h.last = reader; base == nil {
		base = &catalog.Reader{}
	}
	changes, err := catalog.Diff(ctx, base, reader)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		to := change.To
		if to == nil || to.Kind != catalog.Table && to.Kind != catalog.View {
			continue
		}
		versions = append(versions, Version{Entry: to, Reader: reader, earlier: change.From, base: base})
		storage, err := hivetable.StorageOf(to)
		if err != nil {
			return nil, err
		}
		if storage != nil {
			versions = append(versions, Version{Entry: storage, Reader: reader})
		}
	}
	return versions, nil
}
