// Package tablemerge merges two versions of one Iceberg table against their base.
//
// The result is the target followed by the source's changes: the source's snapshots are replayed on
// top of the target's, and no data file is read. Where that could be wrong, the rows are compared and
// merged. Whatever it cannot prove right is a Conflict. docs/merging.md gives the rules. It may import
// Iceberg's packages but the root, catalog/format and what is below.
package tablemerge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/threeway"
)

// Conflict is the reason why a table cannot be merged.
type Conflict string

func (c Conflict) Error() string { return string(c) }

func conflictf(text string, args ...any) error { return Conflict(fmt.Sprintf(text, args...)) }

// input is one table to merge. Base is nil if both sides have the table and their base has not.
type input struct {
	Base, Source, Target *metadata.Table
	// SourceName and TargetName are what reasons call the two sides.
	SourceName, TargetName string
	IsSourceBranch         bool
	Mode                   format.MergeMode
	Strict                 bool
	Now                    time.Time
	MakesBase, IsBaseMade  bool
	HasPickedFromTarget    func(context.Context) (bool, error)
	rowInput
}

// tableMerge is the merge, or the take, of one table. It yields the input's very Source or Target if that will do,
// or else an edited copy, whose new manifests wait in the workspace, and which is yet to succeed the target.
type tableMerge struct {
	input
	workspace *manifest.Workspace
	// The lineages of the current snapshots of Base, Source and Target.
	base, source, target *lineage
	result               *metadata.Table
	note                 string // what the user should know, or empty
	// Base and Source have the target's field ids while they are merged.
	storedBase, storedSource stored
	// rowWork is nil unless rows were compared.
	rowWork *rowWork
	// lastInserts is the latest append that was written as a part of the snapshot after it.
	lastInserts *metadata.Snapshot
	// continuesBase means that a merge takes a source that has built on the base, and so replaces nothing.
	continuesBase bool
}

func newTableMerge(workspace *manifest.Workspace, in input) *tableMerge {
	m := &tableMerge{input: in, workspace: workspace}
	// What one version has expired, another may still know.
	known := snapshotsOf(in.Base, in.Source, in.Target)
	m.source, m.target = lineageOf(in.Source, known), lineageOf(in.Target, known)
	if in.Base != nil {
		m.base = lineageOf(in.Base, known)
	}
	return m
}

func historyUnreadable(err error) error {
	return hinted{error: conflictf("history that is needed cannot be read (%v)", err), isUnreadable: true}
}

func asConflict(err error) error {
	if errors.Is(err, manifest.ErrUnreadable) {
		return historyUnreadable(err)
	}
	return err
}

// mergeTables makes a three-way merge. After an error the workspace may hold manifests that are of no use.
func (m *tableMerge) mergeTables(ctx context.Context) (merged *metadata.Table, err error) {
	if m.Base == nil {
		m.Base, err = m.inferBase()
		if err != nil {
			return nil, err
		}
		m.base = lineageOf(m.Base, snapshotsOf(m.Source, m.Target))
	}
	merged, err = m.merge(ctx)
	if err != nil {
		return nil, err
	}
	return m.settleMarkers(ctx, merged)
}

func (m *tableMerge) merge(ctx context.Context) (*metadata.Table, error) {
	m.alignFieldIDs()
	isTargetUnchanged := sameDefinition(m.Base, m.Target) && m.base.head() == m.target.head()
	if m.Mode != format.Undo && isTargetUnchanged && m.canMovePointer() && !m.isRenumbered() {
		return m.sourceWithTargetsStatistics(), nil
	}
	err := asConflict(m.combine(ctx))
	m.Base, m.Source = m.storedBase.table, m.storedSource.table
	if _, isConflict := errors.AsType[Conflict](err); !isConflict {
		return m.outcome(), err
	}
	m.workspace.Discard()
	m.rowWork.close()
	m.note, m.rowWork = "", nil
	switch winner, failure := m.onlyChangedSide(ctx); {
	case failure != nil:
		return nil, failure
	case winner == m.Target, winner == nil && onlyCompacts(m.Source, m.Base):
		return m.Target, nil
	case winner == nil && !onlyCompacts(m.Target, m.Base):
		return nil, err
	}
	m.continuesBase = m.Mode == format.Merge && m.source.continues(m.base)
	return m.take(ctx)
}

// onlyChangedSide returns the side that has all changes, or nil. A replay leaves equal tables in different
// manifests, and a side that only looks changed has no say.
func (m *tableMerge) onlyChangedSide(ctx context.Context) (*metadata.Table, error) {
	base, source := m.storedBase.table, m.storedSource.table
	if same, err := sameTable(ctx, m.workspace, source, m.Target); same || err != nil {
		return ifSame(same, m.Target), err
	}
	if same, err := sameTable(ctx, m.workspace, base, source); same || err != nil {
		return ifSame(same, m.Target), err
	}
	same, err := sameTable(ctx, m.workspace, base, m.Target)
	return ifSame(same, source), err
}

func ifSame(same bool, table *metadata.Table) *metadata.Table {
	if same {
		return table
	}
	return nil
}

// isOneSided reports whether one side's version will do as it is. With other field ids, the source's would end the
// target's snapshots, and mislead a writer that is running. Nor will it do if only rows tell what it has appended.
func (m *tableMerge) isOneSided(ctx context.Context) (bool, error) {
	winner, err := m.onlyChangedSide(ctx)
	if winner == nil || winner == m.Target || m.isRenumbered() || err != nil {
		return winner == m.Target, err
	}
	if !m.servesStreams() || !m.source.comparableTo(m.target) {
		return true, nil
	}
	_, found := m.appendSpans(m.streamedChanges(m.target), nil)
	return found.isExact, nil
}

