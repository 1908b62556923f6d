package gc

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// collector is the service as the catalog sees it.
type collector struct{ *Service }

func (c collector) CheckIdle(ctx context.Context) error {
	locks, err := c.db.Locks(ctx, postgres.ServerScope, sweeperKey+"/")
	if len(locks) > 0 {
		return catalog.Errorf(catalog.Overloaded,
			"`tarn gc` is deleting files, and these could be among them: try again when it has finished")
	}
	return err
}

func (c collector) CheckWhole(ctx context.Context, entry *catalog.Entry) error {
	if c.upkeepOf(entry) == nil {
		return nil
	}
	if wasOwn, err := c.db.HasFolders(ctx, sharedID(entry)); !wasOwn {
		return err
	}
	if err := c.CheckUnerased(ctx, entry); err != nil {
		return catalog.Invalidf("%w", err)
	}
	v := c.newVerifier()
	if err := v.version(ctx, walkOf(entry), ""); err != nil || len(v.Problems) == 0 {
		return err
	}
	return catalog.Invalidf("that version of %s has lost files, as to `tarn gc`: %s: %s",
		entry.Name, v.Problems[0].Location, v.Problems[0].Message)
}

func (c collector) CheckNoneErased(ctx context.Context, commit versioning.CommitID) error {
	ids, err := c.db.ErasedTables(ctx)
	if len(ids) == 0 {
		return err
	}
	if err := c.store.CheckUnexpired(ctx, commit); err != nil {
		return err
	}
	reader, err := c.config.Catalog.ReadCommit(ctx, commit)
	for i := 0; i < len(ids) && err == nil; i++ {
		var entry *catalog.Entry
		entry, err = reader.ByID(ctx, ids[i])
		if entry != nil {
			err = c.CheckUnerased(ctx, entry)
		}
	}
	return err
}

func (c collector) NoteFolder(ctx context.Context, id string, name catalog.Name, folder string, isShared bool) error {
	claim := format.TableFolder
	if isShared {
		claim = format.NamedFolder
	}
	return c.db.PutFolders(ctx, []postgres.Folder{c.newFolder(id, name.String(), folder, claim)})
}

func (c collector) NoteAdoption(ctx context.Context, id string) error {
	id = catalog.SharedID(id)
	return c.db.PutOwnership(ctx, postgres.Ownership{TableID: id, At: c.store.Now(), IsOwned: true})
}

// erasedTables are those with erased versions, as of an epoch of the store. An erasure ends with a new one.
type erasedTables struct {
	epoch int64
	ids   []string
}

// CheckUnerased asks the database only about a table that has had an erasure.
func (s *Service) CheckUnerased(ctx context.Context, entry *catalog.Entry) error {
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
	if _, hasAny := slices.BinarySearch(tables.ids, sharedID(entry)); !hasAny {
		return nil
	}
	key := fileset.KeyOf(entry.MetadataLocation)
	at, err := s.db.ErasedAt(ctx, key[:])
	if errors.Is(err, postgres.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return catalog.Errorf(catalog.NoSuchFile,
		"this version of %s %w on %s by `tarn erase`, and its files are gone for good",
		entry.Name, catalog.ErrErased, at.UTC().Format(time.DateOnly))
}

// isErased is false for a table that cannot be erased, without a look.
func (s *Service) isErased(ctx context.Context, entry *catalog.Entry) (bool, error) {
	if s.upkeepOf(entry) == nil {
		return false, nil
	}
	err := s.CheckUnerased(ctx, entry)
	if errors.Is(err, catalog.ErrErased) {
		return true, nil
	}
	return false, err
}
