package gc

import (
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// directoryOwner stands for the table of an abandoned directory. It is a stored format.
const directoryOwner = "directory"

// livePlaces says which of the places of some directories are those of some refs, or of a retained commit.
func (r *run) livePlaces(dirs []postgres.Directory, refs []versioning.Ref) map[string]bool {
	places := map[string]bool{}
	for _, dir := range dirs {
		places[dir.Place] = false
	}
	keep := func(id versioning.CommitID, ref *versioning.Ref) {
		place := r.config.Directories.PlaceOf(versioning.Version{Commit: &versioning.Commit{ID: id}, Ref: ref})
		if _, isWanted := places[place]; isWanted {
			places[place] = true
		}
	}
	for _, ref := range refs {
		keep(ref.Head, &ref)
	}
	for id := range r.unexpired {
		if r.history.has(id) {
			keep(id, nil)
		}
	}
	return places
}

// sortDirectories makes the abandoned ones folders like any other, since other tables can have files there.
func (r *run) sortDirectories(ctx context.Context, refs []versioning.Ref) error {
	isAlive := r.livePlaces(r.dirs, refs)
	r.dirs = slices.DeleteFunc(r.dirs, func(dir postgres.Directory) bool {
		if isAlive[dir.Place] {
			return false
		}
		r.abandoned = append(r.abandoned, dir)
		if !dir.KeepsPath { // or it was a shared table's
			name := "directory " + strings.TrimPrefix(dir.Path, r.files.Warehouse()+"/")
			r.learn(r.newFolder(directoryOwner, name, dir.Path, format.StoreFolder))
		}
		return true
	})
	return r.markDirectories(ctx)
}

// markDirectories keeps the stored files that only a directory knows so far, as after a Delta table's revert.
func (r *run) markDirectories(ctx context.Context) error {
	stores := map[string][]string{}
	for _, folder := range r.folders {
		if format.Role(folder.Claim) == format.StoreFolder {
			stores[folder.TableID] = append(stores[folder.TableID], folder.Path)
		}
	}
	r.hasLinked = map[string]bool{}
	for _, dir := range r.dirs {
		r.hasLinked[dir.TableID] = r.hasLinked[dir.TableID] || dir.IsLinked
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
func (r *run) forgetAbandoned(ctx context.Context) error {
	isAlive := r.livePlaces(r.abandoned, nil)
	for _, dir := range r.abandoned {
		if isAlive[dir.Place] {
			continue
		}
		if err := r.config.Directories.RemoveStamp(ctx, dir); err != nil {
			return err
		}
		if err := r.db.ForgetDirectory(ctx, dir.ID); err != nil {
			return err
		}
	}
	return inOrder(ctx, r.loadDirectories, r.markDirectories)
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
		head, err = r.config.Catalog.ReadCommit(ctx, refs[i].Head)
		if err != nil || refs[i].Kind != versioning.Branch {
			continue
		}
		head.Ref = &refs[i]
		for _, dir := range byPlace[r.config.Directories.PlaceOf(head.Version)] {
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
		location := dir.Path + "/" + file.Name
		if err != nil || r.live.Has(location) || r.guarded.Covers(location) {
			return err
		}
	}
	return r.config.Directories.RemoveIfUnused(ctx, r.caller, head, dir.TableID)
}

func (r *run) loadDirectories(ctx context.Context) (err error) {
	r.dirs, err = r.allDirectories(ctx)
	return err
}
