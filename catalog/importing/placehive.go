package importing

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

// placeHive decides about a Hive table, view or function that Tarn has too.
func (p placement) placeHive(ctx context.Context, c *candidate, mine *catalog.Entry) (verdict, error) {
	parts, err := p.partitionParts(ctx, mine)
	if err != nil {
		return verdict{}, err
	}
	ours, err := markOf(mine, parts, "")
	if err != nil {
		return verdict{}, err
	}
	base, theirs := parseMark(mine.Imported), parseMark(c.entry.Imported)
	switch {
	case theirs.essence == base.essence && ours.essence != base.essence:
		return verdict{outcome: Unchanged, reason: changedInTarn}, nil
	case theirs.whole == base.whole:
		return verdict{outcome: Unchanged}, nil
	case ours.essence == theirs.essence: // nothing is lost, whoever changed what
	case theirs.source != base.source && !sameFiles(c, mine):
		return skip("its name is taken by a %s from another source: drop or rename that one", mine.Kind)
	case ours.essence != base.essence:
		return skip(changedInBoth)
	}
	edits, counts := difference(parts, c.parts)
	edits[hivetable.StatisticsSpace] = "" // they describe the table as it was
	mine.Definition, mine.Imported = c.entry.Definition, c.entry.Imported
	return verdict{outcome: Updated, partitions: counts}, p.put(ctx, mine, edits)
}

// sameFiles tells one metastore under two addresses from two that have a table of one name.
func sameFiles(c *candidate, mine *catalog.Entry) bool {
	if mine.Kind != catalog.Table {
		return false
	}
	table, err := hivetable.Of(nil, mine)
	return err == nil && hivetable.SameLocation(hivetable.DataLocation(&table.Table), hivetable.DataLocation(c.Table))
}

// partitionParts returns an entry's partitions and their storages.
func (p placement) partitionParts(ctx context.Context, entry *catalog.Entry) (map[string]string, error) {
	parts := map[string]string{}
	for _, space := range []string{hivetable.StorageSpace, hivetable.PartitionSpace} {
		for part, err := range p.w.Start().Parts(ctx, entry.ID, space, "") {
			if err != nil {
				return nil, err
			}
			parts[part.Key] = part.Value
		}
	}
	return parts, nil
}

// difference returns the edits that turn one set of partitions into another. One that changes loses
// its column statistics.
func difference(from, to map[string]string) (edits hivetable.Edits, counts Counts) {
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
