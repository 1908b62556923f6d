package tablemerge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// work is the format.MergeWork on one table.
type work struct {
	*Merger
	// from is what it was made from. While that stays the same, so does the outcome.
	from      workInputs
	workspace *manifest.Workspace

	merged   format.Merged
	location string
	// unwritten is the new metadata file, until Write has stored it and its manifests.
	unwritten *metafile.File
	// rows is nil unless rows were compared, by this work or an earlier one.
	rows *rowWork
	// stored has the manifests and the metadata file that Write has stored. They, and the files of rows, were safe from
	// collections in this epoch of the target.
	stored []string
	epoch  int64
	// makesBase means that no commit will name its files. Once they are stored, discard removes them.
	makesBase bool
	discard   func()
}

type workInputs struct {
	base, source, target string
	isTake               bool
}

// workOn merges or takes a table, unless the earlier work did so for the same versions.
func (m *Merger) workOn(ctx context.Context, in format.MergeInput, isTake bool) (format.Merged, error) {
	w := &work{Merger: m, from: workInputs{locationOf(in.Base), locationOf(in.Source), locationOf(in.Target), isTake}}
	versions := []format.Version{in.Base, in.Source, in.Target}
	do, entry := w.merge, in.Target.Entry
	if isTake {
		do, entry = w.take, in.Source.Entry
	}
	w.epoch, w.makesBase = in.Target.Reader.Ref.Epoch(), in.MakesBase
	earlier, _ := in.Earlier.(*work)
	if earlier != nil && !earlier.lastsInto(ctx, w.epoch) {
		earlier = nil
	}
	switch {
	case earlier == nil:
		w.workspace = m.newWorkspace(ctx, in.Guard, versions...)
	case earlier.from == w.from && m.catalog.Collector().CheckUnerased(ctx, in.Source.Entry) == nil:
		return earlier.resultFor(entry), nil
	default:
		m.allowIn(ctx, in.Guard, versions...)
		w.workspace = earlier.workspace // for the manifests that it has read
		w.workspace.Discard()
		if !isTake && earlier.from.base == w.from.base && earlier.from.source == w.from.source {
			w.rows, earlier.rows = earlier.rows, nil
		}
	}
	w.workspace.UseCache(!isTake && !in.MayLackFiles) // which would hide a manifest that is gone
	err := do(ctx, in)
	if conflict, ok := errors.AsType[Conflict](err); ok {
		w.merged.Conflict = string(conflict)
		own, _ := errors.AsType[hinted](err)
		w.merged.Hint, w.merged.Rows, w.merged.IsUnreadable = own.hint, own.rows, own.isUnreadable
		err = nil
	}
	return w.resultFor(entry), err
}

// lastsInto reports whether the work's files can be committed in an epoch. No commit names them yet, so a collection
// with a short grace period takes them for garbage. It begins a new epoch before it deletes any.
func (w *work) lastsInto(ctx context.Context, epoch int64) bool {
	locations := w.ownFiles()
	if epoch == w.epoch || len(locations) == 0 {
		return true
	}
	// In this order, since a collection may end between the two.
	if w.catalog.Collector().CheckIdle(ctx) != nil || format.RequireFiles(ctx, w.files.Storage(), locations) != nil {
		return false
	}
	w.epoch = epoch
	return true
}

func (w *work) resultFor(entry *catalog.Entry) format.Merged {
	merged := w.merged
	merged.Entry, merged.Work = withLocation(*entry, w.location), w
	return merged
}

func inputOf(in format.MergeInput, source, target *metafile.File) input {
	return input{
		Source: source.Table, Target: target.Table, SourceName: in.SourceName, TargetName: in.TargetName,
		IsSourceBranch: in.IsSourceBranch, Mode: in.Mode, Strict: in.Strict, Now: time.Now(),
		MakesBase: in.MakesBase, IsBaseMade: in.IsBaseMade,
		HasPickedFromTarget: in.HasPickedFromTarget,
	}
}

