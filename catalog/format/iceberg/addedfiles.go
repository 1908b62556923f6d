package iceberg

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// The files in the working directory of an isolated Hive table come and go with its inserts, merges and renames. So no
// Iceberg table may name them, as add_files, snapshot and migrate would have it.
//
// Finding that out takes reading manifests, which an ordinary commit is spared. Files that Iceberg did not write lack
// its field ids, so every tool that adds them gives the table a name mapping first.

// writerMarks are the keys by which a snapshot's summary shows that an engine wrote its files.
var writerMarks = []string{"spark.app.id", "flink.job-id", "kafka.connect.commit-id"}

// WorkingDirectories are those of isolated Hive tables, on all revisions.
type WorkingDirectories interface {
	AnyInUse(ctx context.Context) (bool, error)
	// IsTableFolder reports whether a location is one that Tarn gives to a table's name.
	IsTableFolder(location string) bool
	// FirstInUse returns the first of some folders that is in one, or "".
	FirstInUse(ctx context.Context, folders []string) (string, error)
}

// checkNoWorkingDirectory refuses a version of a table that gains a folder or a data file in a working directory. base
// is empty for a new table, which may take a folder over.
func (s *Service) checkNoWorkingDirectory(ctx context.Context, base, next *metafile.File, takenOver ...string) error {
	if next.Table == nil {
		return nil
	}
	before := base.Folders()
	folders := slices.DeleteFunc(next.Folders(), func(folder string) bool { return slices.Contains(before, folder) })
	added, err := s.foldersOfAddedFiles(ctx, base.Table, next.Table)
	if err != nil {
		return err
	}
	folders = append(folders, added...)
	folders = slices.DeleteFunc(folders, func(folder string) bool { return isInAny(takenOver, folder) })
	if len(folders) == 0 {
		return nil
	}
	folder, err := s.config.Directories.FirstInUse(ctx, folders)
	if folder == "" {
		return err
	}
	return catalog.Invalidf(
		"%s is in the working directory of an isolated Hive table, whose files come and go, "+
			"so no Iceberg table may have files there. %s", folder, HowToConvert)
}

// HowToConvert ends the refusals of what would point an Iceberg table at an isolated table's files.
const HowToConvert = "Copy the rows with INSERT or CREATE TABLE AS SELECT, " +
	"or convert the table in place with Trino's migrate"

func (s *Service) foldersOfAddedFiles(ctx context.Context, base, next *metadata.Table) ([]string, error) {
	snapshots := snapshotsThatMayImport(base, next)
	if len(snapshots) == 0 {
		return nil, nil
	}
	if inUse, err := s.config.Directories.AnyInUse(ctx); !inUse {
		return nil, err
	}
	folders := map[string]bool{}
	for _, snapshot := range snapshots {
		err := s.addFolders(ctx, folders, snapshot, base == nil)
		// A commit is not refused for a manifest that Tarn cannot read.
		if err != nil && !errors.Is(err, manifest.ErrUnreadable) {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(folders)), nil
}

// snapshotsThatMayImport returns the new snapshots that may name files which no Iceberg writer wrote.
func snapshotsThatMayImport(base, next *metadata.Table) []*metadata.Snapshot {
	if next.Properties[datatype.NameMappingProperty] == "" {
		return nil
	}
	if base == nil {
		return []*metadata.Snapshot{next.CurrentSnapshot()}
	}
	return slices.DeleteFunc(snapshotsOnlyIn(next, base), func(snapshot *metadata.Snapshot) bool {
		return slices.ContainsFunc(writerMarks, func(key string) bool { return snapshot.Summary[key] != "" })
	})
}

// addFolders adds the folders of the files that a snapshot has added, or of all its live files.
func (s *Service) addFolders(ctx context.Context, to map[string]bool, snapshot *metadata.Snapshot, all bool) error {
	list, err := manifest.NewWorkspace(s.config.Files).List(ctx, snapshot)
	if err != nil {
		return err
	}
	list = slices.DeleteFunc(list, func(m *manifest.Manifest) bool { return !all && m.SnapshotID != snapshot.ID })
	return manifest.EachEntry(ctx, s.config.Files, list, func(file *manifest.Entry) {
		if all || file.SnapshotID == snapshot.ID {
			to[file.Path[:max(0, strings.LastIndexByte(file.Path, '/'))]] = true
		}
	})
}
