package delta

import (
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
)

// EarlierSteps gives each new Delta commit but the last a Tarn commit of its own, so that it can be reverted alone.
// One goes with the next if its version cannot be read any more, as after a VACUUM.
func (Log) EarlierSteps(
	ctx context.Context, c *workdir.Checkout, table *hivetable.Table, scanned *workdir.Scan,
) ([]workdir.Step, error) {
	found := scan{scanned}
	commits := slices.Sorted(slices.Values(found.newCommits()))
	if len(commits) < 2 || commits[len(commits)-1] != deltalog.CommitName(found.knownTip()+int64(len(commits))) {
		return nil, nil
	}
	changes, err := deltalog.ReadChanges(ctx, c.Files, found.logIn(c.Dir, table.Store), commits)
	if err != nil {
		return nil, err
	}
	edits, err := editsTo(ctx, c, &workdir.Scan{Known: found.Known}) // as before the new commits
	if err != nil {
		return nil, err
	}
	// Rows that an engine added while it had missed a merge or a revert are right only with Tarn's commit after them.
	first := 0
	for i, change := range changes {
		if change.IsTarns {
			first = i
		}
	}
	var steps []workdir.Step
	lacking, checkpoints := map[string]bool{}, found.newCheckpoints()
	for i, change := range changes[:len(changes)-1] {
		_, version := deltalog.Classify(commits[i])
		found.put(edits, slices.Concat(change.Feed, checkpoints[version], commits[i:i+1]))
		maps.DeleteFunc(lacking, func(key string, _ bool) bool { return change.Removed[key] != nil })
		for key, names := range change.Added {
			if !found.put(edits, names) {
				lacking[key] = true
			}
		}
		if len(lacking) == 0 && i >= first {
			steps = append(steps, workdir.Step{Edits: edits, Message: messageFor(table, version)})
			edits = hivetable.Edits{}
		}
	}
	return steps, nil
}

// newCheckpoints returns the names of their files by version. Any of them may need any new sidecar.
func (s scan) newCheckpoints() map[int64][]string {
	checkpoints := map[int64][]string{}
	var sidecars []string
	for name, own := range s.Changes {
		if kind, version := deltalog.Classify(name); own.IsNew && kind == deltalog.Checkpoint {
			checkpoints[version] = append(checkpoints[version], name)
		} else if own.IsNew && kind == deltalog.Sidecar {
			sidecars = append(sidecars, name)
		}
	}
	for version := range checkpoints {
		checkpoints[version] = append(checkpoints[version], sidecars...)
	}
	return checkpoints
}

// put adds those of some files that are new to edits, and reports whether the store has all of them.
func (s scan) put(edits hivetable.Edits, names []string) (hasAll bool) {
	hasAll = true
	for _, name := range names {
		if own := s.Changes[name]; own.IsNew {
			edits.PutFile(own.File)
		} else if _, isKnown := s.Known[name]; !isKnown {
			hasAll = false
		}
	}
	return hasAll
}
