package tablemerge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/format/rowconflict"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// DefaultMaxRowBytes is how much of data files the server reads for the row merge of one table.
const DefaultMaxRowBytes = 32 << 30

// rowInput is what the row work on a table needs.
type rowInput struct {
	format.RowOptions
	IsDryRun bool
	Progress rows.Progress
	Guard    *fileaccess.Guard
	RowLimit
	// Earlier, unless nil, was done for the same base and source, before the target moved.
	Earlier *rowWork
}

// rowMerge looks at the rows of a table whose files conflict, or may hold the same rows.
type rowMerge struct {
	*tableMerge
	// byFiles is why the files do not merge, and nil if they do.
	byFiles        error
	keyPaths       []string
	keepsEqualRows bool
	sides          [2]history
	// shared is the base's ledger, with the changes that both sides have got since.
	shared   ledger
	delta    *rowdelta.Delta
	appended appended
	// isJudged means that the rows are known to merge, and are read again only to find the inserts.
	isJudged bool
}

// mergeChanges brings the source's changes to the rows into a result that has its definition: by replaying files
// if that is right, and otherwise by rows.
func (m *tableMerge) mergeChanges(ctx context.Context) error {
	if m.source.head() == m.base.head() {
		return nil
	}
	definition, note := m.result.Clone(), m.note
	byFiles := m.checkReplayable()
	if byFiles == nil {
		byFiles = asConflict(m.replay(ctx))
	}
	if _, isConflict := errors.AsType[Conflict](byFiles); byFiles != nil && !isConflict {
		return byFiles
	}
	if byFiles == nil && m.target.head() == m.base.head() {
		return nil
	}
	if byFiles != nil {
		if isOneSided, err := m.isOneSided(ctx); isOneSided || err != nil {
			return cmp.Or(err, byFiles)
		}
	}
	r := &rowMerge{tableMerge: m, byFiles: byFiles}
	work, err := r.compare(ctx)
	if err != nil {
		return r.explain(ctx, err)
	}
	m.rowWork = work
	if work != nil && !work.merged.IsAsFiles {
		m.workspace.Discard()
		m.result, m.note = definition, note
		if err := r.addSnapshot(ctx, work); err != nil {
			return err
		}
	}
	r.addNotes(work)
	return nil
}

// checkReplayable refuses to replay snapshots that would not tell the truth on the target.
func (m *tableMerge) checkReplayable() error {
	b, s, t := m.Base.FormatVersion, m.Source.FormatVersion, m.Target.FormatVersion
	isOwnRowMerge := func(s *metadata.Snapshot) bool { return s.Summary[byRowsKey] != "" && !m.base.holds(s.ID) }
	// A file that is undone and brought back would lose the deletes that the target has for it.
	bringsBack := func(s *metadata.Snapshot) bool { return s.Summary[restoresKey] != "" && !m.base.holds(s.ID) }
	switch {
	case m.IsBaseMade:
		return m.sidesConflict("%s and %s have several merge bases")
	case m.isRenumbered():
		return m.sidesConflict("%s and %s gave one field id to two columns")
	// An upgrade cannot be undone, and need not be: a later format reads an earlier one's files.
	case s != t && (m.Mode != format.Undo || b != t):
		return conflictf("it has format version %d on %s and %d on %s", s, m.SourceName, t, m.TargetName)
	case slices.ContainsFunc(m.source.snapshots, isOwnRowMerge):
		return conflictf("%s has merged rows into it", m.SourceName)
	case m.Mode != format.Undo && slices.ContainsFunc(m.source.snapshots, bringsBack):
		return conflictf("%s has brought back changes that it had undone", m.SourceName)
	}
	return m.checkLineages()
}

// compare returns nil if no row needs to be read, and the files' result stands.
func (r *rowMerge) compare(ctx context.Context) (*rowWork, error) {
	key, err := r.readSettings()
	if err != nil {
		return nil, err
	}
	versions, err := r.versions()
	if err != nil {
		return nil, err
	}
	r.sides = r.histories()
	if r.byFiles == nil && (r.sides[rows.Source].onlyCompacted || r.sides[rows.Target].onlyCompacted) {
		return nil, nil
	}
	r.delta, err = rowdelta.Between(ctx, r.workspace, versions, r.result.CurrentSchema().Fields, key)
	if err == nil {
		err = r.delta.ReadBounds(ctx, r.delta)
	}
	if err != nil || r.byFiles == nil && !r.mayClash() {
		return nil, err
	}
	r.appended, err = r.findAppended(ctx, r.base, nil)
	if err != nil {
		return nil, err
	}
	if isValid, err := r.stillHolds(ctx, r.Earlier); isValid || err != nil {
		return r.Earlier, err
	}
	read, taken := r.chooseFiles()
	work, err := r.runEnough(ctx, read, taken)
	if err != nil {
		return nil, err
	}
	return r.readForInserts(ctx, work)
}

// runEnough reads all files if some do not settle it. It fails if the rows conflict.
func (r *rowMerge) runEnough(ctx context.Context, read, taken []*rowdelta.File) (*rowWork, error) {
	work, err := r.run(ctx, read, taken)
	if err == nil && work.merged.NeedsWhole {
		work.close()
		work, err = r.run(ctx, r.delta.Files, nil)
	}
	if err == nil && work.merged.Conflict != nil {
		work.close()
		return nil, r.conflictOf(work.merged.Conflict)
	}
	return work, err
}

