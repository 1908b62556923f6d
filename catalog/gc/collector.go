package gc

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/reach"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// collector is the service as the catalog sees it.
type collector struct{ *Service }

func (c collector) CheckIdle(ctx context.Context) error {
	locks, err := c.db.Locks(ctx, postgres.ServerScope, sweeperKey+"/")
	if len(locks) > 0 {
		return catalog.Errorf(catalog.Overloaded, "`tarn gc` is deleting files, and these could be among them: try again when it has finished")
	}
	return err
}

func (c collector) CheckWhole(ctx context.Context, entry *catalog.Entry) error {
	if entry.Format != catalog.Iceberg {
		return nil
	} else if wasOwn, err := c.db.HasFolders(ctx, family(entry)); !wasOwn {
		return err
	} else if err := c.checkUnerased(ctx, entry); err != nil {
		return catalog.Errorf(catalog.Invalid, "%w", err)
	}
	v := c.newVerifier()
	if err := v.version(ctx, reach.Version{Entry: entry}, ""); err != nil || len(v.Problems) == 0 {
		return err
	}
	return catalog.Errorf(catalog.Invalid, "that version of %s has lost files, as to `tarn gc`: %s: %s", entry.Name, v.Problems[0].Location, v.Problems[0].Message)
}

func (c collector) CheckUnerased(ctx context.Context, entry *catalog.Entry) error {
	return c.checkUnerased(ctx, entry)
}

func (c collector) NoteFolder(ctx context.Context, id string, name catalog.Name, folder string) error {
	return c.db.PutFolders(ctx, []postgres.Folder{c.newFolder(id, name.String(), folder, claimTable)})
}

// erasedTables are those with erased versions, as of an epoch of the store. An erasure ends with a new one.
type erasedTables struct {
	epoch int64
	ids   []string
}

// checkUnerased asks the database only about a table that has had an erasure.
func (s *Service) checkUnerased(ctx context.Context, entry *catalog.Entry) error {
	tables := s.erased.Load()
	if epoch := s.store.Epoch(); tables == nil || tables.epoch < epoch {
		ids, err := s.db.ErasedTables(ctx)
		if err != nil {
			return err
		}
		slices.Sort(ids)
		tables = &erasedTables{epoch, ids}
		s.erased.Store(tables)
	}
	if _, hasAny := slices.BinarySearch(tables.ids, family(entry)); !hasAny {
		return nil
	}
	key := reach.KeyOf(entry.MetadataLocation)
	at, err := s.db.ErasedAt(ctx, key[:])
	if errors.Is(err, postgres.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return catalog.Errorf(catalog.NoSuchFile, "this version of %s %w on %s by `tarn erase`, and its files are gone for good",
		entry.Name, catalog.ErrErased, at.UTC().Format(time.DateOnly))
}
