package hive

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/metastore"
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

type partSeq = iter.Seq2[versioning.Item, error]

// keysOf returns the keys that an exact selection names, in order.
func keysOf(table *hivetable.Table, p PartitionQuery) ([]string, error) {
	if p.Values == nil {
		return keysNamed(table, p.Names), nil
	}
	key, err := table.Scheme().Key(p.Values)
	return []string{key}, err
}

// keysNamed passes over a name that fits no partition of the table.
func keysNamed(table *hivetable.Table, names []string) (keys []string) {
	for _, name := range names {
		if key, ok := table.KeyOfFolder(name); ok {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// selected yields the stored partitions that a selection names, up to its limit.
func selected(ctx context.Context, table *hivetable.Table, p PartitionQuery) partSeq {
	return func(yield func(versioning.Item, error) bool) {
		parts, err := matching(ctx, table, p)
		if err != nil {
			yield(versioning.Item{}, err)
			return
		}
		count := 0
		for part, err := range parts {
			count++
			if p.Limit != nil && count > *p.Limit || !yield(part, err) || err != nil {
				return
			}
		}
	}
}

func matching(ctx context.Context, table *hivetable.Table, p PartitionQuery) (partSeq, error) {
	if p.Values == nil && p.Names == nil {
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

// foundPartition is a partition as clients know it, and as it is stored.
type foundPartition struct {
	metastore.Partition
	key    string
	stored *hivetable.Partition
}

type partitionFunc func(*foundPartition) error

// eachPartition visits the selected partitions of a table whose directory is at root.
func eachPartition(ctx context.Context, t *hivetable.Table, p PartitionQuery, root string, visit partitionFunc) error {
	for part, err := range selected(ctx, t, p) {
		found := &foundPartition{key: part.Key}
		if err == nil {
			found.stored, err = hivetable.DecodePartition(part.Value)
		}
		if err == nil {
			found.Partition, err = t.Restore(ctx, part.Key, found.stored, root)
		}
		if err == nil {
			err = visit(found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *resolved) addressed(p metastore.Partition) metastore.Partition {
	p.Database, p.Table, p.Catalog = t.Database, t.Name, t.Catalog
	return p
}

// Names returns the names of the selected partitions, in order.
func (s Partitions) Names(ctx context.Context, caller catalog.Caller, at Address, p PartitionQuery) ([]string, error) {
	_, table, err := s.openTable(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	return partitionNames(ctx, table, p)
}

func partitionNames(ctx context.Context, table *hivetable.Table, p PartitionQuery) (names []string, err error) {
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
func (s Partitions) Count(ctx context.Context, caller catalog.Caller, at Address, p PartitionQuery) (int, error) {
	_, table, err := s.openTable(ctx, caller, at)
	if err != nil {
		return 0, err
	}
	count := 0
	for _, err := range selected(ctx, table, p) {
		if err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}

// Get returns the one partition that is selected.
func (s Partitions) Get(
	ctx context.Context, caller catalog.Caller, at Address, p PartitionQuery,
) (metastore.Partition, error) {
	found, err := s.List(ctx, caller, at, p)
	if len(found) == 0 {
		return metastore.Partition{}, cmp.Or(err, errNoPartition(at, p))
	}
	return found[0], nil
}

func errNoPartition(at Address, p PartitionQuery) error {
	asked := strings.Join(slices.Concat(p.Values, p.Names), ", ")
	return catalog.Errorf(catalog.NoSuchPart, "Partition does not exist: %s.%s %.300s", at.Database, at.Name, asked)
}

// List returns the selected partitions in the order of their names, with their files in place.
func (s Partitions) List(
	ctx context.Context, caller catalog.Caller, at Address, p PartitionQuery,
) ([]metastore.Partition, error) {
	t, table, err := s.openTable(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	var root string
	if table.IsIsolated() {
		root, err = s.dirs.Open(ctx, caller, table, false)
		if err != nil {
			return nil, err
		}
		if err := s.prepareWrite(ctx, caller, table, p); err != nil {
			return nil, err
		}
	}
	sharing := sync.OnceValues(func() (sharing, error) { return s.sharingOf(ctx, table) })
	if p.BeforeWrite && !table.IsIsolated() {
		if err := s.checkPartitionsUnmerged(ctx, table, sharing, p); err != nil {
			return nil, err
		}
	}
	type named struct {
		name      string
		partition *metastore.Partition
	}
	var found []named
	var shared []sharedFolder
	scheme := table.Scheme()
	err = eachPartition(ctx, table, p, root, func(each *foundPartition) (err error) {
		if len(found) == maxPartitions {
			return catalog.Errorf(catalog.TooLarge,
				"over %d partitions of %s are asked for at once: filter them, or ask by name", maxPartitions, t.name)
		}
		if p.BeforeWrite {
			err = s.checkOwnPartition(ctx, table, sharing, each)
		}
		if err == nil && p.WithStatistics {
			each.Statistics, err = t.statistics(ctx, table, each.key, nil)
		}
		each.Partition = t.addressed(each.Partition)
		found = append(found, named{scheme.Name(each.Values), &each.Partition})
		if each.stored.Location != "" && (isFixed(t.reader) || p.BeforeWrite) {
			shared = append(shared, sharedFolderOf(table, each.key, each.stored.Location, each.stored.Parameters))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if isFixed(t.reader) {
		err = s.checkTaggedFolders(ctx, t.revision, table, shared)
	} else {
		err = s.announceWrites(ctx, shared)
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b named) int { return strings.Compare(a.name, b.name) })
	partitions := make([]metastore.Partition, len(found))
	for i, each := range found {
		partitions[i] = *each.partition
	}
	return partitions, nil
}

// prepareWrite precedes the write of one partition of an isolated table. Trino asks for it by its values, and Spark
// by a spec that has them all. A refusal to record does not stop the write.
func (s Partitions) prepareWrite(
	ctx context.Context, caller catalog.Caller, table *hivetable.Table, p PartitionQuery,
) error {
	values := p.Values
	if len(p.Spec) == len(table.PartitionKeys) && !slices.Contains(p.Spec, "") && values == nil {
		values = p.Spec
	}
	if !p.BeforeWrite || len(values) == 0 || !isBranch(table.Reader) {
		return nil
	}
	key, err := table.Scheme().Key(values)
	if err != nil {
		return nil //nolint:nilerr // the selection says what is wrong with them
	}
	stored, err := table.Partition(ctx, key)
	if stored == nil || err != nil {
		return err
	}
	folder := table.FolderOf(key, stored)
	if p.Values == nil {
		return s.dirs.NoteNamedPartition(ctx, table, folder)
	}
	return workdir.IgnoreRefusal(s.dirs.RecordTruncation(ctx, caller, table, folder))
}