func (w *work) merge(ctx context.Context, in format.MergeInput) error {
	bases, err := w.filesOf(ctx, in.Base.Entry)
	isBaseErased := in.Mode == format.Merge && errors.Is(err, catalog.ErrErased)
	if err != nil && !isBaseErased {
		return missingAsConflict(err)
	}
	sides, err := w.filesOf(ctx, in.Source.Entry, in.Target.Entry)
	if err != nil {
		return missingAsConflict(err)
	}
	base, source, target := bases[0], sides[0], sides[1]
	// An erasure gives all branches one version, with which their metadata logs begin.
	if first := firstLogged(source); isBaseErased && first == firstLogged(target) {
		base, err = w.files.Load(ctx, first, false)
		if err != nil {
			return err
		}
	}
	tables := inputOf(in, source, target)
	switch {
	case base != nil:
		tables.Base = base.Table
	// A table that both sides added, as by a cherry-pick, may be an earlier version of the other's.
	case source.HasLogged(target.Location):
		tables.Base = target.Table
	case target.HasLogged(source.Location):
		tables.Base = source.Table
	}
	w.merged.IsQuarantined = quarantinedFrom(target.Table, source.Table)
	tables.rowInput = rowInput{
		RowOptions: in.RowOptions, IsDryRun: in.IsDryRun, Progress: in.Progress, Guard: in.Guard,
		RowLimit: w.rowLimit, Earlier: w.rows,
	}
	m := newTableMerge(w.workspace, tables)
	merged, err := m.mergeTables(ctx)
	if m.rowWork != w.rows {
		w.rows.close()
		w.rows = m.rowWork
	}
	if err != nil {
		w.workspace.Discard()
		return asConflict(err)
	}
	if in.MayLackFiles {
		if err := w.checkDataFiles(ctx, target.Table, merged, 0); err != nil {
			return format.ExplainGone(in.Source.Entry.Name, err)
		}
	}
	w.merged.MergedRows = w.rows.counts()
	return w.settle(merged, m.note, source, target)
}

func missingAsConflict(err error) error {
	if catalog.KindOf(err) == catalog.NoSuchFile {
		return historyUnreadable(err)
	}
	return err
}

func firstLogged(file *metafile.File) string {
	if log := file.Table.MetadataLog; len(log) > 0 {
		return log[0].MetadataFile
	}
	return file.Location
}

func (w *work) take(ctx context.Context, in format.MergeInput) error {
	source, err := w.files.Of(ctx, in.Source.Entry)
	if err != nil {
		return err
	}
	w.location = source.Location
	present := in.Target.Entry
	if err := w.checkTable(ctx, present, source.Table); err != nil {
		return err
	}
	if present == nil || present.Kind != catalog.Table || present.MetadataLocation == source.Location {
		return checkReadable(ctx, w.workspace, source.Table)
	}
	target, err := w.files.Of(ctx, present)
	if catalog.KindOf(err) == catalog.NoSuchFile || errors.Is(err, metadata.ErrInvalid) {
		w.merged.Note = "its present metadata cannot be read, and is set aside whole"
		return checkReadable(ctx, w.workspace, source.Table)
	}
	if err != nil {
		return err
	}
	m := newTableMerge(w.workspace, inputOf(in, source, target))
	taken, err := m.take(ctx)
	if err == nil {
		taken, err = m.settleMarkers(ctx, taken)
	}
	if err != nil {
		return err
	}
	return w.settle(taken, m.note, source, target)
}

// settle finds the metadata file of a merged table, or makes one.
func (w *work) settle(merged *metadata.Table, note string, source, target *metafile.File) error {
	w.merged.Note = note
	switch merged {
	case source.Table:
		w.location = source.Location
	case target.Table:
		w.location = target.Location
	default:
		merged.Succeed(target.Table, target.Location, time.Now())
		if err := merged.Validate(); err != nil {
			return catalog.Errorf(catalog.Internal, "the result for %s is not valid metadata: %w",
				target.Table.Location, err)
		}
		file, err := w.files.NextTable(merged, target.Location)
		if err != nil {
			return err
		}
		w.unwritten, w.location = file, file.Location
	}
	return nil
}

// Write stores data files, then manifests, then the metadata file that names them.
func (w *work) Write(ctx context.Context) error {
	if w.unwritten == nil {
		return nil
	}
	file := w.unwritten
	w.unwritten, w.stored = nil, append(w.workspace.Unwritten(), file.Location)
	if w.makesBase {
		w.discard = func() { w.removeFiles(context.WithoutCancel(ctx)) }
	}
	if err := w.rows.store(ctx, w.files.Storage()); err != nil {
		return err
	}
	if err := w.workspace.Flush(ctx); err != nil {
		return err
	}
	return w.files.Write(ctx, file)
}

// Close frees the files that were not stored, and removes those of a base.
func (w *work) Close() {
	w.rows.close()
	if w.discard != nil {
		w.discard()
	}
}

const removalTimeout = 30 * time.Second

// removeFiles leaves to collection what it cannot remove.
func (w *work) removeFiles(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	for _, location := range w.ownFiles() {
		_ = w.files.Storage().Remove(ctx, location)
	}
}

// ownFiles are those that the work has made, which no commit names yet.
func (w *work) ownFiles() []string {
	return slices.AppendSeq(slices.Clone(w.stored), maps.Keys(w.rows.paths()))
}
