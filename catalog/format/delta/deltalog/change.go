package deltalog

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/tarn-catalog/tarn/storage/files"
)

// Change is what one commit does to a table's files.
type Change struct {
	// Added and Removed have the names of each file and of its deletion vector, under a key for the two.
	Added, Removed map[string][]string
	// AddedFiles and RemovedFiles have the actions, under the same keys.
	AddedFiles, RemovedFiles map[string]*File
	// StandsFor is empty unless Tarn has merged by rows.
	StandsFor StandsFor
	// Feed has the names of its files of changed rows.
	Feed []string
	// Written are the data files that it adds as a change of rows, and Compacted those that it removes as none.
	Written, Compacted []string
	// Upserts means that it is a MERGE, and Overwrites that it replaces the partitions that it writes to.
	RemovesRows, Upserts, Overwrites bool
	// Restores means that it goes back to an earlier version, or undoes a commit.
	Restores bool
	// IsTarns means that no engine wrote it.
	IsTarns bool
}

// StandsFor has the keys of the files that another log added and removed, for a commit that makes the same change to
// the rows with other files.
type StandsFor struct {
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

// ReadChanges returns those of some commits, in the order given.
func ReadChanges(ctx context.Context, storage *files.Store, log Log, commits []string) (changes []Change, err error) {
	err = eachCommit(ctx, storage, log, commits, func(actions []action) {
		change := Change{Added: map[string][]string{}, Removed: map[string][]string{}}
		change.AddedFiles, change.RemovedFiles = map[string]*File{}, map[string]*File{}
		for _, a := range actions {
			switch {
			case a.Add != nil:
				change.Added[a.Add.key()], change.AddedFiles[a.Add.key()] = a.Add.Names(), a.Add
				if name, _ := a.Add.Name(); a.Add.changesRows() {
					change.Written = append(change.Written, name)
				}
			case a.Remove != nil:
				change.Removed[a.Remove.key()], change.RemovedFiles[a.Remove.key()] = a.Remove.Names(), a.Remove
				if name, _ := a.Remove.Name(); a.Remove.changesRows() {
					change.RemovesRows = true
				} else {
					change.Compacted = append(change.Compacted, name)
				}
			case a.Change != nil:
				change.Feed = append(change.Feed, a.Change.Names()...)
			case a.Info != nil:
				change.describe(a.Info)
			}
		}
		changes = append(changes, change)
	})
	return changes, err
}

func (c *Change) describe(commitInfo json.RawMessage) {
	var info struct {
		EngineInfo, Operation string
		OperationParameters   struct{ Mode string }
		TarnStandsFor         StandsFor
	}
	_ = json.Unmarshal(commitInfo, &info) // what cannot be read says nothing
	c.IsTarns, c.Upserts = info.EngineInfo == engineName, info.Operation == "MERGE"
	c.Restores, c.StandsFor = info.Operation == "RESTORE", info.TarnStandsFor
	c.Overwrites = strings.EqualFold(info.OperationParameters.Mode, "overwrite") ||
		strings.Contains(info.Operation, "REPLACE TABLE")
}

func (f *File) changesRows() bool {
	var action struct{ DataChange *bool }
	_ = json.Unmarshal(f.raw, &action) // it was decoded from that text
	return action.DataChange == nil || *action.DataChange
}
