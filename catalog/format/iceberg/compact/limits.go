package compact

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// habitAge is how long a table's history counts as a sign of what its writers will do next.
const habitAge = 7 * 24 * time.Hour

// Obstacle goes by the table's metadata alone.
func (c *Compactor) Obstacle(ctx context.Context, version format.Version, isAsked bool) (string, error) {
	file, err := c.Metadata.Of(ctx, version.Entry)
	if err != nil {
		return "", err
	}
	if reason := obstacleIn(file.Table); reason != "" || isAsked {
		return reason, nil
	}
	return mannersIn(file.Table, c.Now()), nil
}

func obstacleIn(table *metadata.Table) string {
	if name := table.ORCProperty(); name != "" {
		return "its " + name + " is orc, and Tarn reads only Parquet and Avro"
	}
	if table.Properties["encryption.key-id"] != "" {
		return "it is encrypted"
	}
	for _, column := range table.CurrentSchema().Columns() {
		if strings.HasPrefix(strings.ToLower(column.Field.Type.Primitive), "geo") {
			return fmt.Sprintf("Tarn cannot write the type %s of its column %s", column.Field.Type, column.Path)
		}
	}
	if head := table.CurrentSnapshot(); head != nil && head.Summary["dependsOnTables"] != "" {
		return "it holds a materialized view of Trino's, which a new snapshot would make stale"
	}
	return ""
}

// mannersIn says why a compaction that nobody has asked for would be in someone's way.
func mannersIn(table *metadata.Table, now time.Time) string {
	if strings.EqualFold(table.Properties["write.format.default"], "avro") {
		return "its write.format.default is avro, and Tarn writes Parquet"
	}
	if reason := unpublishedIn(table, now); reason != "" {
		return reason
	}
	if column := widenedColumn(table); column != "" {
		return "its column " + column + " was widened after the last write, and a revert of that needs the old files"
	}
	if slices.ContainsFunc(recent(table, now), isEnginesCompaction) {
		return "an engine has compacted it in the last 7 days, and its next run could collide with Tarn's"
	}
	return ""
}

// widenedColumn returns one whose type has changed since the current snapshot, or "".
func widenedColumn(table *metadata.Table) string {
	head := table.CurrentSnapshot()
	if head == nil || head.SchemaID == nil || table.Schema(*head.SchemaID) == nil {
		return ""
	}
	written := map[int]string{}
	for _, column := range table.Schema(*head.SchemaID).Columns() {
		written[column.Field.ID] = column.Field.Type.Primitive
	}
	for _, column := range table.CurrentSchema().Columns() {
		if old, existed := written[column.Field.ID]; existed && old != column.Field.Type.Primitive {
			return column.Path
		}
	}
	return ""
}

// unpublishedIn names the work that can get into a table only while that keeps its current snapshot, or returns "".
func unpublishedIn(table *metadata.Table, now time.Time) string {
	head := table.CurrentSnapshot()
	for _, name := range slices.Sorted(maps.Keys(table.Refs)) {
		isOwnBranch := name != metadata.MainBranch && table.Refs[name].Type == "branch"
		if isOwnBranch && slices.Contains(table.Ancestry(name), head) {
			return "its own branch " + name + " could no longer be fast-forwarded into it"
		}
	}
	for _, s := range table.Snapshots {
		isNext := head != nil && s.ParentID != nil && *s.ParentID == head.ID
		isRecent := now.Sub(time.UnixMilli(s.TimestampMS)) <= habitAge
		if isNext && isRecent && s.Summary["wap.id"] != "" && s.Operation() != "append" {
			return fmt.Sprintf("its staged snapshot %d could no longer be published", s.ID)
		}
	}
	return ""
}

// recent returns the snapshots of the last habitAge, newest first.
func recent(table *metadata.Table, now time.Time) []*metadata.Snapshot {
	isOld := func(s *metadata.Snapshot) bool { return now.Sub(time.UnixMilli(s.TimestampMS)) > habitAge }
	return slices.DeleteFunc(table.Ancestry(metadata.MainBranch), isOld)
}

// isEnginesCompaction leaves out those that a merge has brought from another branch.
func isEnginesCompaction(s *metadata.Snapshot) bool {
	return isRewrite(s) && !isTarnsRewrite(s) && s.Summary["deleted-data-files"] != ""
}

// findFreedoms also returns a note for each reason for which small files stay.
func (r *run) findFreedoms(ctx context.Context, entries []*manifest.Entry) (map[*manifest.Entry]freedom, error) {
	freedomOf, listings := map[*manifest.Entry]freedom{}, map[manifest.FileID]int{}
	for _, entry := range entries {
		listings[entry.FileID]++
	}
	dropped, droppedAfter := droppedColumn(r.table)
	left := map[string]int{}
	for _, entry := range entries {
		reason, err := r.whyItStays(ctx, entry, listings[entry.FileID])
		switch {
		case err != nil:
			return nil, err
		case reason != "":
			freedomOf[entry] = mustStay
		case entry.IsData() && dropped != "" && entry.FileSequence <= droppedAfter:
			freedomOf[entry] = mayFold
			reason = "the column " + dropped + " was dropped lately, and undoing that needs its values"
		}
		if reason != "" && entry.IsData() && datafile.IsSmall(entry, r.targetBytes) {
			left[reason]++
		}
	}
	unreadable := manifest.IndexOf(r.table, func(e *manifest.Entry) bool {
		return e.IsDelete() && freedomOf[e] == mustStay && !r.inherited[e.FileID]
	}, entries)
	for _, entry := range entries {
		if entry.IsData() && len(unreadable.All) > 0 && len(unreadable.Applying(entry)) > 0 {
			freedomOf[entry] = mustStay
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(left)) {
		note := fmt.Sprintf("Left %s: %s.", words.Count(left[reason], "small file"), reason)
		r.result.Notes = append(r.result.Notes, note)
	}
	return freedomOf, nil
}

func (r *run) whyItStays(ctx context.Context, entry *manifest.Entry, listings int) (string, error) {
	switch {
	case r.inherited[entry.FileID]:
		return "an older branch has the same files, and compacts them. Merge it into this one to get the result", nil
	case entry.IsEncrypted || !entry.Format.IsReadable() && !entry.IsVector:
		return "Tarn reads only Parquet and Avro files that are not encrypted", nil
	case listings > 1:
		return "the table lists them twice", nil
	}
	err := r.Guard.CheckRewrite(ctx, entry.Path)
	if err == nil {
		err = r.Metadata.Storage().Check(entry.Path)
	}
	if err != nil && catalog.KindOf(err).IsRefusal() {
		return "they lie outside the table's folders", nil
	}
	return "", err
}

// droppedColumn returns a column that the table has lost since one of its snapshots, and that snapshot's number.
func droppedColumn(table *metadata.Table) (path string, sequence int64) {
	isPresent, isChecked := map[int]bool{}, map[int]bool{}
	for _, column := range table.CurrentSchema().Columns() {
		isPresent[column.Field.ID] = true
	}
	for _, snapshot := range table.Ancestry(metadata.MainBranch) {
		if snapshot.SchemaID == nil || isChecked[*snapshot.SchemaID] || table.Schema(*snapshot.SchemaID) == nil {
			continue
		}
		isChecked[*snapshot.SchemaID] = true
		for _, column := range table.Schema(*snapshot.SchemaID).Columns() {
			if !isPresent[column.Field.ID] {
				return column.Path, snapshot.SequenceNumber
			}
		}
	}
	return "", 0
}
