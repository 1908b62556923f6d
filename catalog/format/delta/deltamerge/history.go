package deltamerge

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/storage/files"
)

// history is the commits of a side's log that the base lacks.
type history struct {
	changes []deltalog.Change
	// hasGap means that some of them have been cleaned up.
	hasGap bool
	// received and removed have the keys of files. Received leaves out those whose rows a revert may have taken back.
	received, removed map[string]bool
}

func readHistory(ctx context.Context, storage *files.Store, own, base *version) (h history, err error) {
	commits := slices.DeleteFunc(slices.Sorted(maps.Keys(own.log)), func(name string) bool {
		return !deltalog.IsCommit(name) || base.log[name] == own.log[name]
	})
	if len(commits) > 0 {
		_, first := deltalog.Classify(commits[0])
		h.hasGap = first > 0 && first != base.state.Version+1 && own.log[deltalog.CommitName(first-1)] == ""
	}
	h.changes, err = deltalog.ReadChanges(ctx, storage, own.log, commits)
	h.received, h.removed = map[string]bool{}, map[string]bool{}
	live := map[string]bool{}
	for _, change := range h.changes {
		for key := range change.Removed {
			delete(live, key)
			h.removed[key] = true
		}
		if change.Restores {
			h.received = maps.Clone(live)
		}
		for key := range change.Added {
			h.received[key], live[key] = true, true
		}
		for _, key := range change.StandsFor.Added {
			h.received[key] = true
		}
		for _, key := range change.StandsFor.Removed {
			h.removed[key] = true
		}
	}
	return h, err
}

// addPicked moves the base past each engine's commit that both sides have got since, as by a cherry-pick. Otherwise its
// rows would come again once a side has compacted, changed or deleted them.
func (v *version) addPicked(source, target *side) {
	done := map[string]bool{}
	for _, sides := range [][2]*side{{source, target}, {target, source}} {
		for _, change := range sides[0].changes {
			if !v.isPicked(change, sides[0], sides[1], done) {
				continue
			}
			for _, file := range change.RemovedFiles {
				name, _ := file.Name()
				delete(v.live, name)
			}
			for key, file := range change.AddedFiles {
				name, _ := file.Name()
				v.live[name], done[key] = file, true
			}
		}
	}
}

// isPicked reports whether a commit of one side's is new to the base and fits it, and the other side has got it too.
func (v *version) isPicked(change deltalog.Change, own, other *side, done map[string]bool) bool {
	for key, file := range change.RemovedFiles {
		if name, _ := file.Name(); !other.removed[key] || !deltalog.SameRows(v.live[name], file) {
			return false
		}
	}
	isNew := false
	for key, names := range change.Added {
		if done[key] || !own.received[key] || !other.received[key] {
			return false
		}
		for _, name := range names {
			here, there := own.locate(name), other.locate(name)
			isVacuumed, isAnother := here == "" && there == "", here != "" && there != "" && here != there
			if isVacuumed || isAnother {
				return false
			}
			isNew = isNew || v.locate(name) == ""
		}
	}
	return isNew && !change.IsTarns && !change.Restores
}

// addShared counts as the base's any other file that both sides have got since. Otherwise one side's copy would meet
// the other's, and a row that the target has deleted from it would come again.
func (v *version) addShared(source, target *version, isUndo bool) {
	for name, file := range source.live {
		if v.live[name] != nil || target.live[name] == nil || source.locate(name) != target.locate(name) {
			continue
		}
		v.live[name] = file.WithoutVector()
		if isUndo { // its deletes are older than what is undone
			v.live[name] = file
		}
	}
}

// mayShareRows reports whether rows that both sides seem to have added could have come from one commit.
func (v *version) mayShareRows(source, target *side) bool {
	wasUndone := func(name string) bool { return v.locate(name) != "" }
	if source.hasGap || target.hasGap || slices.ContainsFunc(source.added, wasUndone) {
		return true
	}
	writers := map[string]*side{}
	for _, own := range []*side{source, target} {
		for _, change := range own.changes {
			for _, name := range change.Written {
				isInBoth := writers[name] != nil && writers[name] != own
				if v.live[name] == nil && v.locate(name) == "" && (isInBoth || strings.HasPrefix(name, ownFilePrefix)) {
					return true
				}
				writers[name] = own
			}
		}
	}
	return false
}