func (m *tableMerge) combine(ctx context.Context) error {
	isStrict := m.Strict || format.AsksForStrict(m.Source.Properties) || format.AsksForStrict(m.Target.Properties)
	if isStrict && m.Mode != format.Undo {
		same, err := sameTable(ctx, m.workspace, m.Base, m.Target)
		if err != nil {
			return err
		}
		if !same && !onlyCompacts(m.Target, m.Base) {
			return m.sidesConflict("both %s and %s changed it, and a strict merge does not combine changes")
		}
	}
	if err := m.checkUndonePicks(ctx); err != nil {
		return err
	}
	replaced := m.checkReplacement()
	if err := m.combineDefinitions(ctx); err != nil {
		return cmp.Or(replaced, err)
	}
	if replaced != nil {
		// The definitions merge, so a key is all that is missing.
		return hinted{error: replaced, hint: fmt.Sprintf("Merge its rows by a key with --key %s=COLUMNS.", m.Name)}
	}
	if err := m.mergeChanges(ctx); err != nil {
		return err
	}
	refs, conflicts := threeway.MapFunc(refsOf(m.Base), refsOf(m.Source), refsOf(m.Target), metadata.Ref.Equal)
	if conflicts != nil {
		return m.bothChanged("its own branch or tag " + strings.Join(conflicts, ", "))
	}
	if m.isRenumbered() && !maps.EqualFunc(refs, refsOf(m.Target), metadata.Ref.Equal) {
		return m.sidesConflict("%s changed its own branches or tags, whose files have field ids that %s uses otherwise")
	}
	return m.complete(ctx, refs)
}

// combineDefinitions starts the result.
func (m *tableMerge) combineDefinitions(ctx context.Context) error {
	if err := m.checkNamesakes(); err != nil {
		return err
	}
	m.result = m.Target.Clone()
	if err := m.mergeDefinition(); err != nil {
		return err
	}
	return m.checkDroppedColumns(ctx)
}

// sidesConflict gives the names of the source and the target to the first two verbs.
func (m *tableMerge) sidesConflict(text string, args ...any) error {
	return conflictf(text, append([]any{m.SourceName, m.TargetName}, args...)...)
}

func (m *tableMerge) addNote(note string) {
	if m.note == "" {
		m.note = note
	} else if !strings.Contains(m.note, note) {
		m.note += "; " + note
	}
}

// editable returns a copy of a merged table, to be made the target's successor.
func (m *tableMerge) editable(merged *metadata.Table) *metadata.Table {
	table := merged.Clone()
	if merged == m.Source {
		table.MetadataLog = slices.Clone(m.Target.MetadataLog)
	}
	return table
}

// complete gives a result that has its rows the refs and statistics, and validates it.
func (m *tableMerge) complete(ctx context.Context, refs map[string]metadata.Ref) error {
	if err := m.setRefs(refs); err != nil {
		return err
	}
	if err := m.mergeStatistics(ctx); err != nil {
		return err
	}
	if name := m.partitionFieldWithoutColumn(); name != "" {
		return conflictf("the partition field %s needs a column that the result would not have", name)
	}
	trial := m.result.Clone()
	trial.Succeed(m.Target, "unused", m.Now)
	if err := trial.Validate(); err != nil {
		return m.sidesConflict("the changes of %s and %s do not fit together: %v", err)
	}
	return nil
}

func (m *tableMerge) outcome() *metadata.Table {
	if m.result != nil && sameDefinition(m.result, m.Target) && len(m.result.Snapshots) == len(m.Target.Snapshots) &&
		m.result.CurrentSnapshot() == m.Target.CurrentSnapshot() && sameStatistics(m.result, m.Target) {
		return m.Target
	}
	return m.result
}

// canMovePointer reports whether the source can stand in for the target: it continues the target's
// lineage, and gives out no id again.
func (m *tableMerge) canMovePointer() bool {
	s, t := m.Source, m.Target
	return (len(m.target.ids) == 0 || m.source.holds(m.target.head())) && s.FormatVersion >= t.FormatVersion &&
		s.LastColumnID >= t.LastColumnID && s.LastPartitionID >= t.LastPartitionID &&
		s.LastSequenceNumber >= t.LastSequenceNumber && s.NextRowID >= t.NextRowID
}

// inferBase stands in for a base that lacks the table, as when its creation was cherry-picked.
func (m *tableMerge) inferBase() (*metadata.Table, error) {
	if !sameDefinition(m.Source, m.Target) {
		return nil, m.sidesConflict("both %s and %s added it, and its definitions differ")
	}
	base := m.Source.Clone()
	delete(base.Refs, metadata.MainBranch)
	for _, snapshot := range m.source.snapshots {
		if m.target.holds(snapshot.ID) {
			base.Refs[metadata.MainBranch] = metadata.Ref{SnapshotID: snapshot.ID, Type: "branch"}
		}
	}
	if _, shared := base.Refs[metadata.MainBranch]; !shared && len(m.source.ids) > 0 && len(m.target.ids) > 0 {
		return nil, m.sidesConflict("both %s and %s added it, with rows that share no history")
	}
	return base, nil
}

// sameTable reports whether two versions of a table have the same definition and the same files.
func sameTable(ctx context.Context, workspace *manifest.Workspace, a, b *metadata.Table) (bool, error) {
	if !sameDefinition(a, b) {
		return false, nil
	}
	delta, err := workspace.Compare(ctx, a.CurrentSnapshot(), b.CurrentSnapshot())
	if errors.Is(err, manifest.ErrUnreadable) {
		return false, nil
	}
	return err == nil && delta.IsEmpty(), err
}
