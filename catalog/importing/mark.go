package importing

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// What this file computes is kept in Entry.Imported, so it is part of the stored format.

type hasher struct{ hash.Hash }

func newHasher() hasher { return hasher{sha256.New()} }

func (h hasher) add(texts ...string) {
	for _, text := range texts {
		fmt.Fprintf(h, "%d:%s", len(text), text)
	}
}

func (h hasher) String() string { return fmt.Sprintf("%x", h.Sum(nil)[:16]) }

// digest stands for a namespace's properties.
func digest(properties map[string]string) string {
	h := newHasher()
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		h.add(key, properties[key])
	}
	return h.String()
}

// mark stands for a Hive table, view or function, with its partitions. Each field is a digest.
type mark struct {
	// essence leaves out statistics, times and bookkeeping, which are no change that Tarn must keep.
	essence string
	// whole has those too, so that the source's new statistics arrive.
	whole  string
	source string
}

func (m mark) String() string { return m.essence + "." + m.whole + "." + m.source }

func parseMark(text string) (m mark) {
	m.essence, text, _ = strings.Cut(text, ".")
	m.whole, m.source, _ = strings.Cut(text, ".")
	return m
}

// markOf looks at the storages and the partitions among parts.
func markOf(entry *catalog.Entry, parts map[string]string, source string) (mark, error) {
	essence, whole, origin := newHasher(), newHasher(), newHasher()
	origin.add(source)
	definition, err := essenceOfDefinition(entry)
	if err != nil {
		return mark{}, err
	}
	essence.add(definition)
	whole.add(string(entry.Definition))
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
			return mark{}, err
		}
		essence.add(key, storages[p.Storage], p.Location, p.Folder, digest(hivetable.Without(p.Parameters, hivetable.IsIncidental)))
		whole.add(key, parts[key])
	}
	return mark{essence.String(), whole.String(), origin.String()}, nil
}

func essenceOfDefinition(entry *catalog.Entry) (string, error) {
	if entry.Kind == catalog.Function {
		return string(entry.Definition), nil
	}
	table, err := hivetable.Of(nil, entry)
	if err != nil {
		return "", err
	}
	table.CreateTime, table.LastAccessTime = 0, 0
	table.Parameters, table.Storage = hivetable.Without(table.Parameters, hivetable.IsIncidental), plainStorage(table.Storage)
	return string(table.Encode()), nil
}

func digestOfStorage(value string) (string, error) {
	var storage metastore.Storage
	if err := json.Unmarshal([]byte(value), &storage); err != nil {
		return "", fmt.Errorf("the storage of a partition cannot be decoded: %w", err)
	}
	data, err := json.Marshal(plainStorage(storage))
	h := newHasher()
	h.add(string(data))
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
