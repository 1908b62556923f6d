package hive

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Reimport compares three ways: what was last imported, what Tarn has now, and what the source has.
func (e *foreignEntry) Reimport(ctx context.Context, version format.Version) (result format.Reimported, err error) {
	mine, parts := version.Entry, map[string]string{}
	for _, space := range []string{hivetable.StorageSpace, hivetable.PartitionSpace} {
		for part, err := range version.Reader.Parts(ctx, mine.ID, space, "") {
			if err != nil {
				return result, err
			}
			parts[part.Key] = part.Value
		}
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
		return result, catalog.Invalidf("its name is taken by a %s from another source: drop or rename that one",
			mine.Kind)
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
	return err == nil && hivetable.SameLocation(table.Location(), hivetable.DataLocation(e.table))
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

// A fingerprint is kept in Entry.Imported, so it is part of the stored format.

// fingerprint stands for a Hive table, view or function, with its partitions. Each field is a digest.
type fingerprint struct {
	// content leaves out statistics, times and bookkeeping, which are no change that Tarn must keep.
	content string
	// whole has those too, so that the source's new statistics arrive.
	whole  string
	source string
}

func (m fingerprint) String() string { return m.content + "." + m.whole + "." + m.source }

func parseFingerprint(text string) (m fingerprint) {
	m.content, text, _ = strings.Cut(text, ".")
	m.whole, m.source, _ = strings.Cut(text, ".")
	return m
}

// fingerprintOf looks at the storages and the partitions among parts.
func fingerprintOf(entry *catalog.Entry, parts map[string]string, source string) (fingerprint, error) {
	content, whole, origin := format.NewHasher(), format.NewHasher(), format.NewHasher()
	origin.Add(source)
	definition, err := plainDefinition(entry)
	if err != nil {
		return fingerprint{}, err
	}
	content.Add(definition)
	whole.Add(string(entry.Definition))
	storages := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(parts)) {
		if !strings.HasPrefix(key, hivetable.PartitionSpace) {
			continue
		}
		p, err := hivetable.DecodePartition(parts[key])
		if err == nil && storages[p.Storage] == "" {
			storages[p.Storage], err = digestOfStorage(parts[hivetable.StorageSpace+p.Storage])
		}
		if err != nil {
			return fingerprint{}, err
		}
		parameters := hivetable.Without(p.Parameters, hivetable.IsIncidental)
		content.Add(key, storages[p.Storage], p.Location, p.Folder, format.DigestProperties(parameters))
		whole.Add(key, parts[key])
	}
	return fingerprint{content.String(), whole.String(), origin.String()}, nil
}

func plainDefinition(entry *catalog.Entry) (string, error) {
	if entry.Kind == catalog.Function {
		return string(entry.Definition), nil
	}
	table, err := hivetable.Of(nil, entry)
	if err != nil {
		return "", err
	}
	table.CreateTime, table.LastAccessTime = 0, 0
	table.Parameters = hivetable.Without(table.Parameters, hivetable.IsIncidental)
	table.Storage = plainStorage(table.Storage)
	return string(table.Encode()), nil
}

func digestOfStorage(value string) (string, error) {
	var storage metastore.Storage
	if err := json.Unmarshal([]byte(value), &storage); err != nil {
		return "", fmt.Errorf("the storage of a partition cannot be decoded: %w", err)
	}
	data, err := json.Marshal(plainStorage(storage))
	h := format.NewHasher()
	h.Add(string(data))
	return h.String(), err
}

// plainStorage has one spelling for "none", where engines that send a definition back have several.
func plainStorage(storage metastore.Storage) metastore.Storage {
	if storage.Skew != nil && len(storage.Skew.Columns) == 0 {
		storage.Skew = nil
	}
	storage.Buckets, storage.SerDe.Name = max(storage.Buckets, 0), ""
	return storage
}
