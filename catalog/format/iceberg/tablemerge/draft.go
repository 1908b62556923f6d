package tablemerge

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// draft is a snapshot in the making, on top of the result's current one.
type draft struct {
	*manifest.Builder
	table    *metadata.Table
	branch   string
	parent   *metadata.Snapshot
	snapshot *metadata.Snapshot
	// otherSchemas means that the snapshot gets the OtherSchemasKey if it adds data files.
	otherSchemas bool
}

func (m *tableMerge) nextSequence() int64 {
	if m.result.FormatVersion == 1 {
		return 0
	}
	return m.result.LastSequenceNumber + 1
}

// newDraft starts a snapshot on one of the table's own branches.
func (m *tableMerge) newDraft(branch string, sequence, nextRowID int64) *draft {
	t := m.result
	snapshot := &metadata.Snapshot{
		ID: 1 + rand.Int64N(1<<63-1), SequenceNumber: sequence,
		TimestampMS: m.Now.UnixMilli(), SchemaID: new(t.CurrentSchemaID), Summary: map[string]string{},
	}
	parent := headOf(t, branch)
	if parent != nil {
		snapshot.ParentID = new(parent.ID)
		snapshot.TimestampMS = max(snapshot.TimestampMS, parent.TimestampMS)
	}
	builder := m.workspace.NewBuilder(metafile.Folder(t.Location, t.Properties), t.FormatVersion, snapshot, nextRowID)
	builder.Mark = format.OwnMark(t.UUID)
	return &draft{Builder: builder, table: t, branch: branch, parent: parent, snapshot: snapshot}
}

// relist lists new manifests that have just these files, under a status. edit, unless nil, changes a copy of each.
func (d *draft) relist(
	ctx context.Context, files []*manifest.Entry, status manifest.Status, edit func(original, copied *manifest.Entry),
) error {
	chosen := setOf(files)
	for _, m := range manifestsOf(files) {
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

// keepAllBut lists the parent's manifests, rewriting those that have a file to remove. Its entry stays
// as a deleted one, which is how a writer that started earlier sees that it lost.
func (d *draft) keepAllBut(ctx context.Context, parent manifest.List, removed []*manifest.Entry) error {
	removing, affected := setOf(removed), map[manifest.Key]bool{}
	for _, m := range manifestsOf(removed) {
		affected[m.Key()] = true
	}
	count := 0
	for _, m := range parent {
		if !affected[m.Key()] {
			d.Keep(m)
			continue
		}
		err := d.Rewrite(ctx, m, func(entry *manifest.Entry) (*manifest.Entry, manifest.Status) {
			if removing[entry] {
				count++
				return entry, manifest.Deleted
			}
			return entry, manifest.Existing
		})
		if err != nil {
			return err
		}
	}
	if count != len(removed) {
		return conflictf("a file to remove is not listed exactly once in the table")
	}
	return nil
}

// finish makes the draft the head of its branch. It adds to the summary that the draft has.
func (d *draft) finish(operation string, r record, added, removed []*manifest.Entry) error {
	t := d.table
	if err := d.Finish(t.NextRowID); err != nil {
		return err
	}
	summary := d.snapshot.Summary
	summary["operation"] = operation
	r.writeTo(summary)
	if d.otherSchemas && slices.ContainsFunc(added, isData) {
		summary[metadata.OtherSchemasKey] = "true"
	}
	plus, minus := manifest.Sum(added), manifest.Sum(removed)
	d.writeCount("data-files", "deleted-", plus.DataFiles, minus.DataFiles)
	d.writeCount("records", "deleted-", plus.Rows, minus.Rows)
	d.writeCount("delete-files", "removed-", plus.DeleteFiles, minus.DeleteFiles)
	d.writeCount("position-deletes", "removed-", plus.PositionDeletes, minus.PositionDeletes)
	d.writeCount("equality-deletes", "removed-", plus.EqualityDeletes, minus.EqualityDeletes)
	d.writeCount("files-size", "removed-", plus.Bytes, minus.Bytes)

	t.Snapshots = append(t.Snapshots, d.snapshot)
	t.LastSequenceNumber = max(t.LastSequenceNumber, d.snapshot.SequenceNumber)
	if d.snapshot.AddedRows != nil {
		t.NextRowID += *d.snapshot.AddedRows
	}
	head := t.Refs[d.branch]
	head.SnapshotID, head.Type = d.snapshot.ID, "branch"
	t.Refs[d.branch] = head
	return nil
}

// uncopiedKeys start the summary keys that are not true of a copy.
var uncopiedKeys = []string{"tarn.", "total-", "manifests-", "entries-processed", "wap.id", engineOriginKey}

// copySummary starts the draft's summary from that of the snapshot which it replays.
func (d *draft) copySummary(original *metadata.Snapshot) {
	for key, value := range original.WithoutMarkers().Summary {
		if !slices.ContainsFunc(uncopiedKeys, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			d.snapshot.Summary[key] = value
		}
	}
}

func (d *draft) writeCount(what, removedPrefix string, added, removed int64) {
	summary := d.snapshot.Summary
	setPositive(summary, "added-"+what, added)
	setPositive(summary, removedPrefix+what, removed)
	// Engines answer some queries from totals, so one that is not known is left out.
	before := "0"
	if d.parent != nil {
		before = d.parent.Summary["total-"+what]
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
