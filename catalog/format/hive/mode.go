package hive

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/files"
)

// locationParameter is Trino's third copy of the location of a table with a log, which nothing reads.
const locationParameter = "location"

// hasLog reports whether a table is of a format with a log that Tarn can isolate.
func (s *core) hasLog(table *hivetable.Definition) bool { return s.dirs.Logs.Of(table) != nil }

// whyShared says why a table cannot be isolated with its files at a location, or returns "".
func (s *core) whyShared(table *hivetable.Definition, location string) string {
	switch {
	case hivetable.HasOwnLog(&table.Table) && !s.hasLog(table):
		return "Hudi tables are always shared"
	case table.Parameters["storage_handler"] != "":
		return "its rows are kept by a storage handler"
	case !files.CanCopy(location, s.files.Warehouse()):
		return "its files are in another kind of store than the warehouse, which is to keep copies of them"
	}
	return ""
}

// isolate takes a definition's location out, as each branch is to have its own.
func isolate(definition *hivetable.Definition, store string) {
	definition.Store, definition.Storage = store, hivetable.Unlocated(definition.Storage)
	definition.Parameters = hivetable.Without(definition.Parameters, func(name string) bool {
		return name == filesParameter || name == locationParameter && hivetable.HasOwnLog(&definition.Table)
	})
}

// Adopt makes a shared table isolated, and records its files.
func (f *Format) Adopt(
	ctx context.Context, caller catalog.Caller, version format.Version, anySize bool,
) (notes []string, err error) {
	s := f.service
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return nil, err
	}
	if table.IsIsolated() {
		return []string{format.AlreadySo}, nil
	}
	root := strings.TrimRight(table.Location(), "/")
	if err := s.checkAdoptable(ctx, table, root); err != nil {
		return nil, err
	}
	isolated, outside := *table, 0
	isolate(&isolated.Definition, s.dirs.StoreOf(table.Entry.ID))
	write := editing(table, func(ctx context.Context, e *editor) error {
		if e.Location() != table.Location() || s.hasLog(&e.Definition) != s.hasLog(&table.Definition) {
			return catalog.Errorf(catalog.Conflict, "%s was changed meanwhile", e.Entry.Name)
		}
		next := e.Definition
		isolate(&next, isolated.Store)
		e.Entry.IsForeign, outside = false, 0
		return e.changeMode(ctx, "Adopt", next, func(p *foundPartition) error {
			folder, within := files.Relative(root, p.stored.Location)
			switch name := e.Scheme().Name(p.Values); {
			case !within:
				outside++
			case folder == "":
				return catalog.Invalidf("the partition %s has the table's own directory, and needs a folder of its own",
					name)
			case folder == name:
				p.stored.Location = ""
			default:
				p.stored.Location, p.stored.Folder = "", folder
			}
			return nil
		})
	})
	err = s.dirs.Adopt(ctx, caller, &isolated, root, anySize, write)
	if outside > 0 {
		notes = append(notes, fmt.Sprintf("%d of its partitions lie outside %s, and stay shared.", outside, root))
	}
	return notes, err
}

// checkAdoptable refuses a directory in which a merge or a revert could remove another table's files.
func (s *core) checkAdoptable(ctx context.Context, table *hivetable.Table, root string) error {
	if reason := s.whyShared(&table.Definition, root); reason != "" {
		return catalog.Invalidf("%s cannot be isolated: %s", table.Entry.Name, reason)
	}
	if err := s.dirs.CheckLocation(root); err != nil {
		return err
	}
	for other, err := range hivetable.All(ctx, table.Reader, nil) {
		if err != nil {
			return err
		}
		if other.Entry.ID == table.Entry.ID || other.IsView() {
			continue
		}
		for location, err := range other.SharedLocations(ctx) {
			if err != nil {
				return err
			}
			if files.Contains(root, location) || files.Contains(location, root) {
				return catalog.Invalidf("%s cannot be isolated: its directory %s overlaps %s, where %s has files",
					table.Entry.Name, root, location, other.Entry.Name)
			}
		}
	}
	return nil
}

// Share makes an isolated table on main shared, in the directory that it has there.
func (f *Format) Share(ctx context.Context, caller catalog.Caller, version format.Version) ([]string, error) {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return nil, err
	}
	if !table.IsIsolated() {
		return []string{format.AlreadySo}, nil
	}
	notes := []string{
		"Existing branches keep their isolated version until main is merged into them, and tags keep theirs.",
	}
	return notes, f.service.dirs.Share(ctx, caller, table, func(root string) workdir.Write {
		return editing(table, func(ctx context.Context, e *editor) error {
			next := e.Definition
			next.Store, next.Storage = "", hivetable.Located(e.Storage, root)
			next.Parameters = maps.Collect(maps.All(e.Parameters))
			next.Parameters[filesParameter] = sharedFiles
			if err := e.removeFiles(ctx, ""); err != nil {
				return err
			}
			return e.changeMode(ctx, "Share", next, func(p *foundPartition) error {
				if folder := e.FolderOf(p.key, p.stored); folder != "" {
					p.stored.Location, p.stored.Folder = root+"/"+strings.TrimSuffix(folder, "/"), ""
				}
				return nil
			})
		})
	})
}

// changeMode gives the table a new definition, and each partition what relocate makes of it.
func (e *editor) changeMode(ctx context.Context, verb string, next hivetable.Definition, relocate partitionFunc) error {
	err := eachPartition(ctx, e.Table, PartitionQuery{}, "", func(p *foundPartition) error {
		if err := relocate(p); err != nil {
			return err
		}
		e.edits.PutPartition(p.key, *p.stored, p.Storage)
		return nil
	})
	if err != nil {
		return err
	}
	e.w.Describe(fmt.Sprintf("%s table %s", verb, e.Entry.Name), nil)
	e.Entry.Definition = next.Encode()
	return e.w.Put(ctx, *e.Entry)
}
