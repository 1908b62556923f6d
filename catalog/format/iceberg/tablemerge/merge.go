// Package tablemerge merges two versions of one Iceberg table against their base.
//
// The result is the target followed by the source's changes: the source's snapshots are replayed on
// top of the target's, and no data file is copied or rewritten. Whatever it cannot prove right is a
// Conflict. docs/merging.md gives the rules.
package tablemerge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// strictProperty, when true on either side, makes any change on both sides of a table a conflict.
const strictProperty = "tarn.merge.strict"

// Mode says how the three versions are related.
type Mode int

const (
	// Merge has a base that both sides descend from.
	Merge Mode = iota
	// Pick has the table before one commit as its base, and after it as its source.
	Pick
	// Undo has the table after some commits as its base, and before them as its source.
	Undo
)

// Conflict is the reason why a table cannot be merged.
type Conflict string

func (c Conflict) Error() string { return string(c) }

// Overlap is a Conflict over a partition to which the target only appended. Merging the target into
// the source first settles it.
type Overlap struct{ error }

func (o Overlap) Unwrap() error { return o.error }

func conflictf(format string, args ...any) error { return Conflict(fmt.Sprintf(format, args...)) }

// Input is one table to merge. Base is nil if both sides have the table and their base has not.
type Input struct {
	Base, Source, Target *metadata.Table
	// SourceName and TargetName are what reasons call the two sides.
	SourceName, TargetName string
	Mode                   Mode
	Strict                 bool
	Now                    time.Time
}

// Outcome is a merged table.
type Outcome struct {
	// Table is the input's very Source or Target if that will do. Otherwise it is an edited copy, whose
	// new manifests wait in the workspace, and which is yet to be made the target's successor.
	Table *metadata.Table
	// Note is something that the user should know, or empty.
	Note string
}

// merger is one run of Run or Take.
type merger struct {
	Input
	workspace *manifest.Workspace
	// The lineages of the current snapshots of Base, Source and Target.
	base, source, target *lineage
	result               *metadata.Table
	note                 string
	// hiddenDeletes means that the target has deleted rows although its files may be the base's.
	hiddenDeletes bool
	// otherSchemas means that snapshots which add files get the otherSchemasKey.
	otherSchemas bool
}

func newMerger(workspace *manifest.Workspace, in Input) *merger {
	m := &merger{Input: in, workspace: workspace}
	// What one version has expired, another may still know.
	known := snapshotsOf(in.Base, in.Source, in.Target)
	m.source, m.target = lineageOf(in.Source, known), lineageOf(in.Target, known)
	if in.Base != nil {
		m.base = lineageOf(in.Base, known)
	}
	return m
}

// Run merges a table. A Conflict, or any other error, leaves nothing in the workspace to write.
func Run(ctx context.Context, workspace *manifest.Workspace, in Input) (Outcome, error) {
	outcome, err := run(ctx, workspace, in)
	if err != nil {
		workspace.Discard()
	}
	return outcome, asConflict(err)
}

func asConflict(err error) error {
	if errors.Is(err, manifest.ErrUnreadable) {
		return conflictf("history that is needed cannot be read (%v)", err)
	}
	return err
}

func run(ctx context.Context, workspace *manifest.Workspace, in Input) (Outcome, error) {
	if in.Base == nil {
		var err error
		if in.Base, err = newMerger(workspace, in).inferBase(); err != nil {
			return Outcome{}, err
		}
	}
	m := newMerger(workspace, in)
	outcome, err := m.merge(ctx)
	if err != nil {
		return Outcome{}, err
	}
	return m.settleMarkers(ctx, outcome)
}

func (m *merger) merge(ctx context.Context) (Outcome, error) {
	workspace := m.workspace
	if m.Mode != Undo && sameDefinition(m.Base, m.Target) && m.base.head() == m.target.head() && m.canMovePointer() {
		return Outcome{Table: m.sourceWithTargetsStatistics()}, nil
	}
	err := asConflict(m.combine(ctx))
	if _, isConflict := errors.AsType[Conflict](err); !isConflict {
		return m.outcome(), err
	}
	// A replay leaves equal tables in different files. A side that only looks changed has no say.
	workspace.Discard()
	for _, pair := range [][2]*metadata.Table{{m.Source, m.Target}, {m.Base, m.Source}} {
		if same, err := Same(ctx, workspace, pair[0], pair[1]); same || err != nil {
			return Outcome{Table: m.Target}, err
		}
	}
	if same, failure := Same(ctx, workspace, m.Base, m.Target); !same || m.hiddenDeletes {
		return Outcome{}, cmp.Or(failure, err)
	}
	return m.take(ctx)
}

