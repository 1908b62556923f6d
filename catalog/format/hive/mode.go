package hive

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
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
	root := strings.TrimRight(hivetable.DataLocation(&table.Table), "/")
	if err := s.checkAdoptable(ctx, table, root); err != nil {
		return nil, err
	}
	isolated, outside := *table, 0
	isolate(&isolated.Definition, s.dirs.StoreOf(table.Entry.ID))
	err = s.dirs.Adopt(ctx, caller, &isolated, root, anySize, editing(table, func(ctx context.Context, e *editor) error {
		if hivetable.DataLocation(&e.Definition.Table) != hivetable.DataLocation(&table.Table) || s.hasLog(&e.Definition) != s.hasLog(&table.Definition) {
			return catalog.Errorf(catalog.Conflict, "%s was changed meanwhile", e.Entry.Name)
		}
		next := e.Definition
		isolate(&next, isolated.Store)
		e.Entry.IsForeign, outside = false, 0
		return e.changeMode(ctx, "Adopt", next, func(key string, stored *hivetable.Partition) error {
			folder, within := files.Relative(root, stored.Location)
			switch name := e.Scheme().Name(partition.Values(key)); {
			case !within:
				outside++
			case folder == "":
				return catalog.Errorf(catalog.Invalid, "the partition %s has the table's own directory, and needs a folder of its own", name)
			case folder == name:
				stored.Location = ""
			default:
				stored.Location, stored.Folder = "", folder
			}
			return nil
		})
	}))
	if outside > 0 {
		notes = append(notes, fmt.Sprintf("%d of its partitions lie outside %s, and stay shared.", outside, root))
	}
	return notes, err
}

// checkAdoptable refuses a directory in which a merge or a revert could remove another table's files.
func (s *core) checkAdoptable(ctx context.Context, table *hivetable.Table, root string) error {
	if reason := s.whyShared(&table.Definition, root); reason != "" {
		return catalog.Errorf(catalog.Invalid, "%s cannot be isolated: %s", table.Entry.Name, reason)
	}
	if err := s.dirs.CheckLocation(root); err != nil {
		return err
	}
	for other, err := range hivetable.All(ctx, table.Reader, nil) {
		if err != nil {
			return err
		} else if other.Entry.ID == table.Entry.ID || other.IsView() {
			continue
		}
		for location, err := range other.SharedLocations(ctx) {
			if err != nil {
				return err
			} else if files.Contains(root, location) || files.Contains(location, root) {
				return catalog.Errorf(catalog.Invalid, "%s cannot be isolated: its directory %s overlaps %s, where %s has files", table.Entry.Name, root, location, other.Entry.Name)
			}
		}
	}
	return nil
}

// Share makes an isolated table on main shared, in the directory that it has there.
func (f *Format) Share(ctx context.Context, caller catalog.Caller, version format.Version) (notes []string, err error) {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return nil, err
	}
	if !table.IsIsolated() {
		return []string{format.AlreadySo}, nil
	}
	notes = []string{"Existing branches keep their isolated version until main is merged into them, and tags keep theirs."}
	return notes, f.service.dirs.Share(ctx, caller, table, func(ctx context.Context, w *catalog.Writer, root string) error {
		return editing(table, func(ctx context.Context, e *editor) error {
			next := e.Definition
			next.Store, next.Storage, next.Parameters = "", hivetable.Located(e.Storage, root), maps.Collect(maps.All(e.Parameters))
			next.Parameters[filesParameter] = sharedFiles
			if err := e.removeFiles(ctx, ""); err != nil {
				return err
			}
			return e.changeMode(ctx, "Share", next, func(key string, stored *hivetable.Partition) error {
				if folder := e.FolderOf(key, stored); folder != "" {
					stored.Location, stored.Folder = root+"/"+strings.TrimSuffix(folder, "/"), ""
				}
				return nil
			})
		})(ctx, w)
	})
}

// changeMode gives the table a new definition, and each partition what relocate makes of it.
func (e *editor) changeMode(ctx context.Context, verb string, next hivetable.Definition, relocate func(key string, stored *hivetable.Partition) error) error {
	for part, err := range e.Select(ctx, partition.Selection{}) {
		if err != nil {
			return err
		}
		stored, restored, err := restore(ctx, e.Table, part, "")
		if err == nil {
			err = relocate(part.Key, stored)
		}
		if err != nil {
			return err
		}
		e.edits.PutPartition(part.Key, *stored, restored.Storage)
	}
	e.w.Describe(fmt.Sprintf("%s table %s", verb, e.Entry.Name), nil)
	e.Entry.Definition = next.Encode()
	return e.w.Put(ctx, *e.Entry)
}

// announcesMigration is true of the first of the two calls by which Trino converts a table. It names the
// table's directory where a metadata file belongs.
func announcesMigration(sent *metastore.Table) bool {
	return sent.Storage.Location != "" && hivetable.SameLocation(sent.Parameters[MetadataParameter], sent.Storage.Location)
}
