package gc

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/gc/internal/reach"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

// markRetained fills live and guarded, and finds the commits that expire.
func (r *run) markRetained(ctx context.Context) error {
	found, err := r.findRoots(ctx, math.MaxInt64)
	if err != nil {
		return err
	}
	if err := r.spareErased(ctx, found.refs[0].Head); err != nil {
		return err
	}
	// What a dry run foresees for a head holds only for the versions that nothing else retains.
	var foreseen []versioning.CommitID
	for i, ref := range slices.Backward(found.refs) {
		if len(r.trimmed) > 0 && ref.Kind == versioning.Branch && r.policy.of(ref.Name) == 0 {
			foreseen, found.pinned = append(foreseen, ref.Head), slices.Delete(found.pinned, i, i+1)
		}
	}
	trimmed := r.trimmed
	r.trimmed = nil
	others := slices.DeleteFunc(append(found.others, r.proposals...), func(id versioning.CommitID) bool { return !r.unexpired[id] })
	if err := r.mark(ctx, found.pinned, others); err != nil {
		return err
	}
	r.trimmed = trimmed
	if err := r.mark(ctx, foreseen, nil); err != nil {
		return err
	}
	for id := range r.unexpired {
		if !r.history.Has(id) {
			r.expiring = append(r.expiring, id)
		}
	}
	r.edit(func(report *Report) { report.ExpiredCommits = len(r.expiring) })
	return r.sortDirectories(ctx, found.refs)
}

// mark goes first through the commits that readers depend on now, as it reads no file twice.
func (r *run) mark(ctx context.Context, present, past []versioning.CommitID) error {
	for i, ids := range [][]versioning.CommitID{present, past} {
		if err := r.history.Visit(ctx, ids, func(ctx context.Context, v reach.Version) error { return r.markVersion(ctx, v, i == 0) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) markVersion(ctx context.Context, v reach.Version, isPresent bool) error {
	entry := v.Entry
	r.retain(entry)
	if entry.Format == catalog.Hive {
		store, err := reach.Hive(ctx, v, func(location string) { r.live.Add(location) }, r.guarded.AddFolder)
		r.learnStore(entry, store)
		return err
	}
	if err := r.checkUnerased(ctx, entry); errors.Is(err, catalog.ErrErased) {
		return nil
	} else if err != nil {
		return err
	}
	if isOwned, wasHandedOver := r.isOwned[family(entry)]; isPresent && wasHandedOver && !isOwned && !entry.IsForeign {
		r.note("All files of %s stay, because it was given to another catalog. `tarn table adopt` takes it back.", entry.Name)
	}
	r.live.AddWithTarget(entry.MetadataLocation)
	r.live.Add(r.config.Iceberg.GuardedCopyOf(entry.MetadataLocation))
	file, err := r.walker.Metadata(ctx, entry)
	if err != nil {
		return r.spare(ctx, entry, nil, reach.Fault{Location: entry.MetadataLocation, Err: err}, isPresent)
	} else if file == nil {
		return nil
	}
	if r.learnFolders(entry, file); entry.IsForeign && !r.isAdopted(entry.ID) {
		r.guard(entry, file)
	}
	if trimmed := r.trimmed[file.Location]; trimmed != nil {
		file.Table = trimmed
	} else if file.Table == nil {
		return nil
	}
	var malformed atomic.Pointer[string]
	watch := r.watchFolders(entry, file)
	faults := r.walker.Table(ctx, file.Table, func(location string, role reach.Role) {
		watch(location)
		if role == reach.Index {
			r.live.Add(r.config.Iceberg.GuardedCopyOf(location))
		}
		if !r.live.AddWithTarget(location) {
			malformed.Store(&location)
		}
	})
	if location := malformed.Load(); location != nil {
		faults = append(faults, reach.Fault{Location: *location, Err: files.ErrBadLocation})
	}
	for _, fault := range faults {
		if err := r.spare(ctx, entry, file, fault, isPresent); err != nil {
			return err
		}
	}
	return nil
}

// walkExpiring learns, before their metadata goes, where the expiring versions have their files.
func (r *run) walkExpiring(ctx context.Context) error {
	// The history must go on telling what is retained from what is not.
	return r.history.Fork().Visit(ctx, r.expiring, func(ctx context.Context, v reach.Version) error {
		if v.Entry.Format == catalog.Hive {
			store, err := reach.Hive(ctx, v, func(string) {}, func(string) {})
			r.learnStore(v.Entry, store)
			return err
		} else if v.Entry.IsForeign && !r.isAdopted(v.Entry.ID) {
			return nil
		}
		return r.walkUnretained(ctx, v.Entry, func(location string) { r.named.Add(location) })
	})
}

// walkUnretained passes over what cannot be read, unless that is the store's fault.
func (r *run) walkUnretained(ctx context.Context, entry *catalog.Entry, visit func(location string)) error {
	visit(entry.MetadataLocation)
	file, err := r.unretained.Metadata(ctx, entry)
	faults := []reach.Fault{{Location: entry.MetadataLocation, Err: err}}
	if file != nil {
		if r.learnFolders(entry, file); file.Table != nil {
			faults = r.unretained.Table(ctx, file.Table, func(location string, _ reach.Role) { visit(location) })
		}
	}
	for _, fault := range faults {
		if fault.Err != nil && r.isOutage(ctx, fault) {
			return fault.Err
		}
	}
	return nil
}

// catchUp marks what has been committed or revived since the start, and lets none of it expire.
func (r *run) catchUp(ctx context.Context) error {
	if err := r.store.WaitForFileReuse(ctx); err != nil {
		return err
	}
	found, err := r.findRoots(ctx, leastSafeGrace)
	if err != nil {
		return err
	}
	added, err := r.newCommits(ctx)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(found.others, func(id versioning.CommitID) bool { return !r.unexpired[id] || r.history.Has(id) })
	if err := r.store.Reprieve(ctx, slices.Concat(found.pinned, others)); err != nil {
		return err
	} else if err := r.mark(ctx, found.pinned, append(others, added...)); err != nil {
		return err
	}
	r.expiring = slices.DeleteFunc(r.expiring, r.history.Has)
	r.edit(func(report *Report) { report.ExpiredCommits = len(r.expiring) })
	return nil
}

func family(entry *catalog.Entry) string { return catalog.SharedID(entry.ID) }
