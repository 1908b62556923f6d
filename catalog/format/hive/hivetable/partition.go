package hivetable

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/versioning"
)

// Partition is a partition without its values, which are in its key. Its JSON is the stored format.
type Partition struct {
	// Storage is the hash by which its columns and formats are found.
	Storage string `json:"storage"`
	// Location is set if its files are outside the table's working directory. Else Folder is where they
	// are in it, or empty for the folder that has the partition's name.
	Location       string            `json:"location,omitempty"`
	Folder         string            `json:"folder,omitempty"`
	CreateTime     int32             `json:"created,omitempty"`
	LastAccessTime int32             `json:"accessed,omitempty"`
	Parameters     map[string]string `json:"parameters,omitempty"`
}

// DecodePartition returns nil for an absent part.
func DecodePartition(value string) (*Partition, error) {
	if value == "" {
		return nil, nil
	}
	p := &Partition{}
	return p, decode(value, p)
}

// Partition returns the partition with a key, or nil.
func (t *Table) Partition(ctx context.Context, key string) (*Partition, error) {
	value, err := t.Reader.Part(ctx, t.Entry.ID, PartitionSpace+key)
	if err != nil {
		return nil, err
	}
	return DecodePartition(value)
}

// Select yields the selected partitions in the order of their keys, each as its key and its stored value.
func (t *Table) Select(ctx context.Context, selection partition.Selection) iter.Seq2[versioning.Item, error] {
	return func(yield func(versioning.Item, error) bool) {
		for _, span := range selection.Ranges() {
			for part, err := range t.Reader.Parts(ctx, t.Entry.ID, PartitionSpace, PartitionSpace+span.From) {
				if err != nil {
					yield(part, err)
					return
				}
				part.Key = part.Key[len(PartitionSpace):]
				if span.To != "" && part.Key >= span.To {
					break
				}
				if selection.Match(partition.Values(part.Key)) && !yield(part, nil) {
					return
				}
			}
		}
	}
}

// SharedLocations yields the folders, of the table and of its partitions, that are in no working directory.
func (t *Table) SharedLocations(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if !t.IsIsolated() && !yield(DataLocation(&t.Table), nil) {
			return
		}
		for part, err := range t.Select(ctx, partition.Selection{}) {
			stored := &Partition{}
			if err == nil {
				stored, err = DecodePartition(part.Value)
			}
			if (err != nil || stored.Location != "") && !yield(stored.Location, err) {
				return
			}
		}
	}
}

// FolderOf returns where a partition's files are in the working directory, with a final slash, or ""
// if they are not in one.
func (d *Definition) FolderOf(key string, p *Partition) string {
	switch {
	case p == nil || p.Location != "" || !d.IsIsolated():
		return ""
	case p.Folder != "":
		return p.Folder + "/"
	}
	return d.Scheme().Name(partition.Values(key)) + "/"
}

// Restore returns a partition as clients know it, for a table whose directory is at root. Partitions
// share the slices and maps of their storage: do not change those.
func (t *Table) Restore(ctx context.Context, key string, p *Partition, root string) (metastore.Partition, error) {
	storage, known := t.storages[p.Storage]
	if !known {
		value, err := t.Reader.Part(ctx, t.Entry.ID, StorageSpace+p.Storage)
		if err == nil {
			err = decode(value, &storage)
		}
		if err != nil {
			return metastore.Partition{}, err
		}
		if t.storages == nil {
			t.storages = map[string]metastore.Storage{}
		}
		t.storages[p.Storage] = storage
	}
	return t.Assemble(key, p, storage, root), nil
}

// Assemble is Restore for one who has the storage.
func (d *Definition) Assemble(key string, p *Partition, storage metastore.Storage, root string) metastore.Partition {
	location := p.Location
	if folder := d.FolderOf(key, p); folder != "" {
		location = root + "/" + strings.TrimSuffix(folder, "/")
	}
	return metastore.Partition{
		Values: partition.Values(key), CreateTime: p.CreateTime, LastAccessTime: p.LastAccessTime,
		Storage: Located(storage, location), Parameters: p.Parameters,
	}
}

// Edits are changes to a table's parts, for catalog.Writer.EditParts.
type Edits map[string]string

// PutPartition sets a partition, whose Storage it fills in. A storage stays when its last partition
// goes: there are few, and a merge need not count who uses one.
func (e Edits) PutPartition(key string, p Partition, storage metastore.Storage) {
	value := encode(Unlocated(storage))
	hash := sha256.Sum256([]byte(value))
	p.Storage = hex.EncodeToString(hash[:10])
	e[StorageSpace+p.Storage], e[PartitionSpace+key] = value, encode(p)
}

// RemovePartition removes a partition and its statistics, but not its files.
func (e Edits) RemovePartition(key string) { e[PartitionSpace+key], e[StatisticsSpace+key] = "", "" }

// Statistics returns the column statistics of the partition with a key or, for "", of the table.
func (t *Table) Statistics(ctx context.Context, key string) (statistics metastore.Statistics, err error) {
	value, err := t.Reader.Part(ctx, t.Entry.ID, StatisticsSpace+key)
	if value == "" {
		return statistics, err
	}
	if err := metastore.Unmarshal([]byte(value), &statistics); err != nil {
		return statistics, catalog.Errorf(catalog.Internal, "the statistics of %s cannot be decoded: %w",
			t.Entry.Name, err)
	}
	return statistics, nil
}

// PutStatistics replaces column statistics. They are not JSON, which has no NaN or infinity.
func (e Edits) PutStatistics(key string, statistics metastore.Statistics) {
	e[StatisticsSpace+key] = ""
	if len(statistics.Columns) > 0 {
		stored := metastore.Statistics{Columns: statistics.Columns}
		stored.Of.LastAnalyzed = statistics.Of.LastAnalyzed
		e[StatisticsSpace+key] = string(metastore.Marshal(stored))
	}
}
