package hive

import (
	"context"
	"regexp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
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
		return catalog.Errorf(catalog.Invalid,
			"Spark's migrate, which starts with a rename to %s, would leave an Iceberg table's files in the "+
				"working directory of an isolated Hive table, where files come and go. %s",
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
