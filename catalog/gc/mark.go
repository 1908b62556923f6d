package gc

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

// markRetained fills live and guarded, and finds the commits that expire.
func (r *run) markRetained(ctx context.Context) error {
	found, err := r.findRoots(ctx, math.MaxInt64)
	if err != nil {
		return err
	}
	r.marked = found.refs
	if err := r.keepErasedOnMain(ctx, found.refs[0].Head); err != nil {
		return err
	}
	// What a dry run foresees for a head holds only for the versions that nothing else retains.
	var foreseen []versioning.CommitID
	for i, ref := range slices.Backward(found.refs) {
		if len(r.trimmed) > 0 && ref.Kind == versioning.Branch && r.policy.of(ref.Name) == 0 {
			foreseen = append(foreseen, ref.Head)
			found.required = slices.Delete(found.required, i, i+1)
		}
	}
	trimmed := r.trimmed
	r.trimmed = nil
	others := slices.DeleteFunc(append(found.others, r.proposals...), r.hasExpired)
	if err := r.mark(ctx, found.required, others); err != nil {
		return err
	}
	r.trimmed = trimmed
	if err := r.mark(ctx, foreseen, nil); err != nil {
		return err
	}
	for id := range r.unexpired {
		if !r.history.has(id) {
			r.expiring = append(r.expiring, id)
		}
	}
	r.edit(func(report *Report) { report.ExpiredCommits = len(r.expiring) })
	return r.sortDirectories(ctx, found.refs)
}

// mark goes first through the commits that readers depend on now, as it reads no file twice.
func (r *run) mark(ctx context.Context, present, past []versioning.CommitID) error {
	marker := func(isPresent bool) visitor {
		return func(ctx context.Context, v format.Walk) error { return r.markVersion(ctx, v, isPresent) }
	}
	if err := r.history.visit(ctx, present, marker(true)); err != nil {
		return err
	}
	return r.history.visit(ctx, past, marker(false))
}

func (r *run) hasExpired(id versioning.CommitID) bool { return !r.unexpired[id] }

func (r *run) markVersion(ctx context.Context, v format.Walk, isPresent bool) error {
	entry := v.Entry
	r.retain(entry)
	if isErased, err := r.isErased(ctx, entry); isErased || err != nil {
		return err
	}
	if isPresent && r.wasGivenAway(sharedID(entry)) && !entry.IsForeign && r.upkeepOf(entry) != nil {
		r.note("All files of %s stay, because it was given to another catalog. `tarn table adopt` takes it back.",
			entry.Name)
	}
	var folders []string
	var malformed atomic.Pointer[string]
	v.Expired = r.trimmed[entry.MetadataLocation]
	faults, err := r.walker.walk(ctx, v, func(location string, role format.Role) {
		r.learnFolder(entry, location, role)
		switch role {
		case format.StoreFolder:
		case format.TableFolder, format.NamedFolder:
			folders = append(folders, location)
		case format.SharedFolder:
			r.guarded.AddFolder(location)
		case format.Recorded, format.Copy:
			r.live.Add(location)
		case format.Root:
			r.live.AddWithTarget(location)
		default:
			r.noteIfOutside(entry, folders, location)
			if !r.live.AddWithTarget(location) {
				malformed.Store(&location)
			}
		}
	})
	if err != nil {
		return err
	}
	if folders != nil && r.isAnothers(entry) {
		r.guard(entry, folders)
	}
	if location := malformed.Load(); location != nil {
		faults = append(faults, format.Fault{Location: *location, Err: files.ErrBadLocation})
	}
	for _, fault := range faults {
		if err := r.keepUnreadable(ctx, entry, folders, fault, isPresent); err != nil {
			return err
		}
	}
	return nil
}

// walkExpiring learns, before their metadata goes, where the expiring versions have their files.
func (r *run) walkExpiring(ctx context.Context) error {
	// The history must go on telling what is retained from what is not.
	return r.history.fork().visit(ctx, r.expiring, func(ctx context.Context, v format.Walk) error {
		if r.isAnothers(v.Entry) && r.upkeepOf(v.Entry) != nil {
			return nil
		}
		return r.walkUnretained(ctx, v, func(location string) { r.named.Add(location) })
	})
}

// walkUnretained passes over what cannot be read, unless that is the store's fault.
func (r *run) walkUnretained(ctx context.Context, v format.Walk, visit func(location string)) error {
	faults, err := r.unretained.walk(ctx, v, func(location string, role format.Role) {
		r.learnFolder(v.Entry, location, role)
		if role == format.Root || role == format.Index || role == format.Content || role == format.Logged {
			visit(location)
		}
	})
	for _, fault := range faults {
		if fault.IsOutage(ctx, r.files) {
			return fault.Err
		}
	}
	return err
}

// catchUp marks what has been committed or brought back since the start, and lets none of it expire.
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
	others := slices.DeleteFunc(slices.DeleteFunc(found.others, r.hasExpired), r.history.has)
	if err := r.store.Reprieve(ctx, slices.Concat(found.required, others)); err != nil {
		return err
	}
	if err := r.mark(ctx, found.required, append(others, added...)); err != nil {
		return err
	}
	r.expiring = slices.DeleteFunc(r.expiring, r.history.has)
	r.edit(func(report *Report) { report.ExpiredCommits = len(r.expiring) })
	return nil
}