// combine makes the result from both sides' changes.
func (m *merger) combine(ctx context.Context) error {
	if m.Mode != Undo && (m.Strict || AsksForStrict(m.Source.Properties) || AsksForStrict(m.Target.Properties)) {
		if same, err := Same(ctx, m.workspace, m.Base, m.Target); err != nil {
			return err
		} else if !same {
			return conflictf("both %s and %s changed it, and a strict merge does not combine changes", m.SourceName, m.TargetName)
		}
	}
	if err := m.checkLineages(); err != nil {
		return err
	}
	m.result = m.Target.Clone()
	if err := m.mergeDefinition(); err != nil {
		return err
	}
	if err := m.checkDroppedColumns(ctx); err != nil {
		return err
	}
	if err := m.replay(ctx); err != nil {
		return err
	}
	if err := m.mergeRefs(); err != nil {
		return err
	}
	if err := m.mergeStatistics(ctx); err != nil {
		return err
	}
	return m.validate()
}

func (m *merger) addNote(note string) {
	if m.note == "" {
		m.note = note
	} else if !strings.Contains(m.note, note) {
		m.note += "; " + note
	}
}

// editable returns a copy of a merged table, to be made the target's successor.
func (m *merger) editable(merged *metadata.Table) *metadata.Table {
	table := merged.Clone()
	if merged == m.Source {
		table.MetadataLog = slices.Clone(m.Target.MetadataLog)
	}
	return table
}

// AsksForStrict reports whether a table's properties make every merge of it strict.
func AsksForStrict(properties map[string]string) bool {
	return strings.EqualFold(properties[strictProperty], "true")
}

func (m *merger) validate() error {
	if name := m.strandedPartitionField(); name != "" {
		return conflictf("the partition field %s needs a column that the result would not have", name)
	}
	trial := m.result.Clone()
	trial.Succeed(m.Target, "unused", m.Now)
	if err := trial.Validate(); err != nil {
		return conflictf("the changes of %s and %s do not fit together: %v", m.SourceName, m.TargetName, err)
	}
	return nil
}

func (m *merger) outcome() Outcome {
	if m.result != nil && sameDefinition(m.result, m.Target) && len(m.result.Snapshots) == len(m.Target.Snapshots) &&
		m.result.CurrentSnapshot() == m.Target.CurrentSnapshot() && sameStatistics(m.result, m.Target) {
		return Outcome{Table: m.Target, Note: m.note}
	}
	return Outcome{Table: m.result, Note: m.note}
}

// canMovePointer reports whether the source can stand in for the target: it continues the target's
// lineage, and gives out no id again.
func (m *merger) canMovePointer() bool {
	s, t := m.Source, m.Target
	return (len(m.target.ids) == 0 || m.source.holds(m.target.head())) && s.FormatVersion >= t.FormatVersion &&
		s.LastColumnID >= t.LastColumnID && s.LastPartitionID >= t.LastPartitionID &&
		s.LastSequenceNumber >= t.LastSequenceNumber && s.NextRowID >= t.NextRowID
}

// inferBase stands in for a base that lacks the table, as when its creation was cherry-picked.
func (m *merger) inferBase() (*metadata.Table, error) {
	if !sameDefinition(m.Source, m.Target) {
		return nil, conflictf("both %s and %s added it, and its definitions differ", m.SourceName, m.TargetName)
	}
	base := m.Source.Clone()
	delete(base.Refs, metadata.MainBranch)
	for _, snapshot := range m.source.snapshots {
		if m.target.holds(snapshot.ID) {
			base.Refs[metadata.MainBranch] = metadata.Ref{SnapshotID: snapshot.ID, Type: "branch"}
		}
	}
	if _, shared := base.Refs[metadata.MainBranch]; !shared && len(m.source.ids) > 0 && len(m.target.ids) > 0 {
		return nil, conflictf("both %s and %s added it, with rows that share no history", m.SourceName, m.TargetName)
	}
	return base, nil
}

// Same reports whether two versions of a table have the same definition and the same files.
func Same(ctx context.Context, workspace *manifest.Workspace, a, b *metadata.Table) (bool, error) {
	if !sameDefinition(a, b) {
		return false, nil
	}
	delta, err := workspace.Compare(ctx, a.CurrentSnapshot(), b.CurrentSnapshot())
	if errors.Is(err, manifest.ErrUnreadable) {
		return false, nil
	}
	return err == nil && delta.IsEmpty(), err
}
