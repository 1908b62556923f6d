package hive

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

func (e *foreignEntry) Reimport(ctx context.Context, version format.Version) (result format.Reimported, err error) {
	mine, parts := version.Entry, map[string]string{}
	if err := readParts(ctx, version, hivetable.StorageSpace, parts); err != nil {
		return result, err
	}
	if err := readParts(ctx, version, hivetable.PartitionSpace, parts); err != nil {
		return result, err
	}
	ours, err := fingerprintOf(mine, parts, "")
	if err != nil {
		return result, err
	}
	base, theirs := parseFingerprint(mine.Imported), parseFingerprint(e.Entry.Imported)
	switch {
	case theirs.content == base.content && ours.content != base.content:
		return format.Reimported{Note: format.ChangedInTarn}, nil
	case theirs.whole == base.whole:
		return result, nil
	case ours.content == theirs.content: // nothing is lost, whoever changed what
	case theirs.source != base.source && !e.hasFilesOf(mine):
		return result, invalid("its name is taken by a %s from another source: drop or rename that one", mine.Kind)
	case ours.content != base.content:
		return result, format.ErrChangedInBoth
	}
	edits, counts := partitionEdits(parts, e.Parts)
	edits[hivetable.StatisticsSpace] = "" // they describe the table as it was
	mine.Definition, mine.Imported = e.Entry.Definition, e.Entry.Imported
	return format.Reimported{IsChanged: true, Edits: edits, Partitions: counts}, nil
}

// hasFilesOf tells one metastore under two addresses from two that have a table of one name.
func (e *foreignEntry) hasFilesOf(mine *catalog.Entry) bool {
	if mine.Kind != catalog.Table {
		return false
	}
	table, err := hivetable.Of(nil, mine)
	return err == nil && hivetable.SameLocation(hivetable.DataLocation(&table.Table), hivetable.DataLocation(e.table))
}

func readParts(ctx context.Context, version format.Version, space string, into map[string]string) error {
	for part, err := range version.Reader.Parts(ctx, version.Entry.ID, space, "") {
		if err != nil {
			return err
		}
		into[part.Key] = part.Value
	}
	return nil
}

// partitionEdits returns the edits that turn one set of partitions into another. One that changes loses
// its column statistics.
func partitionEdits(from, to map[string]string) (edits hivetable.Edits, counts client.ImportedPartitions) {
	edits = hivetable.Edits{}
	for part, value := range to {
		if from[part] == value {
			continue
		}
		if key, isPartition := strings.CutPrefix(part, hivetable.PartitionSpace); isPartition && from[part] == "" {
			counts.Added++
		} else if isPartition {
			counts.Changed++
			edits.RemovePartition(key)
		}
		edits[part] = value
	}
	for part := range from {
		if key, isPartition := strings.CutPrefix(part, hivetable.PartitionSpace); isPartition && to[part] == "" {
			counts.Dropped++
			edits.RemovePartition(key)
		}
	}
	return edits, counts
}
