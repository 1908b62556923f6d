package gc

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/undelete"
	"github.com/tarn-catalog/tarn/catalog/gc/internal/reach"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const parallelListings = 8

// suspect is a file that nothing retained names.
type suspect struct {
	postgres.Garbage
	modified time.Time
	// isClaimed means that it is its table's by its place, and isNamed by an unretained version's word.
	isClaimed, isNamed bool
}

// survey lists folders for garbage, and stores it.
type survey struct {
	*run
	isErasure bool
	// Folders can overlap.
	suspected reach.Keys
	mu        sync.Mutex
	batch     []suspect
}

// survey looks at the folders of some tables, which are being erased, or for nil at all.
func (r *run) survey(ctx context.Context, tables []string) error {
	if err := r.saveFolders(ctx); err != nil {
		return err
	} else if !r.isDry {
		if err := r.db.DropUnconfirmedGarbage(ctx); err != nil {
			return err
		}
	}
	folders := append(r.openFolders(), postgres.Folder{Name: "copies of metadata", Path: r.config.Iceberg.GuardedCopies(), Claim: claimAll})
	if r.sharesWarehouse && tables == nil {
		folders = slices.DeleteFunc(folders, couldBeShared)
	}
	s := &survey{run: r, isErasure: tables != nil}
	group, inner := parallel.New(ctx, parallelListings)
	for _, folder := range folders {
		if tables == nil || slices.Contains(tables, folder.TableID) {
			group.Go(func() error { return s.list(inner, folder) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.flush(ctx)
}

// ownerOf returns the file whose fate a file shares: Hadoop keeps a checksum beside each.
func ownerOf(location string) string {
	folder, name := path.Split(location)
	if len(name) > len("..crc") && strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".crc") {
		return folder + name[1:len(name)-len(".crc")]
	}
	return location
}

func (r *run) isKept(location string) bool {
	if original := r.config.Iceberg.WithoutVariant(location); original != location && r.live.Has(original) {
		return true
	}
	if original, isSpare := undelete.OriginalOf(location); isSpare && r.live.Has(original) {
		return true // an engine may be deleting that one now
	}
	return r.live.Has(location) || r.live.Has(ownerOf(location)) || r.guarded.Covers(location) || r.inUse.Covers(location)
}

func (s *survey) list(ctx context.Context, folder postgres.Folder) error {
	isEmpty := true
	for file, err := range s.files.List(ctx, folder.Path) {
		if err != nil && s.canPassOver(ctx, folder, err) {
			s.note("Garbage of %s may stay: %v.", folder.Name, err)
			return nil
		} else if err != nil {
			return err
		}
		isEmpty = false
		s.edit(func(report *Report) { report.Listed.add(file.Size) })
		location := folder.Path + "/" + file.Name
		if s.isKept(location) {
			continue
		}
		key := reach.KeyOf(location)
		found := suspect{
			Garbage:  postgres.Garbage{Key: key[:], Path: []byte(location), Name: folder.Name, Size: file.Size, Version: file.Version},
			modified: file.Modified, isClaimed: claims(folder, file.Name), isNamed: s.named.Has(ownerOf(location)),
		}
		if err := s.add(ctx, found); err != nil {
			return err
		}
	}
	if isEmpty && folder.Key != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.emptied = append(s.emptied, folder)
	}
	return nil
}

// canPassOver reports whether the run goes on without a folder that it cannot list.
func (s *survey) canPassOver(ctx context.Context, folder postgres.Folder, err error) bool {
	if s.isErasure {
		return catalog.KindOf(err).IsRefusal()
	}
	return !s.isOutage(ctx, reach.Fault{Location: folder.Path, Err: err})
}

func (s *survey) add(ctx context.Context, found suspect) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.batch = append(s.batch, found); len(s.batch) < rowsPerStatement {
		return nil
	}
	return s.flush(ctx)
}

func (s *survey) flush(ctx context.Context) error {
	keys := make([][]byte, len(s.batch))
	for i, found := range s.batch {
		keys[i] = found.Key
	}
	rows, err := s.db.KnownGarbage(ctx, keys)
	if err != nil {
		return err
	}
	known := make(map[reach.Key]postgres.Garbage, len(rows))
	for _, row := range rows {
		known[reach.Key(row.Key)] = row
	}
	var garbage []postgres.Garbage
	for _, found := range s.batch {
		earlier, isKnown := known[reach.Key(found.Key)]
		isKnown = isKnown && earlier.Version == found.Version
		if !isKnown && !found.isClaimed && !found.isNamed || !s.suspected.Add(reach.Key(found.Key)) {
			continue
		}
		if found.Since = earlier.Since; !isKnown {
			found.Since = s.store.Now()
			s.found.add(found.Size)
		}
		if s.needsNoWait(found) {
			found.Since = time.Unix(0, 0)
		}
		if s.count(found.Garbage, s.isDue(found.Garbage)); s.isDue(found.Garbage) {
			s.due++
		}
		garbage = append(garbage, found.Garbage)
	}
	if s.batch = s.batch[:0]; s.isDry || len(garbage) == 0 {
		return nil
	}
	return s.db.PutGarbage(ctx, s.id, garbage)
}

func (s *survey) needsNoWait(found suspect) bool {
	if s.isErasure {
		return found.isNamed || found.modified.Before(s.wallClock.Add(-s.grace))
	}
	return s.grace == 0 && found.modified.Before(s.wallClock)
}

// isDue measures to the run's start, since what was retained was read after that.
func (r *run) isDue(file postgres.Garbage) bool { return !file.Since.After(r.now.Add(-r.grace)) }
