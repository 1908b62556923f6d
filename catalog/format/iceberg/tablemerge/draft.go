package tablemerge

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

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

	otherSchemas bool
}

func (m *tableMerge) nextSequence() int64 {
	if m.result.FormatVersion == 1 {
		return 0
	}
	return m.result.LastSequenceNumber + 1
}

func (m *tableMerge) newDraft(sequence, nextRowID int64) *draft {
	return m.newDraftOn(metadata.MainBranch, sequence, nextRowID)
}

// newDraftOn starts a snapshot on one of the table's own branches.
func (m *tableMerge) newDraftOn(branch string, sequence, nextRowID int64) *draft {
	t := m.result
	d := &draft{table: t, branch: branch, parent: headOf(t, branch), otherSchemas: m.otherSchemas, snapshot: &metadata.Snapshot{
		ID: 1 + rand.Int64N(1<<63-1), SequenceNumber: sequence, TimestampMS: m.Now.UnixMilli(), SchemaID: new(t.CurrentSchemaID),
	}}
	if d.parent != nil {
		d.snapshot.ParentID, d.snapshot.TimestampMS = new(d.parent.ID), max(d.snapshot.TimestampMS, d.parent.TimestampMS)
	}
	d.Builder = m.workspace.NewBuilder(metafile.Folder(t.Location, t.Properties), t.FormatVersion, d.snapshot, nextRowID)
	return d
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

// finish makes the draft the head of its branch. copied is the snapshot that it replays, if any.
func (d *draft) finish(operation string, r record, copied *metadata.Snapshot, added, removed []*manifest.Entry) (*metadata.Snapshot, error) {
	t := d.table
	if err := d.Finish(t.NextRowID); err != nil {
		return nil, err
	}
	summary := map[string]string{}
	if copied != nil {
		for key, value := range copied.WithoutMarkers().Summary {
			if !slices.ContainsFunc(uncopiedKeys, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
				summary[key] = value
			}
		}
	}
	summary["operation"] = operation
	r.writeTo(summary)
	if d.otherSchemas && slices.ContainsFunc(added, isData) {
		summary[otherSchemasKey] = "true"
	}
	d.writeCounts(summary, manifest.Sum(added), manifest.Sum(removed))
	d.snapshot.Summary = summary

	t.Snapshots, t.LastSequenceNumber = append(t.Snapshots, d.snapshot), max(t.LastSequenceNumber, d.snapshot.SequenceNumber)
	if d.snapshot.AddedRows != nil {
		t.NextRowID += *d.snapshot.AddedRows
	}
	head := t.Refs[d.branch]
	head.SnapshotID, head.Type = d.snapshot.ID, "branch"
	if t.Refs == nil {
		t.Refs = map[string]metadata.Ref{}
	}
	t.Refs[d.branch] = head
	return d.snapshot, nil
}

// uncopiedKeys start the summary keys that are not true of a copy.
var uncopiedKeys = []string{"tarn.", "total-", "manifests-", "entries-processed", "wap.id", engineOriginKey}

func (d *draft) writeCounts(summary map[string]string, added, removed manifest.Totals) {
	for _, count := range []struct {
		addedKey, removedKey, totalKey string
		added, removed                 int64
	}{
		{"added-data-files", "deleted-data-files", "total-data-files", added.DataFiles, removed.DataFiles},
		{"added-records", "deleted-records", "total-records", added.Rows, removed.Rows},
		{"added-delete-files", "removed-delete-files", "total-delete-files", added.DeleteFiles, removed.DeleteFiles},
		{"added-position-deletes", "removed-position-deletes", "total-position-deletes", added.PositionDeletes, removed.PositionDeletes},
		{"added-equality-deletes", "removed-equality-deletes", "total-equality-deletes", added.EqualityDeletes, removed.EqualityDeletes},
		{"added-files-size", "removed-files-size", "total-files-size", added.Bytes, removed.Bytes},
	} {
		for key, value := range map[string]int64{count.addedKey: count.added, count.removedKey: count.removed} {
			if delete(summary, key); value > 0 {
				summary[key] = strconv.FormatInt(value, 10)
			}
		}
		// Engines answer some queries from totals, so one that is not known is left out.
		before := "0"
		if d.parent != nil {
			before = d.parent.Summary[count.totalKey]
		}
		if total, err := strconv.ParseInt(before, 10, 64); err == nil && total+count.added >= count.removed {
			summary[count.totalKey] = strconv.FormatInt(total+count.added-count.removed, 10)
		}
	}
}
