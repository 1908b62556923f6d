package hive

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Spark's migrate renames a table to a backup, makes an Iceberg table of the backup's files under the old name, and
// renames it back if that fails. For an isolated table it does fail, since those files are in a working directory.

const sparkBackupSuffix = "_backup_"

// sparkManifest is what Spark calls the manifests of the files that it imports. It does not delete them on a failure.
var sparkManifest = regexp.MustCompile(`^metadata/\.?stage-\d+-task-\d+-manifest-[0-9a-f-]+\.avro(\.crc)?$`)

// prepareForRename refuses the rename with which a migration of an isolated table usually starts. Where the backup had
// another name, it makes way for a rename back. Spark's own stops at the folder that it has left, but Trino's works.
func (s TableChanges) prepareForRename(ctx context.Context, t, to *resolved) error {
	if strings.EqualFold(to.name.Last(), t.name.Last()+sparkBackupSuffix) {
		return catalog.Invalidf(
			"Spark's migrate, which starts with a rename to %s, would leave an Iceberg table's files in "+
				"the working directory of an isolated Hive table, where files come and go. %s",
			to.name, iceberg.HowToConvert)
	}
	path, err := s.dirs.TablePath(ctx, t.reader, to.name)
	if err != nil {
		return err
	}
	var manifests []string
	for file, err := range s.files.List(ctx, path) {
		if err != nil || !sparkManifest.MatchString(file.Name) {
			return err // with anything else there, they may be a table's
		}
		manifests = append(manifests, path+"/"+file.Name)
	}
	if len(manifests) == 0 {
		return nil
	}
	for _, manifest := range manifests {
		if err := s.files.Remove(ctx, manifest); err != nil {
			return err
		}
	}
	return s.files.RemoveEmptyFolders(ctx, path)
}

// announcesMigration is true of the first of the two calls by which Trino converts a table. It names the
// table's directory where a metadata file belongs.
func announcesMigration(sent *metastore.Table) bool {
	location := sent.Storage.Location
	return location != "" && hivetable.SameLocation(sent.Parameters[MetadataParameter], location)
}

// convert makes an Iceberg table of a Hive table, over the files where they lie.
func (s TableChanges) convert(
	ctx context.Context, t, to *resolved, table *hivetable.Table, sent *metastore.Table,
) error {
	location, err := metadataLocation(sent)
	if err != nil {
		return err
	}
	if IcebergKind(sent) != table.Entry.Kind || !t.hasNameOf(to) {
		return catalog.Invalidf("%s can become an Iceberg %s only under the same name", t.name, table.Entry.Kind)
	}
	var root string
	if table.IsView() { // its location is whatever its creator sent
		root, err = s.ownFolderOf(ctx, t, location)
	} else {
		root, err = s.pathOf(ctx, table)
	}
	if err != nil {
		return err
	}
	change := workdir.Change{Folders: wholeTable, Removes: true, Abandons: true}
	return s.edit(ctx, t, table, change, func(ctx context.Context, e *editor) error {
		e.w.Describe(fmt.Sprintf("Convert %s %s to Iceberg", e.Entry.Kind, e.Entry.Name), nil)
		if err := e.w.Remove(ctx, e.Entry); err != nil {
			return err
		}
		err := s.iceberg.AddPointer(ctx, e.w, e.Entry.Kind, e.Entry.Name, location, root)
		if err != nil || e.IsIsolated() {
			return err
		}
		converted, err := e.w.Find(ctx, e.Entry.Name)
		if err != nil {
			return err
		}
		converted.IsForeign = true
		return e.w.Put(ctx, *converted)
	})
}
