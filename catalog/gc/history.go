package gc

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/lru"
	"github.com/tarn-catalog/tarn/versioning"
)

// history visits every version that some commits have, at a cost that follows their differences.
type history struct {
	*Service
	covered map[versioning.CommitID]bool
	// last is what a commit is compared with if its parent is not covered.
	last *catalog.Reader
	// atOnce is how many versions are visited side by side.
	atOnce int
}

func (s *Service) newHistory() *history {
	return &history{Service: s, covered: map[versioning.CommitID]bool{}, atOnce: fullPace.versions}
}

// fork returns a history that has visited what this one has, and goes on apart.
func (h *history) fork() *history {
	return &history{h.Service, maps.Clone(h.covered), h.last, h.atOnce}
}

func (h *history) has(id versioning.CommitID) bool { return h.covered[id] }

type visitor = func(context.Context, format.Walk) error

// visit calls visit, from several goroutines, at least once for each version that no earlier call has covered.
func (h *history) visit(ctx context.Context, ids []versioning.CommitID, visit visitor) error {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id versioning.CommitID) bool {
		was := h.covered[id]
		h.covered[id] = true
		return was
	})
	group, inner := parallel.New(ctx, h.atOnce)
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

func (h *history) newIn(ctx context.Context, id versioning.CommitID) (versions []format.Walk, err error) {
	reader, err := h.config.Catalog.ReadCommit(ctx, id)
	if err != nil {
		return nil, err
	}
	base := cmp.Or(h.last, &catalog.Reader{})
	if parents := reader.Commit.Parents; len(parents) > 0 && h.covered[parents[0]] {
		base, err = h.config.Catalog.ReadCommit(ctx, parents[0])
		if err != nil {
			return nil, err
		}
	} else {
		h.last = reader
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
		earlier := format.Version{Reader: base, Entry: change.From}
		versions = append(versions, format.Walk{Version: format.Version{Reader: reader, Entry: to}, Earlier: earlier})
		storage, err := h.config.Formats.Of(to).StorageOf(to)
		if err != nil {
			return nil, err
		}
		if storage != nil {
			versions = append(versions, format.Walk{Version: format.Version{Reader: reader, Entry: storage}})
		}
	}
	return versions, nil
}

// walker reads each file that names others once. It is safe for concurrent use.
type walker struct {
	formats   format.List
	manifests atomic.Int64
	read      fileset.Keys
	// after is a walker whose files this one passes over too. What this one reads stays unread there.
	after    *walker
	isSerial bool
	// seen is nil for a walker that is to validate every version.
	seen *lru.Cache[string, []byte]
}

func newSeen() *lru.Cache[string, []byte] {
	const mostBytes = 64 << 20
	return lru.New[string](mostBytes, func(text []byte) int { return cap(text) })
}

func (w *walker) walk(ctx context.Context, v format.Walk, visit func(string, format.Role)) ([]format.Fault, error) {
	v.Visit, v.Manifests = visit, &cmp.Or(w.after, w).manifests
	v.IsSerial, v.Seen = w.isSerial, w.seen
	v.IsUnread = func(text string) bool {
		key := fileset.KeyOf(text)
		return (w.after == nil || !w.after.read.Has(key)) && w.read.Add(key)
	}
	return w.formats.Of(v.Entry).WalkFiles(ctx, v)
}

func walkOf(entry *catalog.Entry) format.Walk {
	return format.Walk{Version: format.Version{Entry: entry}}
}
