package iceberg

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/compact"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

// A client that reads a metadata file itself is given a copy with the guards of guard.go:
//
//	WAREHOUSE/guarded-metadata/HASH/VARIANT/NAME
//
// HASH is of the original's location. NAME is the original's, from which clients take its number. Copies are in the
// warehouse, since a registered table's own folder may be closed to Tarn.

const guardedFolder = "/guarded-metadata"

// The variants, besides the name of a write folder.
const (
	emptyVariant  = "empty"
	latestVariant = "latest"
)

// WritableFile returns an entry's metadata for a client of Thrift, which may commit if the reader is on a branch.
func (s *Service) WritableFile(ctx context.Context, r *catalog.Reader, entry *catalog.Entry) (*metafile.File, error) {
	file, err := s.metadata.Of(ctx, entry)
	if err != nil || file.Table == nil {
		return file, err
	}
	if r.Ref == nil || r.Ref.Kind != versioning.Branch {
		return s.guardedCopy(ctx, file, emptyVariant, func(table *metadata.Table) *metadata.Table {
			return withWritePaths(table, unwrittenFolder)
		})
	}
	version := format.Version{Reader: r, Entry: entry}
	token, err := s.writeToken(ctx, version)
	if err != nil {
		return nil, err
	}
	// A failure must not stop a query. At worst, a statement has to be run again.
	if yielded, err := s.yieldToSpark(ctx, version, file, token); err == nil {
		file = yielded
	}
	folder := writeFolderOf(token, compact.CompactionsOf(file.Table))
	return s.guardedCopy(ctx, file, folder, func(table *metadata.Table) *metadata.Table {
		return withWriteFolder(table, folder)
	})
}

// GuardedViewStorage returns the table behind a materialized view, for clients that only read it. It leaves out the
// old snapshots, which Trino would expire at each refresh if gc.enabled let it.
func (s *Service) GuardedViewStorage(ctx context.Context, storage *catalog.Entry) (*metafile.File, error) {
	file, err := s.metadata.Of(ctx, storage)
	if err != nil {
		return nil, err
	}
	return s.guardedCopy(ctx, file, latestVariant, func(table *metadata.Table) *metadata.Table {
		return withWritePaths(table.WithReferencedSnapshotsOnly(), unwrittenFolder)
	})
}

func (s *Service) guardedCopy(
	ctx context.Context, file *metafile.File, variant string, guard func(*metadata.Table) *metadata.Table,
) (*metafile.File, error) {
	location := s.variantOf(file.Location, variant)
	release, err := s.locks.Take(ctx, location)
	if err != nil {
		return nil, err
	}
	defer release()
	copied, err := s.metadata.Load(ctx, location, false)
	if !errors.Is(err, files.ErrNotFound) {
		return copied, err
	}
	// Every server makes the same bytes.
	table := guard(file.Table).Clone()
	table.Succeed(file.Table, file.Location, time.UnixMilli(file.Table.LastUpdatedMS))
	copied = &metafile.File{Location: location, Table: table, JSON: table.Marshal()}
	return copied, s.metadata.WriteShared(ctx, copied)
}

func (s *Service) variantOf(original, variant string) string {
	folder, name := path.Split(s.guardedCopyOf(original))
	return folder + variant + "/" + name
}

// guardedCopyOf returns the location, without a variant, that stands for all copies of a metadata file or manifest.
// Exports of the first stored format have their copies there.
func (s *Service) guardedCopyOf(location string) string {
	return s.GuardedCopies() + "/" + hashOf(location) + "/" + strings.TrimSuffix(path.Base(location), ".gz")
}

// withoutVariant returns, for a guarded copy, what guardedCopyOf does for its original. Any other location stays.
func (s *Service) withoutVariant(location string) string {
	if !strings.Contains(location, guardedFolder+"/") {
		return location
	}
	below, _ := files.Relative(s.GuardedCopies(), location)
	parts := strings.Split(below, "/")
	if len(parts) != 3 {
		return location
	}
	return s.GuardedCopies() + "/" + parts[0] + "/" + parts[2]
}

// originalOf returns the metadata file that a guarded copy was made of, or "" if the file is no such copy.
// A copy cannot be a table's version, since an engine deletes it with the table that it was served for.
func originalOf(file *metafile.File) string {
	if file.Table == nil || !metafile.IsStandIn(file.Table.Location) {
		return ""
	}
	original := file.Table.Properties[exportedFromProperty]
	if log := file.Table.MetadataLog; len(log) > 0 {
		original = log[len(log)-1].MetadataFile
	}
	if !strings.Contains(file.Location, guardedFolder+"/"+hashOf(original)+"/") {
		return ""
	}
	return original
}

// hashOf is part of stored paths, so its result must not change.
func hashOf(location string) string {
	hash := sha256.Sum256([]byte(location))
	return hex.EncodeToString(hash[:12])
}

// retireWriteFolders is for a version from outside, which can have files in a folder that is served, as when
// the database was restored to a time before it.
func (s *Service) retireWriteFolders(ctx context.Context, file *metafile.File) error {
	return s.config.DB.RetireWriteFolder(ctx, newEntry(nil, file, true).ID, "")
}

// GuardedCopies returns the folder of all such copies.
func (s *Service) GuardedCopies() string { return s.config.Files.Warehouse() + guardedFolder }

// PointsAt reports whether a location is that of the entry's current metadata, as any client was given it.
func (s *Service) PointsAt(entry *catalog.Entry, location string) bool {
	return location == entry.MetadataLocation || s.withoutVariant(location) == s.guardedCopyOf(entry.MetadataLocation)
}
