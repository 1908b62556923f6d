package gc

import (
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/gc/internal/reach"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// directoryOwner stands for the table of an abandoned directory. It is a stored format.
const directoryOwner = "directory"

// directories are the working directories of Hive tables, as a run has sorted them.
type directories struct {
	// dirs are in use, and abandoned those of deleted branches and expired commits.
	dirs, abandoned []postgres.Directory
	// inUse has the paths of dirs.
	inUse reach.Places
}

func (r *run) placesOf(refs []versioning.Ref, dirs []postgres.Directory) map[string]bool {
	places := map[string]bool{}
	for _, dir := range dirs {
		places[dir.Place] = false
	}
	keep := func(place string) {
		if _, isWanted := places[place]; isWanted {
			places[place] = true
		}
	}
	for _, ref := range refs {
		keep(workdir.PlaceOf(versioning.Version{Commit: &versioning.Commit{ID: ref.Head}, Ref: &ref}))
	}
	for id := range r.unexpired {
		if r.history.Has(id) {
			keep(workdir.PlaceOfCommit(id))
		}
	}
	return places
}

// sortDirectories makes the abandoned ones folders like any other, since Iceberg tables can have files there.
func (r *run) sortDirectories(ctx context.Context, refs []versioning.Ref) error {
	isAlive := r.placesOf(refs, r.dirs)
	r.dirs = slices.DeleteFunc(r.dirs, func(dir postgres.Directory) bool {
		if isAlive[dir.Place] {
			return false
		}
		if r.abandoned = append(r.abandoned, dir); !dir.KeepsPath { // a pinned one was a shared table's
			name := "directory " + strings.TrimPrefix(dir.Path, r.files.Warehouse()+"/")
			r.learn(r.newFolder(directoryOwner, name, dir.Path, claimAll))
		}
		return true
	})
	return r.markDirectories(ctx)
}

// markDirectories keeps the stored files that only a directory knows so far, as after a Delta table's revert.
func (r *run) markDirectories(ctx context.Context) error {
	stores := map[string][]string{}
	for _, folder := range r.folders {
		if folder.Claim == claimAll {
			stores[folder.TableID] = append(stores[folder.TableID], folder.Path)
		}
	}
	for _, dir := range r.dirs {
		r.inUse.AddFolder(dir.Path)
		known, err := r.db.DirectoryFiles(ctx, dir.ID, []string{""})
		if err != nil {
			return err
		}
		for _, store := range stores[dir.TableID] {
			for _, file := range known {
				r.live.Add(store + "/" + file.Stored)
			}
		}
	}
	return nil
}

// forgetAbandoned follows catchUp, which may have found the commit of one to be in use again.
func (r *run) forgetAbandoned(ctx context.Context) (err error) {
	isAlive := r.placesOf(nil, r.abandoned)
	for _, dir := range r.abandoned {
		if isAlive[dir.Place] {
			continue
		}
		if err := r.config.Hive.Directories().RemoveStamp(ctx, dir); err != nil {
			return err
		}
		if err := r.db.ForgetDirectory(ctx, dir.ID); err != nil {
			return err
		}
	}
	if r.dirs, err = r.allDirectories(ctx); err != nil {
		return err
	}
	return r.markDirectories(ctx)
}

// removeUnused removes the directories of tables that a merge or an undo has taken from their branch.
func (r *run) removeUnused(ctx context.Context) error {
	refs, err := r.allRefs(ctx)
	byPlace := map[string][]postgres.Directory{}
	for _, dir := range r.dirs {
		byPlace[dir.Place] = append(byPlace[dir.Place], dir)
	}
	for i := 0; i < len(refs) && err == nil; i++ {
		var head *catalog.Reader
		if head, err = r.config.Catalog.ReadCommit(ctx, refs[i].Head); err != nil || refs[i].Kind != versioning.Branch {
			continue
		}
		head.Ref = &refs[i]
		for _, dir := range byPlace[workdir.PlaceOf(head.Version)] {
			if err := r.removeIfUnused(ctx, head, dir); err != nil && !catalog.KindOf(err).IsRefusal() {
				return err
			}
		}
	}
	return err
}

func (r *run) removeIfUnused(ctx context.Context, head *catalog.Reader, dir postgres.Directory) error {
	if entry, err := head.ByID(ctx, dir.TableID); entry != nil || err != nil {
		return err
	}
	for file, err := range r.files.List(ctx, dir.Path) {
		if location := dir.Path + "/" + file.Name; err != nil || r.live.Has(location) || r.guarded.Covers(location) {
			return err
		}
	}
	return r.config.Hive.Directories().RemoveIfUnused(ctx, r.caller, head, dir.TableID)
}
