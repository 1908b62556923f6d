package hive

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

type columnStatistics = metastore.ColumnStatistics

// statistics returns those of a partition or, for "", of the table, or nil if it has none. Unless
// columns is nil, it keeps only theirs.
func (t *resolved) statistics(
	ctx context.Context, table *hivetable.Table, key string, columns []string,
) (*metastore.Statistics, error) {
	found, err := table.Statistics(ctx, key)
	found.Columns = slices.DeleteFunc(found.Columns, isOutside(columns))
	if len(found.Columns) == 0 {
		return nil, err
	}
	found.Of.IsTable, found.Engine = key == "", "hive"
	found.Of.Catalog, found.Of.Database, found.Of.Table = t.Catalog, t.Database, t.Name
	if key != "" {
		found.Of.Partition = table.Scheme().Name(partition.Values(key))
	}
	return &found, err
}

// isOutside picks the statistics of other columns than some. Nil stands for all columns.
func isOutside(columns []string) func(columnStatistics) bool {
	return func(c columnStatistics) bool { return columns != nil && !includes(columns, c.Name) }
}

func includes(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// Get returns what is known of some columns, or for nil of all, in each named partition that has
// any statistics. If partitions is nil, it returns the table's.
func (s Statistics) Get(
	ctx context.Context, caller catalog.Caller, at Address, partitions, columns []string,
) (all []metastore.Statistics, err error) {
	t, table, err := s.openTable(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	keys := wholeTable
	if partitions != nil {
		keys = keysNamed(table, partitions)
	}
	for _, key := range keys {
		found, err := t.statistics(ctx, table, key, columns)
		if err != nil {
			return nil, err
		}
		if found != nil {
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
func (s Statistics) Update(
	ctx context.Context, caller catalog.Caller, at Address, updates []metastore.Statistics, merge bool,
) error {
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
					return catalog.Invalidf("Column %.200s does not exist in %s", column.Name, e.Entry.Name)
				}
				if column.Data == (metastore.StatisticsData{}) {
					return catalog.Invalidf("the statistics of column %s are empty", column.Name)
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

// Delete removes statistics that Get would return, and fails if there are none. But an empty list of
// partitions stands for all of them, or for the table if it has none.
func (s Statistics) Delete(ctx context.Context, caller catalog.Caller, at Address, partitions, columns []string) error {
	t, table, err := s.openForEdit(ctx, caller, at)
	if err != nil {
		return err
	}
	change := workdir.Change{Message: fmt.Sprintf("Remove statistics of %s", table.Entry.Name)}
	return s.edit(ctx, t, table, change, func(ctx context.Context, e *editor) (err error) {
		names := partitions
		if names != nil && len(names) == 0 {
			names, err = partitionNames(ctx, e.Table, PartitionQuery{})
			if err != nil {
				return err
			}
		}
		if len(names) == 0 {
			names = wholeTable
		}
		for _, name := range names {
			key, _, err := e.subject(ctx, name)
			if err == nil {
				err = e.keepStatistics(ctx, key, isOutside(columns))
			}
			if err != nil {
				return err
			}
		}
		if len(e.edits) == 0 && columns != nil {
			return catalog.Errorf(catalog.NoSuchPart, "Column statistics do not exist for %.300s of %s",
				strings.Join(columns, ", "), e.Entry.Name)
		}
		return nil
	})
}

func (e *editor) keepStatistics(ctx context.Context, key string, keep func(columnStatistics) bool) error {
	stored, err := e.Statistics(ctx, key)
	count := len(stored.Columns)
	stored.Columns = slices.DeleteFunc(stored.Columns, func(c columnStatistics) bool { return !keep(c) })
	if len(stored.Columns) < count {
		e.edits.PutStatistics(key, stored)
	}
	return err
}

// pruneStatistics removes the statistics of columns that are gone, or have another type now.
func (e *editor) pruneStatistics(ctx context.Context, key string, columns []metastore.Column) error {
	return e.keepStatistics(ctx, key, func(described columnStatistics) bool {
		return slices.ContainsFunc(columns, func(c metastore.Column) bool {
			return c.Name == described.Name && strings.EqualFold(c.Type, described.Type)
		})
	})
}

// forgetStatistics removes every statistic of the table, and of some partitions.
func (e *editor) forgetStatistics(ctx context.Context, partitions PartitionQuery) error {
	err := eachPartition(ctx, e.Table, partitions, "", func(p *foundPartition) error {
		p.stored.Parameters = hivetable.Without(p.stored.Parameters, hivetable.IsStatistic)
		e.edits.RemovePartition(p.key)
		e.edits.PutPartition(p.key, *p.stored, p.Storage)
		return nil
	})
	if err != nil {
		return err
	}
	e.edits.PutStatistics("", metastore.Statistics{})
	e.Parameters = hivetable.Without(e.Parameters, hivetable.IsStatistic)
	e.Entry.Definition = e.Encode()
	return e.w.Put(ctx, *e.Entry)
}

// Aggregate combines the statistics of several partitions, column by column.
func Aggregate(all []metastore.Statistics) (columns []metastore.ColumnStatistics) {
	for _, statistics := range all {
		for _, column := range statistics.Columns {
			columns = withColumn(columns, column, true)
		}
	}
	return columns
}

// withColumn adds a column's statistics to a list, in place of those that it has or merged with them.
func withColumn(columns []columnStatistics, column columnStatistics, merge bool) []columnStatistics {
	i := slices.IndexFunc(columns, func(c columnStatistics) bool { return c.Name == column.Name })
	if i < 0 {
		return append(columns, column)
	}
	if merge {
		column.Data = combine(columns[i].Data, column.Data)
	}
	columns[i] = column
	return columns
}

// combine describes the rows of both. Sketches are dropped, so the count of distinct values is the
// higher one, a lower bound.
func combine(a, b metastore.StatisticsData) metastore.StatisticsData {
	if a.Boolean != nil && b.Boolean != nil {
		b.Boolean = &metastore.BooleanStatistics{
			Trues: a.Boolean.Trues + b.Boolean.Trues, Falses: a.Boolean.Falses + b.Boolean.Falses,
			Nulls: a.Boolean.Nulls + b.Boolean.Nulls,
		}
	}
	if a.String != nil && b.String != nil {
		lengths := combineLengths(a.String.Lengths, b.String.Lengths)
		b.String = &metastore.StringStatistics{Lengths: lengths, Distinct: max(a.String.Distinct, b.String.Distinct)}
	}
	if a.Binary != nil && b.Binary != nil {
		b.Binary = &metastore.BinaryStatistics{Lengths: combineLengths(a.Binary.Lengths, b.Binary.Lengths)}
	}
	byTime := func(x, y metastore.Instant) int { return cmp.Compare(x.SinceEpoch, y.SinceEpoch) }
	b.Long, b.Double = combineRanges(a.Long, b.Long, cmp.Compare), combineRanges(a.Double, b.Double, cmp.Compare)
	b.Date, b.Timestamp = combineRanges(a.Date, b.Date, byTime), combineRanges(a.Timestamp, b.Timestamp, byTime)
	byValue := func(x, y metastore.Decimal) int { return valueOf(x).Cmp(valueOf(y)) }
	b.Decimal = combineRanges(a.Decimal, b.Decimal, byValue)
	return b
}

func combineLengths(a, b metastore.Lengths) metastore.Lengths {
	longest, average := max(a.Longest, b.Longest), max(a.Average, b.Average)
	return metastore.Lengths{Longest: longest, Average: average, Nulls: a.Nulls + b.Nulls}
}

func combineRanges[T any](a, b *metastore.RangeStatistics[T], compare func(x, y T) int) *metastore.RangeStatistics[T] {
	if a == nil || b == nil {
		return b
	}
	further := func(x, y *T, direction int) *T {
		if x == nil || y != nil && compare(*y, *x) == direction {
			return y
		}
		return x
	}
	return &metastore.RangeStatistics[T]{
		Low: further(a.Low, b.Low, -1), High: further(a.High, b.High, 1),
		Nulls: a.Nulls + b.Nulls, Distinct: max(a.Distinct, b.Distinct),
	}
}

func valueOf(d metastore.Decimal) *big.Rat {
	unscaled := new(big.Int).SetBytes(d.Unscaled)
	if len(d.Unscaled) > 0 && d.Unscaled[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(d.Unscaled))))
	}
	scale := int64(d.Scale)
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(max(scale, -scale)), nil)
	if scale < 0 {
		return new(big.Rat).SetInt(unscaled.Mul(unscaled, power))
	}
	return new(big.Rat).SetFrac(unscaled, power)
}
