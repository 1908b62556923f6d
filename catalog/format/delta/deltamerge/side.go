package deltamerge

import (
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/storage/files"
)

// version is a table at one commit.
type version struct {
	*hivetable.Table
	recorded map[string]hivetable.File
	log      deltalog.Log
	state    *deltalog.State
	// live has the state's files by name.
	live map[string]*deltalog.File
}

func readVersion(ctx context.Context, storage *files.Store, table *hivetable.Table) (v *version, err error) {
	v = &version{Table: table, recorded: map[string]hivetable.File{}, log: deltalog.Log{}}
	for file, err := range table.Files(ctx, "") {
		if err != nil {
			return nil, err
		}
		v.recorded[file.Name] = file
		if deltalog.InLog(file.Name) {
			v.log[file.Name] = v.locate(file.Name)
		}
	}
	v.state, err = deltalog.Read(ctx, storage, v.log)
	if err != nil {
		return nil, err
	}
	v.live = v.state.ByName()
	return v, nil
}

func (v *version) locate(name string) string {
	if file, isRecorded := v.recorded[name]; isRecorded {
		return v.Store + "/" + file.Stored
	}
	return ""
}

// side is what the source or the target has done since the base.
type side struct {
	*version
	history
	// added are the names of its new files, and touched those of the base's that it has removed or deleted from.
	added, touched []string
	rows.History
	// hasCompacted means that it has moved rows of the base without changing them.
	hasCompacted bool
	// hasRewrittenFiles means that any of its commits has removed a file, if only one of its own.
	hasRewrittenFiles bool
	// upserted are the added files of statements that have looked at the table's rows, and overwritten those of
	// statements that replace partitions.
	upserted, overwritten []string
}

// findFiles leaves out the deletes that the other side has just as this one does.
func (s *side) findFiles(other, base *version) {
	own := s.version
	for _, name := range slices.Sorted(maps.Keys(own.live)) {
		if base.live[name] == nil {
			s.added = append(s.added, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(base.live)) {
		isShared := own.live[name] != nil && deltalog.SameRows(own.live[name], other.live[name])
		if !deltalog.SameRows(base.live[name], own.live[name]) && !isShared {
			s.touched = append(s.touched, name)
		}
	}
}

func (s *side) hasWritten() bool { return len(s.added)+len(s.touched) > 0 }

// judgeHistory counts as a change of rows whatever its commits do not explain.
func (s *side) judgeHistory(base *version) {
	isAdded := func(name string) bool { return s.live[name] != nil && base.live[name] == nil }
	compacted, hasRemovedRows := map[string]bool{}, false
	for _, change := range s.changes {
		hasRemovedRows = hasRemovedRows || change.RemovesRows
		for _, name := range change.Compacted {
			compacted[name] = true
		}
		own := slices.DeleteFunc(slices.Clone(change.Written), func(name string) bool { return !isAdded(name) })
		if change.Upserts || change.Overwrites {
			s.upserted = append(s.upserted, own...)
		}
		if change.Overwrites {
			s.overwritten = append(s.overwritten, own...)
		}
	}
	isCompacted := func(name string) bool { return compacted[name] }
	isChanged := func(name string) bool { return hasRemovedRows || !compacted[name] }
	s.hasRewrittenFiles = hasRemovedRows || len(compacted)+len(s.touched) > 0
	s.hasCompacted = slices.ContainsFunc(s.touched, isCompacted)
	s.Rewrote = len(s.upserted) > 0 || slices.ContainsFunc(s.touched, isChanged)
	s.OnlyAppended, s.MayReplace = !s.Rewrote, s.Rewrote
}
