// Package deltamerge merges two versions of an isolated Delta table against their base. The result is the target's log
// and one more commit. docs/hive.md has the rules. It may import Delta's packages but the root, the Hive model and its
// merge, catalog/format and what is below.
package deltamerge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivemerge"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Merger is safe for concurrent use.
type Merger struct {
	Storage *files.Store
	// MaxRowBytes bounds the data files that are read for one table.
	MaxRowBytes int64
}

// Tables are the three versions of a merge, which share a store.
type Tables struct{ Base, Source, Target *hivetable.Table }

// conflict is a refusal, as the catalog takes it.
type conflict struct{ format.Merged }

func (c conflict) Error() string { return c.Conflict }

func conflictf(text string, args ...any) error {
	return conflict{format.Merged{Conflict: fmt.Sprintf(text, args...)}}
}

// tableMerge is one Merge.
type tableMerge struct {
	Merger
	format.MergeInput
	base           *version
	source, target *side
	result         *deltalog.Merged
	// brought are the recorded files that the result needs and the target lacks.
	brought hivetable.Edits
	work    *work
	merged  format.Merged
}

// ChangesStreams reports whether the source's log has the progress of streams that the base lacks, so that it cannot
// stand in for the target's. A log that cannot be read has none.
func (m Merger) ChangesStreams(ctx context.Context, tables Tables) (bool, error) {
	base, baseErr := readVersion(ctx, m.Storage, tables.Base)
	source, sourceErr := readVersion(ctx, m.Storage, tables.Source)
	if err := cmp.Or(baseErr, sourceErr); err != nil && catalog.KindOf(err).IsRefusal() {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return base.state.Metadata.ID == source.state.Metadata.ID && !base.state.HasSameStreams(source.state), nil
}

// Merge writes nothing.
func (m Merger) Merge(ctx context.Context, in format.MergeInput, tables Tables) (format.Merged, error) {
	t := &tableMerge{Merger: m, MergeInput: in, brought: hivetable.Edits{}}
	t.work = &work{storage: m.Storage, store: tables.Target.Store}
	err := t.run(ctx, tables)
	if err == nil {
		return t.merged, nil
	}
	t.work.Close()
	if refusal, isConflict := errors.AsType[conflict](err); isConflict {
		return refusal.Merged, nil
	}
	both := fmt.Sprintf("the changes of %s and %s cannot be combined, as ", in.SourceName, in.TargetName)
	if errors.Is(err, deltalog.ErrNoCommit) {
		return format.Merged{Conflict: both + strings.TrimPrefix(err.Error(), deltalog.ErrNoCommit.Error()+": ")}, nil
	}
	kind := catalog.KindOf(err)
	if kind == catalog.Invalid && !errors.Is(err, errBadKey) || kind == catalog.NoSuchFile {
		return format.Merged{Conflict: both + err.Error(), IsUnreadable: true}, nil
	}
	return format.Merged{}, err
}

func (t *tableMerge) run(ctx context.Context, tables Tables) (err error) {
	if err := t.read(ctx, tables); err != nil {
		return err
	}
	t.merged, err = hivemerge.MergeDefinition(t.MergeInput, t.source.hasWritten(), t.target.hasWritten())
	if err != nil || t.merged.Conflict != "" {
		return err
	}
	t.result, err = deltalog.MergeDefinitions(t.base.state, t.source.state, t.target.state)
	if err != nil {
		return err
	}
	if err := t.checkDefinition(); err != nil {
		return err
	}
	if t.Mode == format.Undo {
		t.result.UndoStreams(t.base.state, t.source.state)
	}
	if err := t.mergeFiles(ctx); err != nil {
		return err
	}
	return t.finish(ctx)
}

func (t *tableMerge) read(ctx context.Context, tables Tables) error {
	base, baseErr := readVersion(ctx, t.Storage, tables.Base)
	source, sourceErr := readVersion(ctx, t.Storage, tables.Source)
	target, targetErr := readVersion(ctx, t.Storage, tables.Target)
	if err := cmp.Or(baseErr, sourceErr, targetErr); err != nil {
		return err
	}
	t.base, t.source, t.target = base, &side{version: source}, &side{version: target}
	isUndo := t.Mode == format.Undo
	if !isUndo {
		t.source.history, sourceErr = readHistory(ctx, t.Storage, source, base)
	}
	t.target.history, targetErr = readHistory(ctx, t.Storage, target, base)
	if err := cmp.Or(sourceErr, targetErr); err != nil {
		return err
	}
	base.addPicked(t.source, t.target)
	base.addShared(source, target, isUndo)
	t.source.findFiles(target, base)
	t.target.findFiles(source, base)
	t.target.judgeHistory(base)
	if isUndo {
		t.source.MayReplace = true
	} else {
		t.source.judgeHistory(base)
	}
	return nil
}

// checkDefinition refuses rows that one side wrote under a definition which the other has changed.
func (t *tableMerge) checkDefinition() error {
	isStrict := format.AsksForStrict(t.result.Metadata.Configuration) && t.Mode != format.Undo
	if isStrict && t.source.hasWritten() && t.target.hasWritten() {
		return conflictf("both %s and %s changed it, and the merge is strict", t.SourceName, t.TargetName)
	}
	names := [2]string{t.SourceName, t.TargetName}
	var settled *deltalog.Metadata
	if t.Mode == format.Merge { // so a column that is newer than the base has never been the other side's
		settled = t.base.state.Metadata
	}
	for i, own := range []*side{t.source, t.target} {
		constraint := own.state.Metadata.ConstraintMissingFrom(t.base.state.Metadata)
		if constraint != "" && !t.result.Metadata.KeepsColumnsOf(own.state.Metadata) {
			return conflictf("%s added the constraint %s, and %s changed columns", names[i], constraint, names[1-i])
		}
		if !own.hasWritten() {
			continue
		}
		what, err := t.result.Metadata.WhyRowsDoNotFit(own.state.Metadata)
		if err != nil {
			return err
		}
		if what != "" {
			return conflictf("%s changed its data, and %s %s", names[i], names[1-i], what)
		}
		// Rows that were written again after a column was dropped have lost its values.
		lost := t.result.Metadata.ColumnMissingFrom(own.state.Metadata, settled)
		if lost != "" && len(own.touched) > 0 && len(own.added) > 0 {
			return conflictf("%s has rewritten rows without a column that %s has", names[i], names[1-i])
		}
	}
	if t.source.hasWritten() && t.target.hasWritten() && t.Mode != format.Undo &&
		deltalog.BothGenerateValues(t.base.state, t.source.state, t.target.state) {
		return conflictf("both %s and %s generated values of its identity column, which may be the same",
			names[0], names[1])
	}
	return nil
}

// takeFiles makes each file that the source has changed what it is there, but for some, whose names are sorted.
func (t *tableMerge) takeFiles(except ...string) error {
	for _, name := range slices.Concat(t.source.touched, t.source.added) {
		if _, isLeftOut := slices.BinarySearch(except, name); isLeftOut {
			continue
		}
		if old := t.target.live[name]; old != nil {
			t.result.Remove(old)
		}
		if file := t.source.live[name]; file != nil {
			if err := t.bring(file); err != nil {
				return err
			}
		}
	}
	return nil
}

// bring gives the result one of the source's files.
func (t *tableMerge) bring(file *deltalog.File) error {
	for _, name := range file.Names() {
		wanted, present := t.source.recorded[name], t.target.recorded[name]
		switch {
		case wanted.Stored == "":
			return catalog.Errorf(catalog.NoSuchFile, "its log names the file %s, which was not recorded", name)
		case present.Stored == "":
			t.brought.PutFile(wanted)
		case present.Stored != wanted.Stored && (t.Mode != format.Undo || present.Size != wanted.Size):
			return t.errSameName(name)
		}
	}
	name, _ := file.Name()
	count, isCounted := file.Rows()
	switch old := t.target.live[name]; {
	case old != nil:
		t.result.Restore(file.WithRowIDsOf(old))
	case t.Mode == format.Undo && file.BaseRowID != nil:
		t.result.Restore(file)
	case !isCounted && t.result.HasRowIDs():
		return conflictf("the file %s has no count of its rows, which their ids need", name)
	default:
		t.result.Add(file, count)
	}
	return nil
}

func (t *tableMerge) errSameName(name string) error {
	return conflictf("%s and %s each have another file named %s", t.SourceName, t.TargetName, name)
}

// finish turns the result into a commit, and edits of the target's list of files.
func (t *tableMerge) finish(ctx context.Context) error {
	note := fmt.Sprintf("%s into %s", t.SourceName, t.TargetName)
	commit, err := t.result.Commit(note, t.Mode == format.Undo, time.Now())
	if err != nil {
		return err
	}
	if t.MayLackFiles {
		if err := t.requireBrought(ctx); err != nil {
			return err
		}
	}
	t.merged.Work, t.merged.Edits = t.work, t.brought
	if commit != nil {
		t.brought.PutFile(t.work.addCommit(deltalog.CommitName(t.target.state.Version+1), commit))
	}
	for _, file := range t.work.written {
		t.brought.PutFile(file.File)
	}
	if len(t.brought) == 0 && slices.Equal(t.merged.Entry.Definition, t.Target.Entry.Definition) {
		t.merged.Entry, t.merged.Edits = nil, nil
	}
	return nil
}

func (t *tableMerge) requireBrought(ctx context.Context) error {
	var locations []string
	for key := range t.brought {
		locations = append(locations, t.source.locate(strings.TrimPrefix(key, hivetable.FileSpace)))
	}
	return format.ExplainGone(t.Source.Entry.Name, format.RequireFiles(ctx, t.Storage, locations))
}