func (r *rowMerge) readSettings() (key []int, err error) {
	r.keepsEqualRows, err = rowconflict.KeepsEqualRows(r.result.Properties)
	if err != nil {
		return nil, errSetting{err, rowconflict.EqualRowsProperty}
	}
	// Once snapshots have expired, equal rows may be a change that was cherry-picked.
	r.keepsEqualRows = r.keepsEqualRows && r.source.comparableTo(r.base) && r.target.comparableTo(r.base)
	key, r.keyPaths, err = rowdelta.KeyOf(r.result, r.Key)
	if err != nil {
		return nil, errSetting{err, rowconflict.KeyProperty}
	}
	return key, r.checkKeyOfBase(key)
}

// checkKeyOfBase refuses a base that was made by another key, as only that one shows which of its rows conflicted.
func (r *rowMerge) checkKeyOfBase(key []int) error {
	own, paths, _ := rowdelta.KeyOf(r.Base, r.Key)
	if !r.IsBaseMade || len(own) == 0 || slices.Equal(own, key) {
		return nil
	}
	return hinted{
		error: r.sidesConflict("%s and %s have several merge bases, in which it has another key"),
		hint:  fmt.Sprintf("Merge its rows by that key with %s.", r.wording().KeyFlag(paths)),
	}
}

func (r *rowMerge) hasKey() bool { return len(r.keyPaths) > 0 }

// run has the rows of some files compared, and what comes of them written.
func (r *rowMerge) run(ctx context.Context, read, taken []*rowdelta.File) (*rowWork, error) {
	work := &rowWork{target: r.Target, shared: r.shared, read: read, taken: taken, insertRule: r.insertRule()}
	if len(read) == 0 {
		return work, nil
	}
	if rowdelta.Bytes(read) > r.MaxBytes {
		return r.runOnTrino(ctx, work)
	}
	comparison, err := r.comparisonOf(ctx, read)
	if err != nil {
		return nil, err
	}
	reader := rows.NewReader(ctx, r.Guard.ForCopying())
	defer reader.Close()
	work.seed = comparison.Seed
	work.merged, work.staged, err = reader.Merge(ctx, comparison, r.optionsFor(read), r.Progress)
	if err == nil {
		err = r.nameFiles(ctx, work)
	}
	if err != nil {
		work.close()
		return nil, err
	}
	return work, nil
}

func (r *rowMerge) optionsFor(read []*rowdelta.File) rows.MergeOptions {
	options := rows.MergeOptions{
		Prefer: r.Prefer, KeepsEqualRows: r.keepsEqualRows, IsUndo: r.Mode == format.Undo,
		FilesAgree: r.byFiles == nil && !r.mayHaveMovedRows(),
		IsWhole:    len(read) == len(r.delta.Files), ShownRows: r.ConflictRows, Inserts: r.insertRule(),
		Sides: [2]rows.History{r.sides[rows.Source].History, r.sides[rows.Target].History},
	}
	options.DoubtsKey = r.hasKey() && r.Prefer == "" && !options.IsUndo && r.byFiles != nil &&
		len(r.delta.ChangedBy(rows.Target)) > 0 && !r.isJudged
	switch {
	case r.hasKey() && r.MakesBase:
		options.KeepsConflicts, options.Prefer, options.DoubtsKey = true, "", false
	case r.hasKey() && r.IsBaseMade && r.Prefer == client.Both:
		options.Prefer = "" // if the base has both sides' versions of a row, each would remove the other's
	}
	if !r.IsDryRun {
		options.Output = datafile.OutputOf(r.result)
		options.Output.FileBytes = min(options.Output.FileBytes, maxFileBytes)
	}
	return options
}

func (r *rowMerge) comparisonOf(ctx context.Context, read []*rowdelta.File) (*rows.Comparison, error) {
	c, err := r.delta.Comparison(read)
	if err != nil {
		return nil, err
	}
	c.HasRowIDs = r.result.FormatVersion >= 3
	if c.HasRowIDs && !r.IsBaseMade {
		c.SharedRowIDs = rowdelta.SharedRowIDs(r.Base, r.Source, r.Target)
	}
	// A cherry-pick can leave the source's upgrade behind. Row ids that its files store would count after a later one.
	overlooksRowIDs := !c.HasRowIDs && r.Source.FormatVersion >= 3
	withInserts := r.filesWithInserts()
	for i, file := range read {
		c.Files[i].MayAdopt = r.mayAdopt(file) && !overlooksRowIDs
		c.Files[i].HoldsNoInserts = withInserts != nil && !withInserts[file.FileID]
	}
	if r.hasKey() || r.byFiles == nil || r.Mode == format.Undo {
		return c, nil
	}
	whole, err := r.delta.WholePartitions(ctx, read)
	if err != nil {
		return nil, err
	}
	for side, history := range r.sides {
		replaced, err := history.replacedPartitions(ctx, r.workspace)
		if err != nil {
			return nil, err
		}
		for i, file := range read {
			partition := &c.Partitions[c.Files[i].Partition]
			partition.IsWhole, partition.IsReplaced[side] = whole[file.Partition], replaced[file.Partition]
		}
	}
	return c, nil
}
