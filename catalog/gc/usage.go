package gc

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// The listing tells the size of every live file. A walk of the refs' current snapshots then tells who needs each, and
// which are missing. What it does not come to, only history holds.

// holder is a ref, by its place in run.marked, or one of these.
type holder int32

const (
	onlyHistory holder = -1
	// severalRefs is also main's place. Since main cannot be deleted, what only it holds is of no interest.
	severalRefs holder = 0
)

// with returns who holds a file once a ref is known to.
func (h holder) with(ref holder) holder {
	if h == onlyHistory || h == ref {
		return ref
	}
	return severalRefs
}

type liveFile struct {
	// folder is the innermost that it was listed in.
	folder *postgres.Folder
	size   int64
	holder holder
}

type tableAtRef struct {
	table string
	ref   holder
}

// lostFiles are those that a table lacks at a ref.
type lostFiles struct {
	count   int
	example string
}

// usage is what a run learns of who holds which bytes. Tables go by their shared id.
type usage struct {
	mu    sync.Mutex
	files map[fileset.Key]liveFile
	// listed has the folders that were listed to their end, and reported the lost files that have a note already.
	listed, reported fileset.Locations
	// readers has who has read each file that names others. A third ref could change nothing by reading it too.
	readers map[fileset.Key]holder
	names   map[tableAtRef]catalog.Name
	lost    map[tableAtRef]lostFiles
	tables  map[string]*tableUsage
}

func newUsage() *usage {
	return &usage{
		files: map[fileset.Key]liveFile{}, readers: map[fileset.Key]holder{}, names: map[tableAtRef]catalog.Name{},
		lost: map[tableAtRef]lostFiles{}, tables: map[string]*tableUsage{},
	}
}

// isMeasured is false in an erasure, and in a second listing.
func (r *run) isMeasured() bool { return r.usage != nil && !r.sparesOrphans }

func (r *run) noteKept(folder *postgres.Folder, location string, size int64) {
	if !r.isMeasured() || format.Role(folder.Claim) == format.StoreFolder || !r.live.Has(location) {
		return
	}
	key, _ := r.live.KeyOf(location)
	u := r.usage
	u.mu.Lock()
	defer u.mu.Unlock()
	if known, ok := u.files[key]; !ok || len(folder.Path) > len(known.folder.Path) {
		u.files[key] = liveFile{folder: folder, size: size, holder: onlyHistory}
	}
}

func (r *run) noteListed(folder postgres.Folder) {
	if !r.isMeasured() || format.Role(folder.Claim) == format.StoreFolder {
		return
	}
	u := r.usage
	u.listed.AddFolder(folder.Path)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.tables[folder.TableID] = &tableUsage{}
}

// measureTables takes of each other ref only the tables that differ from main's.
func (r *run) measureTables(ctx context.Context) error {
	main, err := r.config.Catalog.ReadCommit(ctx, r.marked[0].Head)
	if err != nil {
		return err
	}
	if err := r.measureChanges(ctx, &catalog.Reader{}, main, severalRefs); err != nil {
		return err
	}
	for i := 1; i < len(r.marked); i++ {
		head, err := r.config.Catalog.ReadCommit(ctx, r.marked[i].Head)
		if err != nil {
			return err
		}
		if err := r.measureChanges(ctx, main, head, holder(i)); err != nil {
			return err
		}
	}
	r.addUpUsage()
	r.reportLostFiles()
	if r.isDry {
		return nil
	}
	return r.storeUsage(ctx)
}

func (r *run) measureChanges(ctx context.Context, base, head *catalog.Reader, ref holder) error {
	changes, err := catalog.Diff(ctx, base, head)
	if err != nil {
		return err
	}
	return parallel.Each(ctx, r.pace.versions, changes, func(ctx context.Context, change catalog.Change) error {
		entry := change.To
		if entry == nil || entry.Kind == catalog.Namespace || r.upkeepOf(entry) == nil || r.isAnothers(entry) {
			return nil
		}
		if isErased, err := r.isErased(ctx, entry); isErased || err != nil {
			return err
		}
		return r.measureVersion(ctx, format.Version{Reader: head, Entry: entry}, ref)
	})
}

