package deltalog

import (
	"context"
	"encoding/json"

	"github.com/tarn-catalog/tarn/storage/files"
)

// Change is what one commit does to a table's files.
type Change struct {
	// Added and Removed have the names of each file and of its deletion vector, under a key for the two.
	Added, Removed map[string][]string
	// Feed has the names of its files of changed rows.
	Feed []string
	// IsTarns means that no engine wrote it.
	IsTarns bool
}

// ReadChanges returns those of some commits, in the order given.
func ReadChanges(ctx context.Context, storage *files.Store, log Log, commits []string) (changes []Change, err error) {
	err = eachCommit(ctx, storage, log, commits, func(actions []action) {
		change := Change{Added: map[string][]string{}, Removed: map[string][]string{}}
		for _, a := range actions {
			switch {
			case a.Add != nil:
				change.Added[a.Add.key()] = a.Add.Names()
			case a.Remove != nil:
				change.Removed[a.Remove.key()] = a.Remove.Names()
			case a.Change != nil:
				change.Feed = append(change.Feed, a.Change.Names()...)
			case a.Info != nil:
				var info struct{ EngineInfo string }
				_ = json.Unmarshal(a.Info, &info) // what cannot be read says nothing
				change.IsTarns = info.EngineInfo == engineName
			}
		}
		changes = append(changes, change)
	})
	return changes, err
}
