package gc

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// candidate is a file that nothing retained names.
type candidate struct {
	postgres.Garbage
	modified time.Time
	// isClaimed means that it is its table's by its place, and isNamed by an unretained version's word.
	isClaimed, isNamed bool
	// isOrphan means that it is not Tarn's own, and that no version names it.
	isOrphan bool
	// suspectOf is the upkeep that can read it, if it is a suspect.
	suspectOf format.Upkeep
}

// scan lists folders for garbage, and stores it.
type scan struct {
	*run
	isErasure bool
	// Folders can overlap.
	seen  fileset.Keys
	mu    sync.Mutex
	batch []candidate
}

// scan looks at the folders of some tables, which are being erased, or for nil at all.
func (r *run) scan(ctx context.Context, tables []string) error {
	if err := r.saveFolders(ctx); err != nil {
		return err
	}
	if !r.isDry {
		if err := r.db.DropUnconfirmedGarbage(ctx); err != nil {
			return err
		}
	}
	folders := r.openFolders()
	for _, upkeep := range r.upkeeps {
		path, claim := upkeep.CopiesFolder(), string(format.StoreFolder)
		folders = append(folders, postgres.Folder{Name: "copies of metadata", Path: path, Claim: claim})
	}
	if r.sharesWarehouse && tables == nil {
		folders = slices.DeleteFunc(folders, r.couldBeShared)
	}
	s := &scan{run: r, isErasure: tables != nil}
	group, inner := parallel.New(ctx, r.pace.listings)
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
	return r.isRetained(location) || r.pending.Has(ownerOf(location))
}

func (r *run) isRetained(location string) bool {
	return r.live.Has(location) || r.live.Has(ownerOf(location)) ||
		r.guarded.Covers(location) || r.inUse.Covers(location) ||
		slices.ContainsFunc(r.upkeeps, func(u format.Upkeep) bool { return u.IsCopyOf(location, r.live.Has) })
}

func (s *scan) list(ctx context.Context, folder postgres.Folder) error {
	isEmpty := true
	for file, err := range s.files.List(ctx, folder.Path) {
		if err != nil && s.canPassOver(ctx, folder, err) {
			s.note("Garbage of %s may stay: %v.", folder.Name, err)
			return nil
		}
		if err != nil {
			return err
		}
		isEmpty = false
		s.edit(func(report *Report) { addFile(&report.Listed, file.Size) })
		location := folder.Path + "/" + file.Name
		if err := s.notePending(ctx, folder, location); err != nil {
			return err
		}
		if s.isKept(location) {
			s.noteKept(&folder, location, file.Size)
			continue
		}
		key := fileset.KeyOf(location)
		found := candidate{modified: file.Modified, isClaimed: s.claims(folder, file.Name)}
		found.isNamed = s.named.Has(ownerOf(location))
		found.isOrphan = !found.isNamed && format.Role(folder.Claim) != format.StoreFolder
		if found.isOrphan {
			found.suspectOf = s.upkeepOfSuspect(folder, file.Name, file.Modified)
		}
		found.Garbage = postgres.Garbage{
			Key: key[:], Path: []byte(location), Name: folder.Name, Size: file.Size, Version: file.Version,
		}
		if err := s.add(ctx, found); err != nil {
			return err
		}
	}
	s.noteListed(folder)
	if isEmpty && folder.Key != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.emptied = append(s.emptied, folder)
	}
	return nil
}

// notePending keeps the files of a stream's checkpoint, since its job may resume at any time. The sweep spares those
// that the scan has passed already. A grace period that is unsafe anyway gives them up.
func (r *run) notePending(ctx context.Context, folder postgres.Folder, location string) error {
	if r.grace < leastSafeGrace || !r.retained[folder.TableID] {
		return nil
	}
	for _, upkeep := range r.upkeeps {
		paths, err := upkeep.PendingFiles(ctx, location)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(paths, r.named.Has) { // its job has committed it, and died before it could delete it
			r.named.Add(location)
			continue
		}
		for _, path := range paths {
			r.pending.Add(path)
		}
	}
	return nil
}

// canPassOver reports whether the run goes on without a folder that it cannot list.
func (s *scan) canPassOver(ctx context.Context, folder postgres.Folder, err error) bool {
	if s.isErasure {
		return catalog.KindOf(err).IsRefusal()
	}
	return !format.Fault{Location: folder.Path, Err: err}.IsOutage(ctx, s.files)
}

func (s *scan) add(ctx context.Context, found candidate) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batch = append(s.batch, found)
	if len(s.batch) < rowsPerStatement {
		return nil
	}
	return s.flush(ctx)
}

func (s *scan) flush(ctx context.Context) error {
	keys := make([][]byte, len(s.batch))
	for i, found := range s.batch {
		keys[i] = found.Key
	}
	rows, err := s.db.KnownGarbage(ctx, keys)
	if err != nil {
		return err
	}
	known := make(map[fileset.Key]postgres.Garbage, len(rows))
	for _, row := range rows {
		known[fileset.Key(row.Key)] = row
	}
	var garbage []postgres.Garbage
	for _, found := range s.batch {
		earlier, isKnown := known[fileset.Key(found.Key)]
		isKnown = isKnown && earlier.Version == found.Version
		if !isKnown && found.suspectOf != nil {
			s.addSuspect(found)
		}
		isSpared := !found.isClaimed && !found.isNamed || found.isOrphan && s.sparesOrphans
		if !isKnown && isSpared || !s.seen.Add(fileset.Key(found.Key)) {
			continue
		}
		found.Since = earlier.Since
		if !isKnown {
			found.Since = s.store.Now()
			addFile(&s.found, found.Size)
		}
		if !isKnown && found.isOrphan {
			addFile(&s.orphans, found.Size)
		}
		if s.needsNoWait(found) {
			found.Since = time.Unix(0, 0)
		}
		s.count(found.Garbage, s.isDue(found.Garbage))
		if s.isDue(found.Garbage) {
			s.due++
		}
		garbage = append(garbage, found.Garbage)
	}
	s.batch = s.batch[:0]
	if s.isDry || len(garbage) == 0 {
		return nil
	}
	return s.db.PutGarbage(ctx, s.id, garbage)
}

func (s *scan) needsNoWait(found candidate) bool {
	if s.isErasure {
		return found.isNamed || found.modified.Before(s.wallClock.Add(-s.grace))
	}
	return s.grace == 0 && found.modified.Before(s.wallClock)
}

// isDue measures to the run's start, since what was retained was read after that.
func (r *run) isDue(file postgres.Garbage) bool { return !file.Since.After(r.now.Add(-r.grace)) }
