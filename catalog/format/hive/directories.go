package hive

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/pending"
	"github.com/tarn-catalog/tarn/versioning"
)

// directories is the format.Directories of isolated tables.
type directories struct {
	*workdir.Manager
	core *core
}

// Pending records what engines have changed in the directories of isolated tables.
func (s *core) Pending() pending.Files {
	return pending.Files{Catalog: s.catalog, Directories: directories{s.dirs, s}}
}

func (directories) Has(version format.Version) (bool, error) {
	table, err := hivetable.Of(version.Reader, version.Entry)
	return table.IsIsolated(), err
}

func (directories) Tables(ctx context.Context, reader *catalog.Reader) (versions []format.Version, err error) {
	tables, err := hivetable.AllIsolated(ctx, reader, nil)
	for _, table := range tables {
		versions = append(versions, format.Version{Reader: reader, Entry: table.Entry})
	}
	return versions, err
}

// SharedTables counts a table with even one partition outside its working directory.
func (directories) SharedTables(
	ctx context.Context, reader *catalog.Reader, name catalog.Name,
) (shared []catalog.Name, err error) {
	add := func(table *hivetable.Table, err error) error {
		if err != nil || table.IsView() {
			return err
		}
		for _, err := range table.SharedLocations(ctx) {
			shared = append(shared, table.Entry.Name)
			return err
		}
		return nil
	}
	if len(name) > 1 { // Hive has no nested namespaces
		entry, err := reader.Find(ctx, name)
		if entry != nil && entry.Format == hivetable.FormatName {
			err = add(hivetable.Of(reader, entry))
		}
		return shared, err
	}
	for table, err := range hivetable.All(ctx, reader, name) {
		if err := add(table, err); err != nil {
			return nil, err
		}
	}
	return shared, nil
}

func (d directories) Status(
	ctx context.Context, caller catalog.Caller, branch *catalog.Reader,
) ([]format.DirectoryStatus, []string, error) {
	statuses, err := d.Manager.Status(ctx, caller, branch)
	if err != nil {
		return nil, nil, err
	}
	notes, err := d.core.inheritedWrites(ctx, branch)
	return statuses, notes, err
}

func (d directories) Sync(ctx context.Context, caller catalog.Caller, at format.Version, how format.Syncing) error {
	table, err := hivetable.Of(at.Reader, at.Entry)
	if err != nil {
		return err
	}
	return d.Manager.Sync(ctx, caller, table, how)
}

func (directories) PlaceOf(version versioning.Version) string { return workdir.PlaceOf(version) }

func (d directories) StaysInStore(name string, hasLinked bool) bool {
	isOfLinkSource := d.Logs.Classify(name) != workdir.NotInLog
	return strings.HasPrefix(name, workdir.SetAsideFolder) || hasLinked && isOfLinkSource
}

// PrepareDrop records a table's changed files, so that undoing the drop brings them back.
func (d directories) PrepareDrop(ctx context.Context, caller catalog.Caller, version format.Version) error {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil || version.Entry.Format != hivetable.FormatName {
		return err
	}
	if _, err := d.Record(ctx, caller.Incidental(), version.Reader, false, table.Entry.ID); err != nil {
		return err
	}
	return d.core.keepTable(ctx, table)
}
