package hive

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// maxPartitions bounds the partitions in one reply. Their names have no bound.
const maxPartitions = 250_000

// PartitionQuery selects partitions of a table, by one of its first four fields or else all of them.
type PartitionQuery struct {
	// Values are those of one partition, and Names those of several.
	Values []string
	Names  []string
	// Spec holds leading values, of which an empty one stands for any.
	Spec   []string
	Filter string

	// Limit, if set, keeps that many.
	Limit *int
	// BeforeWrite marks the calls that engines make before they write a partition, and not to read it.
	BeforeWrite bool
	// WithStatistics adds each one's column statistics.
	WithStatistics bool
}

func (p PartitionQuery) isExact() bool { return p.Values != nil || p.Names != nil }

// keysOf returns the keys that an exact selection names, in order. A name that fits no partition of
// the table is passed over.
func keysOf(table *hivetable.Table, p PartitionQuery) (keys []string, err error) {
	scheme := table.Scheme()
	if p.Values != nil {
		key, err := scheme.Key(p.Values)
		return []string{key}, err
	}
	for _, name := range p.Names {
		if key, ok := table.KeyOfFolder(name); ok {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

// selected yields the stored partitions that a selection names, up to its limit.
func selected(ctx context.Context, table *hivetable.Table, p PartitionQuery) iter.Seq2[versioning.Item, error] {
	return func(yield func(versioning.Item, error) bool) {
		parts, err := candidates(ctx, table, p)
		if err != nil {
			yield(versioning.Item{}, err)
			return
		}
		count := 0
		for part, err := range parts {
			if count++; p.Limit != nil && count > *p.Limit || !yield(part, err) || err != nil {
				return
			}
		}
	}
}

func candidates(ctx context.Context, table *hivetable.Table, p PartitionQuery) (iter.Seq2[versioning.Item, error], error) {
	if !p.isExact() {
		selection, err := table.Scheme().Filter(p.Filter)
		if p.Spec != nil {
			selection, err = table.Scheme().Spec(p.Spec)
		}
		return table.Select(ctx, selection), err
	}
	keys, err := keysOf(table, p)
	return func(yield func(versioning.Item, error) bool) {
		for _, key := range keys {
			value, err := table.Reader.Part(ctx, table.Entry.ID, hivetable.PartitionSpace+key)
			if (value != "" || err != nil) && !yield(versioning.Item{Key: key, Value: value}, err) {
				return
			}
		}
	}, err
}

func restore(ctx context.Context, table *hivetable.Table, part versioning.Item, root string) (*hivetable.Partition, metastore.Partition, error) {
	stored, err := hivetable.DecodePartition(part.Value)
	if err != nil {
		return nil, metastore.Partition{}, err
	}
	restored, err := table.Restore(ctx, part.Key, stored, root)
	return stored, restored, err
}

func (t *resolved) spell(p metastore.Partition) metastore.Partition {
	p.Database, p.Table, p.Catalog = t.Database, t.Name, t.Catalog
	return p
}

// Names returns the names of the selected partitions, in order.
func (s Partitions) Names(ctx context.Context, caller catalog.Caller, at Address, p PartitionQuery) (names []string, err error) {
	_, table, err := s.openTable(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	scheme := table.Scheme()
	for part, err := range selected(ctx, table, p) {
		if err != nil {
			return nil, err
		}
		names = append(names, scheme.Name(partition.Values(part.Key)))
	}
	slices.Sort(names)
	return names, nil
}

// Count returns how many partitions are selected.
func (s Partitions) Count(ctx context.Context, caller catalog.Caller, at Address, p PartitionQuery) (count int, err error) {
	_, table, err := s.openTable(ctx, caller, at)
	if err != nil {
		return 0, err
	}
	for _, err := range selected(ctx, table, p) {
		if count++; err != nil {
			return 0, err
		}
	}
	return count, nil
}

// Get returns the one partition that is selected.
func (s Partitions) Get(ctx context.Context, caller catalog.Caller, at Address, p PartitionQuery) (metastore.Partition, error) {
	found, err := s.List(ctx, caller, at, p)
	if err != nil {
		return metastore.Partition{}, err
	} else if len(found) == 0 {
		return metastore.Partition{}, errNoPartition(at, p)
	}
	return found[0], nil
}

func errNoPartition(at Address, p PartitionQuery) error {
	return catalog.Errorf(catalog.NoSuchPart, "Partition does not exist: %s.%s %.300s", at.Database, at.Name, strings.Join(slices.Concat(p.Values, p.Names), ", "))
}

// List returns the selected partitions in the order of their names, with their files in place.
func (s Partitions) List(ctx context.Context, caller catalog.Caller, at Address, p PartitionQuery) ([]metastore.Partition, error) {
	t, table, err := s.openTable(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	var root string
	if table.IsIsolated() {
		if root, err = s.dirs.Open(ctx, caller, table, false); err != nil {
			return nil, err
		}
		if err := s.recordTruncation(ctx, caller, table, p); err != nil {
			return nil, err
		}
	}
	standing := sync.OnceValues(func() (standing, error) { return s.standingOf(ctx, table) })
	if p.BeforeWrite && !table.IsIsolated() {
		st, err := standing()
		if err == nil {
			err = s.checkPartitionsUnmerged(ctx, table, st, p)
		}
		if err != nil {
			return nil, err
		}
	}
	type named struct {
		name      string
		partition *metastore.Partition
	}
	var found []named
	var shared []string
	var writes []postgres.SharedWrite
	scheme := table.Scheme()
	for part, err := range selected(ctx, table, p) {
		if err != nil {
			return nil, err
		} else if len(found) == maxPartitions {
			return nil, catalog.Errorf(catalog.TooLarge, "over %d partitions of %s are asked for at once: filter them, or ask by name", maxPartitions, t.name)
		}
		stored, restored, err := restore(ctx, table, part, root)
		if err == nil && p.BeforeWrite {
			err = s.checkOwnPartition(ctx, table, standing, part.Key, stored)
		}
		if err == nil && p.WithStatistics {
			restored.Statistics, err = t.statistics(ctx, table, part.Key, nil)
		}
		if err != nil {
			return nil, err
		}
		found = append(found, named{scheme.Name(restored.Values), new(t.spell(restored))})
		switch {
		case stored.Location == "":
		case isFixed(t.reader):
			shared = append(shared, stored.Location)
		case p.BeforeWrite:
			writes = append(writes, postgres.SharedWrite{Folder: stored.Location, PartitionKey: []byte(part.Key)})
		}
	}
	if err := s.noteSharedWrites(ctx, table, writes); err != nil {
		return nil, err
	}
	if err := s.checkTaggedFolders(ctx, t.revision, table, shared); err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b named) int { return strings.Compare(a.name, b.name) })
	partitions := make([]metastore.Partition, len(found))
	for i, each := range found {
		partitions[i] = *each.partition
	}
	return partitions, nil
}

// SplitPartitionName returns the columns and the values in a partition's name.
func SplitPartitionName(name string) (columns, values []string, err error) {
	return partition.SplitName(name)
}

// Values returns the values in a name, which must fit the table's partition keys.
func (s Partitions) Values(ctx context.Context, caller catalog.Caller, at Address, name string) ([]string, error) {
	_, table, err := s.openTable(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	return table.Scheme().ParseName(name)
}
