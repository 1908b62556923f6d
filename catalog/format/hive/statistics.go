package hive

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// statistics returns those of a partition or, for "", of the table, or nil if it has none. Unless
// columns is nil, it keeps only theirs.
func (t *resolved) statistics(ctx context.Context, table *hivetable.Table, key string, columns []string) (*metastore.Statistics, error) {
	found, err := table.Statistics(ctx, key)
	if columns != nil {
		found.Columns = slices.DeleteFunc(found.Columns, func(c metastore.ColumnStatistics) bool { return !includes(columns, c.Name) })
	}
	if len(found.Columns) == 0 {
		return nil, err
	}
	found.Of.IsTable, found.Of.Catalog, found.Of.Database, found.Of.Table, found.Engine = key == "", t.Catalog, t.Database, t.Name, "hive"
	if key != "" {
		found.Of.Partition = table.Scheme().Name(partition.Values(key))
	}
	return &found, err
}

func includes(columns []string, name string) bool {
	return slices.ContainsFunc(columns, func(column string) bool { return strings.EqualFold(column, name) })
}

// Get returns what is known of some columns, or for nil of all, in each named partition that has
// any statistics. If partitions is nil, it returns the table's.
func (s Statistics) Get(ctx context.Context, caller catalog.Caller, at Address, partitions, columns []string) (all []metastore.Statistics, err error) {
	t, table, err := s.openTable(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	keys := wholeTable
	if partitions != nil {
		keys, _ = keysOf(table, PartitionQuery{Names: partitions}) // names cannot fail
	}
	for _, key := range keys {
		found, err := t.statistics(ctx, table, key, columns)
		if err != nil {
			return nil, err
		} else if found != nil {
			all = append(all, *found)
		}
	}
	return all, nil
}

// subject returns the key and the columns of the partition with a name or, for "", of the table.
func (e *editor) subject(ctx context.Context, name string) (key string, columns []metastore.Column, err error) {
	if name == "" {
		return "", e.Storage.Columns, nil
	}
	key, ok := e.KeyOfFolder(name)
	if !ok {
		return "", nil, catalog.Errorf(catalog.NoSuchPart, "Partition does not exist: %.300s of %s", name, e.Entry.Name)
	}
	stored, err := e.existing(ctx, key)
	if err != nil {
		return "", nil, err
	}
	restored, err := e.Restore(ctx, key, stored, "")
	return key, slices.Concat(restored.Storage.Columns, e.Storage.Columns), err
}

// Update sets statistics of one table and its partitions, and keeps those of other columns.
// With merge, they describe rows that were added to those already described.
func (s Statistics) Update(ctx context.Context, caller catalog.Caller, at Address, updates []metastore.Statistics, merge bool) error {
	t, table, err := s.openForEdit(ctx, caller, at)
	if err != nil {
		return err
	}
	change := workdir.Change{Message: fmt.Sprintf("Record statistics of %s", table.Entry.Name)}
	return s.edit(ctx, t, table, change, func(ctx context.Context, e *editor) error {
		updated := map[string]metastore.Statistics{}
		for _, update := range updates {
			key, columns, err := e.subject(ctx, update.Of.Partition)
			stored, again := updated[key]
			if err == nil && !again {
				stored, err = e.Statistics(ctx, key)
			}
			if err != nil {
				return err
			}
			for _, column := range update.Columns {
				column.Name = strings.ToLower(column.Name)
				if !slices.ContainsFunc(columns, func(c metastore.Column) bool { return c.Name == column.Name }) {
					return catalog.Errorf(catalog.Invalid, "Column %.200s does not exist in %s", column.Name, e.Entry.Name)
				}
				if column.Data == (metastore.StatisticsData{}) {
					return catalog.Errorf(catalog.Invalid, "the statistics of column %s are empty", column.Name)
				}
				stored.Columns = withColumn(stored.Columns, column, merge)
			}
			stored.Of.LastAnalyzed = int64(now())
			updated[key] = stored
			e.edits.PutStatistics(key, stored)
		}
		return nil
	})
}

// Delete removes statistics that Statistics would return, and fails if there are none.
func (s Statistics) Delete(ctx context.Context, caller catalog.Caller, at Address, partitions, columns []string) error {
	t, table, err := s.openForEdit(ctx, caller, at)
	if err != nil {
		return err
	}
	if partitions == nil {
		partitions = wholeTable
	}
	change := workdir.Change{Message: fmt.Sprintf("Remove statistics of %s", table.Entry.Name)}
	return s.edit(ctx, t, table, change, func(ctx context.Context, e *editor) error {
		for _, name := range partitions {
			key, _, err := e.subject(ctx, name)
			if err == nil {
				err = e.keepStatistics(ctx, key, func(c metastore.ColumnStatistics) bool { return columns != nil && !includes(columns, c.Name) })
			}
			if err != nil {
				return err
			}
		}
		if len(e.edits) == 0 && columns != nil {
			return catalog.Errorf(catalog.NoSuchPart, "Column statistics do not exist for %.300s of %s", strings.Join(columns, ", "), e.Entry.Name)
		}
		return nil
	})
}

func (e *editor) keepStatistics(ctx context.Context, key string, keep func(metastore.ColumnStatistics) bool) error {
	stored, err := e.Statistics(ctx, key)
	count := len(stored.Columns)
	if stored.Columns = slices.DeleteFunc(stored.Columns, func(c metastore.ColumnStatistics) bool { return !keep(c) }); len(stored.Columns) < count {
		e.edits.PutStatistics(key, stored)
	}
	return err
}

// pruneStatistics removes the statistics of columns that are gone, or have another type now.
func (e *editor) pruneStatistics(ctx context.Context, key string, columns []metastore.Column) error {
	return e.keepStatistics(ctx, key, func(described metastore.ColumnStatistics) bool {
		return slices.ContainsFunc(columns, func(c metastore.Column) bool {
			return c.Name == described.Name && strings.EqualFold(c.Type, described.Type)
		})
	})
}

// forgetStatistics removes every statistic of the table, and of the partitions that pick takes.
func (e *editor) forgetStatistics(ctx context.Context, pick func(key string) bool) error {
	for part, err := range e.Select(ctx, partition.Selection{}) {
		if err != nil {
			return err
		} else if !pick(part.Key) {
			continue
		}
		stored, restored, err := restore(ctx, e.Table, part, "")
		if err != nil {
			return err
		}
		stored.Parameters = hivetable.Without(stored.Parameters, hivetable.IsStatistic)
		e.edits.RemovePartition(part.Key)
		e.edits.PutPartition(part.Key, *stored, restored.Storage)
	}
	e.edits.PutStatistics("", metastore.Statistics{})
	e.Parameters = hivetable.Without(e.Parameters, hivetable.IsStatistic)
	e.Entry.Definition = e.Encode()
	return e.w.Put(ctx, *e.Entry)
}
