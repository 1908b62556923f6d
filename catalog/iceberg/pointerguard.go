package iceberg

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

// GuardedFile returns the metadata file for a client that reads it itself. That is the entry's own if it
// has the guards that the table needs at this moment, and else a copy with them.
func (s *Service) GuardedFile(ctx context.Context, reader *catalog.Reader, entry *catalog.Entry) (*metafile.File, error) {
	file, err := s.metadata.Of(ctx, entry)
	if err != nil || file.Table == nil {
		return file, err
	}
	allowGC, err := s.allowsGC(ctx, reader.Ref, entry.ID, file.Table)
	if err != nil {
		return nil, err
	}
	if allowGC && !isTrue(file.Table.Properties[deleteOldMetadataKey]) {
		return file, nil
	}
	table := guarded(file.Table, false)
	if table == file.Table {
		return file, nil
	}
	location := s.GuardedCopyOf(file.Location)
	release, err := s.turns.Take(ctx, location)
	if err != nil {
		return nil, err
	}
	defer release()
	switch copied, err := s.metadata.Load(ctx, location, false); {
	case errors.Is(err, metadata.ErrInvalid): // a crash cut it short
		if err := s.files.Remove(ctx, location); err != nil {
			return nil, err
		}
	case !errors.Is(err, files.ErrNotFound):
		return copied, err
	}
	// Every server makes the same bytes.
	table.Succeed(file.Table, file.Location, time.UnixMilli(file.Table.LastUpdatedMS))
	copied := &metafile.File{Location: location, Table: table, JSON: table.Marshal()}
	if err := s.metadata.Write(ctx, copied); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return copied, nil
}

// GuardedCopyOf keeps the file's name, from which clients take its number. It is in the warehouse,
// since a registered table's own folder may be closed to Tarn.
func (s *Service) GuardedCopyOf(location string) string {
	hash := sha256.Sum256([]byte(location))
	return fmt.Sprintf("%s/%x/%s", s.GuardedCopies(), hash[:12], strings.TrimSuffix(path.Base(location), ".gz"))
}

// GuardedCopies returns the folder of all such copies.
func (s *Service) GuardedCopies() string { return s.files.Warehouse() + "/guarded-metadata" }

// CheckEngineDrop refuses a drop after which the engine would delete files that another ref needs.
func (s *Service) CheckEngineDrop(ctx context.Context, reader *catalog.Reader, entry *catalog.Entry) error {
	holder, err := s.otherHolder(ctx, reader.Ref, entry.ID)
	reason := holder + " also holds it"
	if holder == "" && err == nil {
		holder, err = s.neighbourHolder(ctx, reader, entry)
		reason = holder + " holds another table in the same folder"
	}
	if holder == "" {
		return err
	}
	return catalog.Errorf(catalog.Invalid,
		"Cannot drop the Iceberg %s %s over Thrift: %s, and an engine deletes the files of what it drops. "+
			"Drop it with `tarn table drop %[2]s --at %[4]s` or through the Iceberg REST catalog, which keep the files",
		entry.Kind, entry.Name, reason, reader.Ref.Name)
}

// neighbourHolder is otherHolder for the earlier tables in an entry's folder. Java's catalog names the
// folder after the table alone, and Trino deletes it whole.
func (s *Service) neighbourHolder(ctx context.Context, reader *catalog.Reader, entry *catalog.Entry) (string, error) {
	file, err := s.metadata.Of(ctx, entry)
	if catalog.KindOf(err) == catalog.NoSuchFile || err == nil && file.Table == nil {
		return "", nil
	} else if err != nil {
		return "", err
	}
	families, err := s.familiesIn(ctx, file.Table.Location)
	for _, id := range families {
		if id != Family(entry.ID) {
			if holder, err := s.otherHolder(ctx, reader.Ref, id); holder != "" || err != nil {
				return holder, err
			}
		}
	}
	return "", err
}

// familiesIn returns the ids of the tables that were created with a location.
func (s *Service) familiesIn(ctx context.Context, location string) (ids []string, err error) {
	folder := metafile.Folder(location, nil)
	for found, err := range s.files.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		if !strings.HasPrefix(found.Name, "00000-") || !strings.Contains(found.Name, ".metadata.json") {
			continue
		}
		first, err := s.metadata.Load(ctx, folder+"/"+found.Name, false)
		if err != nil && catalog.KindOf(err).IsRefusal() {
			continue // a view's, or a failed write
		} else if err != nil {
			return nil, err
		}
		ids = append(ids, newEntry(nil, first, false).ID)
	}
	return ids, nil
}
