package manifest

import (
	"context"
	"slices"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

// Format 1 lets a snapshot name its manifests without a list, and lets a list leave out their counts.

// listEmbedded makes the list that such a snapshot lacks.
func (w *Workspace) listEmbedded(ctx context.Context, snapshot *metadata.Snapshot) (List, error) {
	list := make(List, len(snapshot.Manifests))
	for i, path := range snapshot.Manifests {
		list[i] = &Manifest{Path: path, SpecID: unknownSpec, SnapshotID: snapshot.ID, AddedFiles: -1}
	}
	return list, w.completeRows(ctx, list)
}

const unknownSpec = -1

func (m *Manifest) lacksCounts() bool {
	return min(m.AddedFiles, m.ExistingFiles, m.DeletedFiles) < 0 || min(m.AddedRows, m.ExistingRows, m.DeletedRows) < 0
}

// completeRows reads the manifests whose rows in a list lack something.
func (w *Workspace) completeRows(ctx context.Context, list List) error {
	if !slices.ContainsFunc(list, (*Manifest).lacksCounts) {
		return nil
	}
	group, ctx := parallel.New(ctx, parallelFiles)
	for _, m := range list {
		if m.lacksCounts() {
			group.Go(func() error { return w.open(ctx, m.Path, only("record_count"), m.completeFrom) })
		}
	}
	return group.Wait()
}

func (m *Manifest) completeFrom(in source) error {
	if m.SpecID == unknownSpec {
		// The oldest manifests do not say, because tables had only the spec 0.
		id, _ := strconv.ParseInt(string(in.Metadata()["partition-spec-id"]), 10, 32)
		m.SpecID = int32(id)
	}
	m.Length = int64(in.size)
	m.AddedFiles, m.ExistingFiles, m.DeletedFiles = 0, 0, 0
	m.AddedRows, m.ExistingRows, m.DeletedRows = 0, 0, 0
	return in.each(func(_ int, raw, file record) error {
		entry := &Entry{Rows: integer(file["record_count"], 0), Sequence: m.MinSequence}
		m.count(entry, Status(integer(raw["status"], 0)))
		return nil
	})
}
