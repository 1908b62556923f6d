package tablemerge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// Merger is the format.Merger of Iceberg's tables and views. It reads their metadata files for a tableMerge.
type Merger struct {
	catalog  *catalog.Catalog
	files    *metafile.Store
	rowLimit RowLimit
}

// New returns the merger for the tables whose metadata is in files.
func New(c *catalog.Catalog, files *metafile.Store, rowLimit RowLimit) *Merger {
	return &Merger{catalog: c, files: files, rowLimit: rowLimit}
}

func locationOf(version format.Version) string {
	if version.Entry == nil {
		return ""
	}
	return version.Entry.MetadataLocation
}

func withLocation(entry catalog.Entry, location string) *catalog.Entry {
	entry.MetadataLocation = location
	return &entry
}

// filesOf returns the metadata of each entry, or nil for one that is absent.
func (m *Merger) filesOf(ctx context.Context, entries ...*catalog.Entry) (files []*metafile.File, err error) {
	files = make([]*metafile.File, len(entries))
	for i, entry := range entries {
		if entry != nil && err == nil {
			files[i], err = m.files.Of(ctx, entry)
		}
	}
	return files, err
}

// allowIn counts the folders of a table's versions as its own.
func (m *Merger) allowIn(ctx context.Context, guard *fileaccess.Guard, versions ...format.Version) {
	for _, version := range versions {
		if version.Entry != nil {
			file, _ := m.files.Of(ctx, version.Entry) // the work on it reports one that cannot be read
			file.AllowIn(guard)
		}
	}
}

// newWorkspace is for the manifests of one table's versions. A merge copies their entries, so they must not be
// another table's.
func (m *Merger) newWorkspace(
	ctx context.Context, guard *fileaccess.Guard, versions ...format.Version,
) *manifest.Workspace {
	m.allowIn(ctx, guard, versions...)
	return manifest.NewWorkspace(guard.ForCopying())
}

// SameContent compares tables by their definitions and files, compactions aside, and views by their metadata files.
func (m *Merger) SameContent(ctx context.Context, one, other format.Version, guard *fileaccess.Guard) (bool, error) {
	same := locationOf(one) == locationOf(other)
	if same || !metafile.IsIceberg(other.Entry, catalog.Table) {
		return same, nil
	}
	files, err := m.filesOf(ctx, one.Entry, other.Entry)
	if catalog.KindOf(err) == catalog.NoSuchFile {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	a, b := files[0].Table, files[1].Table
	if onlyCompacts(a, b) || onlyCompacts(b, a) {
		return true, nil
	}
	return sameTable(ctx, m.newWorkspace(ctx, guard, one, other), a, b)
}

// Merge combines two sides' changes to a table, and refuses those to a view.
func (m *Merger) Merge(ctx context.Context, in format.MergeInput) (format.Merged, error) {
	base, source, target := locationOf(in.Base), locationOf(in.Source), locationOf(in.Target)
	if source == base || source == target {
		return format.Merged{}, nil
	}
	if in.Source.Entry.Kind == catalog.Table {
		return m.workOn(ctx, in, false)
	}
	merged := format.Merged{Entry: withLocation(*in.Target.Entry, source)}
	if target != base {
		merged.Conflict = fmt.Sprintf("both %s and %s changed the view", in.SourceName, in.TargetName)
		return merged, nil
	}
	if in.MayLackFiles {
		return merged, m.checkMetadataFile(ctx, in.Source.Entry)
	}
	return merged, nil
}

// TakeSource keeps the target's snapshots where it can, for incremental readers.
func (m *Merger) TakeSource(ctx context.Context, in format.MergeInput) (format.Merged, error) {
	source := in.Source.Entry
	if err := m.checkMetadataFile(ctx, source); err != nil || source.Kind == catalog.View {
		return format.Merged{Entry: source}, err
	}
	merged, err := m.workOn(ctx, in, true)
	if errors.Is(err, manifest.ErrUnreadable) || catalog.KindOf(err) == catalog.NoSuchFile {
		err = format.ErrFilesGone(source.Name, err)
	}
	return merged, err
}

// DiscardsPicked goes by the tables' ledgers.
func (m *Merger) DiscardsPicked(ctx context.Context, target, source, kept, lost *catalog.Entry) (bool, error) {
	entries := []*catalog.Entry{target, source, kept, lost}
	isOther := func(entry *catalog.Entry) bool { return !metafile.IsIceberg(entry, catalog.Table) }
	if slices.ContainsFunc(entries, isOther) {
		return false, nil
	}
	files, err := m.filesOf(ctx, entries...)
	return err == nil && discardsFrom(files[0].Table, files[1].Table, files[2].Table, files[3].Table), err
}

// OnlyCompacts goes by the operations of the table's snapshots.
func (m *Merger) OnlyCompacts(ctx context.Context, later, earlier *catalog.Entry) (bool, error) {
	if !metafile.IsIceberg(later, catalog.Table) || !metafile.IsIceberg(earlier, catalog.Table) {
		return false, nil
	}
	files, err := m.filesOf(ctx, later, earlier)
	return err == nil && onlyCompacts(files[0].Table, files[1].Table), err
}

// QueryOf returns the query of the view's current version.
func (m *Merger) QueryOf(ctx context.Context, view *catalog.Entry) (format.ViewQuery, error) {
	file, err := m.files.Of(ctx, view)
	if err != nil {
		return format.ViewQuery{}, err
	}
	version := file.View.CurrentVersion()
	query := format.ViewQuery{Catalog: version.DefaultCatalog, Namespace: version.DefaultNamespace}
	for _, representation := range version.Representations {
		query.Texts = append(query.Texts, representation.SQL)
	}
	return query, nil
}
