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
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// Merger is the format.Merger of Iceberg's tables and views. It reads their metadata files for a tableMerge.
type Merger struct {
	catalog *catalog.Catalog
	files   *metafile.Store
}

// New returns the merger for the tables whose metadata is in files.
func New(c *catalog.Catalog, files *metafile.Store) *Merger { return &Merger{catalog: c, files: files} }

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

func isTable(entry *catalog.Entry) bool {
	return entry != nil && entry.Kind == catalog.Table && entry.Format == catalog.Iceberg
}

// tablesOf returns the metadata of each entry.
func (m *Merger) tablesOf(ctx context.Context, entries ...*catalog.Entry) (tables []*metadata.Table, err error) {
	for _, entry := range entries {
		file, err := m.files.Of(ctx, entry)
		if err != nil {
			return nil, err
		}
		tables = append(tables, file.Table)
	}
	return tables, nil
}

// newWorkspace is for the manifests of one table's versions. A merge copies their entries, so they must not be
// another table's.
func (m *Merger) newWorkspace(
	ctx context.Context, guard *fileaccess.Guard, versions ...format.Version,
) *manifest.Workspace {
	for _, version := range versions {
		if version.Entry != nil {
			file, _ := m.files.Of(ctx, version.Entry) // the work on it reports one that cannot be read
			file.AllowIn(guard)
		}
	}
	return manifest.NewWorkspace(guard.ForCopying())
}

// SameContent compares tables by their definitions and files, and views by their metadata files.
func (m *Merger) SameContent(ctx context.Context, one, other format.Version, guard *fileaccess.Guard) (bool, error) {
	if same := locationOf(one) == locationOf(other); same || !isTable(other.Entry) {
		return same, nil
	}
	tables, err := m.tablesOf(ctx, one.Entry, other.Entry)
	if catalog.KindOf(err) == catalog.NoSuchFile {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return sameTable(ctx, m.newWorkspace(ctx, guard, one, other), tables[0], tables[1])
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
	if slices.ContainsFunc(entries, func(entry *catalog.Entry) bool { return !isTable(entry) }) {
		return false, nil
	}
	tables, err := m.tablesOf(ctx, entries...)
	return err == nil && discardsFrom(tables[0], tables[1], tables[2], tables[3]), err
}

// SharedTables returns none: the files of an Iceberg table always have a history.
func (*Merger) SharedTables(context.Context, *catalog.Reader, catalog.Name) ([]catalog.Name, error) {
	return nil, nil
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
