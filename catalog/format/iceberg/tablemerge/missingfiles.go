package tablemerge

import (
	"context"
	"errors"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// CheckFilesExist looks for a table's metadata file, manifests and data files. A view passes.
func (m *Merger) CheckFilesExist(ctx context.Context, head, wanted format.Version, guard *fileaccess.Guard) error {
	if wanted.Entry.Kind != catalog.Table || locationOf(head) == locationOf(wanted) {
		return nil
	}
	file, err := m.files.Of(ctx, wanted.Entry)
	if errors.Is(err, catalog.ErrErased) {
		return nil // which is the collector's to refuse
	}
	if err != nil {
		return err
	}
	if err := format.RequireFiles(ctx, m.files.Storage(), []string{locationOf(wanted)}); err != nil {
		return err
	}
	file.AllowIn(guard)
	w := &work{Merger: m, workspace: manifest.NewWorkspace(guard.ForReading())}
	return w.checkTable(ctx, head.Entry, file.Table)
}

// checkMetadataFile asks storage itself: the cache outlives a file that an engine has deleted.
func (m *Merger) checkMetadataFile(ctx context.Context, entry *catalog.Entry) error {
	if err := m.catalog.Collector().CheckUnerased(ctx, entry); err != nil {
		return err
	}
	if err := m.files.PutBack(ctx, entry); err != nil {
		return err
	}
	found, err := m.files.Storage().Exists(ctx, entry.MetadataLocation)
	if found || err != nil {
		return err
	}
	return catalog.Errorf(catalog.NoSuchFile, "that version of %s cannot be brought back, "+
		"because its metadata file %s is gone", entry.Name, entry.MetadataLocation)
}

// checkReadable fails with manifest.ErrUnreadable if a table's current manifest list is gone, which is
// what an engine that expires or purges a snapshot leaves behind.
func checkReadable(ctx context.Context, workspace *manifest.Workspace, table *metadata.Table) error {
	snapshot := table.CurrentSnapshot()
	if snapshot == nil || snapshot.ManifestList == "" || snapshot.KeyID != "" {
		return nil // there is no list, or none that Tarn can read
	}
	_, err := workspace.List(ctx, snapshot)
	return err
}

// checkTable checks a version that is to replace the head's whole. That may be absent or unreadable.
func (w *work) checkTable(ctx context.Context, head *catalog.Entry, wanted *metadata.Table) error {
	var current *metadata.Table
	if metafile.IsIceberg(head, catalog.Table) {
		if file, err := w.files.Of(ctx, head); err == nil {
			current = file.Table
		}
	}
	return w.checkDataFiles(ctx, current, wanted, format.SharedFilesChecked)
}

// checkDataFiles looks for the manifests and files that wanted has and head, which may be nil, has not, and for
// a number of those that both have. What Tarn cannot read although it is there, engines may.
func (w *work) checkDataFiles(ctx context.Context, head, wanted *metadata.Table, shared int) error {
	locations, err := w.filesToCheck(ctx, head, wanted, shared)
	if errors.Is(err, manifest.ErrUnreadable) && !format.IsGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return format.RequireFiles(ctx, w.files.Storage(), locations)
}

func (w *work) filesToCheck(ctx context.Context, head, wanted *metadata.Table, shared int) ([]string, error) {
	theirs, err := w.workspace.List(ctx, wanted.CurrentSnapshot())
	if err != nil {
		return nil, err
	}
	var ours manifest.List
	if head != nil {
		ours, err = w.workspace.List(ctx, head.CurrentSnapshot())
	}
	var delta *manifest.Delta
	if err == nil {
		delta, err = w.workspace.Diff(ctx, ours, theirs)
	}
	if errors.Is(err, manifest.ErrUnreadable) && head != nil {
		return w.filesToCheck(ctx, nil, wanted, 0) // a damaged head vouches for nothing
	}
	if err != nil {
		return nil, err
	}
	var common []*manifest.Entry
	for _, move := range delta.Moved {
		common = append(common, move.To)
	}
	for _, both := range theirs.Without(theirs.Without(ours)) {
		if len(common) >= shared {
			break
		}
		entries, err := w.workspace.Entries(ctx, manifest.List{both})
		if err != nil {
			return nil, err
		}
		common = append(common, entries...)
	}
	var locations []string
	unwritten := w.rows.paths()
	for _, entry := range slices.Concat(delta.Added, common[:min(len(common), shared)]) {
		if !unwritten[entry.Path] {
			locations = append(locations, entry.Path)
		}
	}
	return locations, nil
}