func (r *run) measureVersion(ctx context.Context, version format.Version, ref holder) error {
	u, at := r.usage, tableAtRef{sharedID(version.Entry), ref}
	var unlisted []string
	walk := format.Walk{Version: version, SkipsHistory: true, IsSerial: r.pace.isSerial, Manifests: &r.walker.manifests}
	walk.IsUnread = func(text string) bool { return u.addReader(fileset.KeyOf(text), ref) }
	walk.Visit = func(location string, role format.Role) {
		if role != format.Root && role != format.Index && role != format.Content {
			return
		}
		key, _ := r.live.KeyOf(location)
		isListed := u.addHolder(key, ref)
		if !isListed && role == format.Content && u.listed.Covers(location) && !u.reported.Has(location) {
			u.mu.Lock()
			defer u.mu.Unlock()
			unlisted = append(unlisted, location)
		}
	}
	faults, err := r.config.Formats.Of(version.Entry).WalkFiles(ctx, walk)
	for _, fault := range faults { // marking has reported the others
		if fault.IsOutage(ctx, r.files) {
			return fault.Err
		}
	}
	if err != nil {
		return err
	}
	lost, err := r.findLost(ctx, unlisted)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.names[at] = version.Entry.Name
	if lost.count > 0 {
		u.lost[at] = lost
	}
	return err
}

// addReader reports whether the ref has to read the file.
func (u *usage) addReader(key fileset.Key, ref holder) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	before, ok := u.readers[key]
	if !ok {
		before = onlyHistory
	}
	u.readers[key] = before.with(ref)
	return u.readers[key] != before
}

// addHolder reports whether the listing had the file.
func (u *usage) addHolder(key fileset.Key, ref holder) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	file, ok := u.files[key]
	if ok {
		file.holder = file.holder.with(ref)
		u.files[key] = file
	}
	return ok
}

// findLost asks the store, since a listing leaves out links. Once one file is missing, the rest are taken to be.
func (r *run) findLost(ctx context.Context, unlisted []string) (lostFiles, error) {
	slices.Sort(unlisted)
	unlisted = slices.Compact(unlisted) // a file can hold several deletion vectors
	for i, location := range unlisted {
		exists, err := r.files.Exists(ctx, location)
		if err != nil && (format.Fault{Location: location, Err: err}).IsOutage(ctx, r.files) {
			return lostFiles{}, err
		}
		if err == nil && !exists {
			return lostFiles{count: len(unlisted) - i, example: location}, nil
		}
	}
	return lostFiles{}, nil
}

func (r *run) reportLostFiles() {
	places := slices.SortedFunc(maps.Keys(r.usage.lost), func(a, b tableAtRef) int {
		return cmp.Or(cmp.Compare(a.ref, b.ref), cmp.Compare(a.table, b.table))
	})
	for _, at := range places {
		lost := r.usage.lost[at]
		r.noteDamage("%s at %s has lost %s, such as %s. Put back what `tarn verify` names, or restore the table.",
			r.usage.names[at], r.marked[at.ref].Name, words.Count(lost.count, "file"), lost.example)
	}
}

func (r *run) addUpUsage() {
	u := r.usage
	totals := map[tableAtRef]client.Amount{}
	for _, file := range u.files {
		at := tableAtRef{file.folder.TableID, file.holder}
		total := totals[at]
		addFile(&total, file.size)
		totals[at] = total
	}
	u.files, u.readers = nil, nil
	for at, total := range totals {
		table, name := u.tables[at.table], u.names[at]
		switch {
		case table == nil:
		case at.ref == onlyHistory:
			table.History = total
		case at.ref != severalRefs && name != nil:
			ref := r.marked[at.ref]
			table.OnlyOn = append(table.OnlyOn, refUsage{ref.Name, string(ref.Kind), name, total})
		}
	}
}

func (u *usage) historyBytes() (bytes int64) {
	for _, table := range u.tables {
		bytes += table.History.Bytes
	}
	return bytes
}
