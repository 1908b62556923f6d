package iceberg

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
)

// PrepareEngineDrop comes before a drop over Thrift, and sees to it that whatever the engine then deletes is put back.
func (s *Service) PrepareEngineDrop(ctx context.Context, branch string, entry *catalog.Entry) error {
	err := s.protectFromDrop(ctx, entry)
	if err != nil && catalog.KindOf(err) != catalog.Unavailable {
		return catalog.Invalidf(
			"Cannot drop the Iceberg %s %s over Thrift: an engine deletes the files of what it drops, "+
				"and Tarn could not put these back (%v). "+
				"Drop it with `tarn table drop %[2]s --at %[4]s` or through the Iceberg REST catalog",
			entry.Kind, entry.Name, err, branch) //nolint:errorlint // the cause's kind is not the refusal's
	}
	if err != nil || entry.Kind == catalog.View {
		return err
	}
	// The engine deletes its guarded copy too, so an undo of the drop must serve another.
	return s.config.DB.RetireWriteFolder(ctx, catalog.SharedID(entry.ID), branch)
}

func (s *Service) protectFromDrop(ctx context.Context, entry *catalog.Entry) error {
	file, err := s.metadata.Of(ctx, entry)
	if catalog.KindOf(err) == catalog.NoSuchFile { // nor can the engine learn what to delete
		return nil
	}
	if err != nil {
		return err
	}
	var others []string
	if file.Table != nil {
		others, err = s.deletedWith(ctx, file.Table)
		if err != nil {
			return err
		}
	}
	return s.config.Drops.Protect(ctx, catalog.SharedID(entry.ID), file.Location, others)
}

// deletedWith returns the files that Iceberg's Java library deletes with a table whose gc.enabled is false.
func (s *Service) deletedWith(ctx context.Context, table *metadata.Table) ([]string, error) {
	deleted := namedFiles(table)
	delete(deleted, "")
	for _, earlier := range table.MetadataLog {
		if s.config.Files.Check(earlier.MetadataFile) == nil { // a table that was moved here names its old place
			deleted[earlier.MetadataFile] = true
		}
	}
	var lock sync.Mutex
	err := parallel.Each(ctx, parallelFiles, table.Snapshots, func(ctx context.Context, snap *metadata.Snapshot) error {
		if snap.ManifestList == "" {
			return nil
		}
		list, err := manifest.ReadList(ctx, s.config.Files, snap.ManifestList)
		if errors.Is(err, files.ErrNotFound) {
			return nil
		}
		lock.Lock()
		defer lock.Unlock()
		for _, m := range list {
			deleted[m.Path] = true
		}
		return err
	})
	return slices.Collect(maps.Keys(deleted)), err
}

// ReleaseDropped ends the putting back of a table's files, for one who means to delete them.
func (s *Service) ReleaseDropped(ctx context.Context, id string) error {
	return s.config.Drops.Release(ctx, catalog.SharedID(id))
}
