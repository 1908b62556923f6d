// Package newsnapshot adds a snapshot to a table, with its manifests and its summary. It may import Iceberg's packages
// of metadata and files, catalog/format and what is below.
package newsnapshot

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// ErrNotListedOnce means that a file cannot be removed.
var ErrNotListedOnce = errors.New("a file to remove is not listed exactly once in the table")

// Draft is a snapshot in the making, on top of one of a table's own branches.
type Draft struct {
	*manifest.Builder
	// Table is the caller's own copy, which Commit changes.
	Table *metadata.Table
	// Parent is nil for the first snapshot.
	Parent, Snapshot *metadata.Snapshot
	// OmitsRemoved gives removed files no entry, so that a writer who needs them goes on to ask the catalog.
	OmitsRemoved bool
	branch       string
}

// Start returns a draft with the table's next sequence number. Rows without ids get theirs from nextRowID on.
func Start(workspace *manifest.Workspace, table *metadata.Table, branch string, nextRowID int64, now time.Time) *Draft {
	snapshot := &metadata.Snapshot{
		ID: 1 + rand.Int64N(1<<63-1), SequenceNumber: NextSequence(table),
		TimestampMS: now.UnixMilli(), SchemaID: new(table.CurrentSchemaID), Summary: map[string]string{},
	}
	parent := HeadOf(table, branch)
	if parent != nil {
		snapshot.ParentID = new(parent.ID)
		snapshot.TimestampMS = max(snapshot.TimestampMS, parent.TimestampMS)
	}
	folder := metafile.Folder(table.Location, table.Properties)
	builder := workspace.NewBuilder(folder, table.FormatVersion, snapshot, nextRowID)
	builder.Mark = format.OwnMark(table.UUID)
	return &Draft{Builder: builder, Table: table, Parent: parent, Snapshot: snapshot, branch: branch}
}

// NextSequence returns the sequence number of a table's next snapshot.
func NextSequence(table *metadata.Table) int64 {
	if table.FormatVersion == 1 {
		return 0
	}
	return table.LastSequenceNumber + 1
}

// HeadOf returns the snapshot of one of a table's own branches or, if it has no such branch, the current one.
func HeadOf(table *metadata.Table, branch string) *metadata.Snapshot {
	if ref, exists := table.Refs[branch]; exists {
		return table.Snapshot(ref.SnapshotID)
	}
	return table.CurrentSnapshot()
}

// Relist lists new manifests that have just these files, under a status. edit, unless nil, changes a copy of each.
func (d *Draft) Relist(
	ctx context.Context, files []*manifest.Entry, status manifest.Status, edit func(original, copied *manifest.Entry),
) error {
	chosen := manifest.SetOf(files)
	for _, m := range manifest.ListOf(files) {
		err := d.Rewrite(ctx, m, func(entry *manifest.Entry) (*manifest.Entry, manifest.Status) {
			if !chosen[entry] {
				return nil, 0
			}
			copied := *entry
			if edit != nil {
				edit(entry, &copied)
			}
			return &copied, status
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// KeepAllBut lists the parent's manifests, rewriting those that have a file to remove. Its entry stays
// as a deleted one, which is how a writer that started earlier sees that it lost.
func (d *Draft) KeepAllBut(ctx context.Context, parent manifest.List, removed []*manifest.Entry) error {
	removing, affected := manifest.SetOf(removed), map[manifest.Key]bool{}
	for _, m := range manifest.ListOf(removed) {
		affected[m.Key()] = true
	}
	count := 0
	for _, m := range parent {
		if !affected[m.Key()] {
			d.Keep(m)
			continue
		}
		err := d.Rewrite(ctx, m, func(entry *manifest.Entry) (*manifest.Entry, manifest.Status) {
			if !removing[entry] {
				return entry, manifest.Existing
			}
			count++
			if d.OmitsRemoved {
				return nil, 0
			}
			return entry, manifest.Deleted
		})
		if err != nil {
			return err
		}
	}
	if count != len(removed) {
		return ErrNotListedOnce
	}
	return nil
}

// Commit makes the draft the head of its branch. It adds to the summary that the draft has.
func (d *Draft) Commit(operation string, added, removed []*manifest.Entry) error {
	t := d.Table
	if err := d.Finish(t.NextRowID); err != nil {
		return err
	}
	d.Snapshot.Summary["operation"] = operation
	plus, minus := manifest.Sum(added), manifest.Sum(removed)
	d.writeCount("data-files", "deleted-", plus.DataFiles, minus.DataFiles)
	d.writeCount("records", "deleted-", plus.Rows, minus.Rows)
	d.writeCount("delete-files", "removed-", plus.DeleteFiles, minus.DeleteFiles)
	d.writeCount("position-deletes", "removed-", plus.PositionDeletes, minus.PositionDeletes)
	d.writeCount("equality-deletes", "removed-", plus.EqualityDeletes, minus.EqualityDeletes)
	d.writeCount("files-size", "removed-", plus.Bytes, minus.Bytes)

	t.Snapshots = append(t.Snapshots, d.Snapshot)
	t.LastSequenceNumber = max(t.LastSequenceNumber, d.Snapshot.SequenceNumber)
	if d.Snapshot.AddedRows != nil {
		t.NextRowID += *d.Snapshot.AddedRows
	}
	head := t.Refs[d.branch]
	head.SnapshotID, head.Type = d.Snapshot.ID, "branch"
	t.Refs[d.branch] = head
	return nil
}

func (d *Draft) writeCount(what, removedPrefix string, added, removed int64) {
	summary := d.Snapshot.Summary
	setPositive(summary, "added-"+what, added)
	setPositive(summary, removedPrefix+what, removed)
	// Engines answer some queries from totals, so one that is not known is left out.
	before := "0"
	if d.Parent != nil {
		before = d.Parent.Summary["total-"+what]
	}
	if total, err := strconv.ParseInt(before, 10, 64); err == nil && total+added >= removed {
		summary["total-"+what] = strconv.FormatInt(total+added-removed, 10)
	}
}

func setPositive(summary map[string]string, key string, count int64) {
	delete(summary, key)
	if count > 0 {
		summary[key] = strconv.FormatInt(count, 10)
	}
}
