package hive

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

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
func withColumn(columns []metastore.ColumnStatistics, column metastore.ColumnStatistics, merge bool) []metastore.ColumnStatistics {
	i := slices.IndexFunc(columns, func(c metastore.ColumnStatistics) bool { return c.Name == column.Name })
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
			Trues: a.Boolean.Trues + b.Boolean.Trues, Falses: a.Boolean.Falses + b.Boolean.Falses, Nulls: a.Boolean.Nulls + b.Boolean.Nulls,
		}
	}
	if a.String != nil && b.String != nil {
		b.String = &metastore.StringStatistics{Lengths: combineLengths(a.String.Lengths, b.String.Lengths), Distinct: max(a.String.Distinct, b.String.Distinct)}
	}
	if a.Binary != nil && b.Binary != nil {
		b.Binary = &metastore.BinaryStatistics{Lengths: combineLengths(a.Binary.Lengths, b.Binary.Lengths)}
	}
	byTime := func(x, y metastore.Instant) int { return cmp.Compare(x.SinceEpoch, y.SinceEpoch) }
	b.Long, b.Double = combineRanges(a.Long, b.Long, cmp.Compare), combineRanges(a.Double, b.Double, cmp.Compare)
	b.Date, b.Timestamp = combineRanges(a.Date, b.Date, byTime), combineRanges(a.Timestamp, b.Timestamp, byTime)
	b.Decimal = combineRanges(a.Decimal, b.Decimal, func(x, y metastore.Decimal) int { return valueOf(x).Cmp(valueOf(y)) })
	return b
}

func combineLengths(a, b metastore.Lengths) metastore.Lengths {
	return metastore.Lengths{Longest: max(a.Longest, b.Longest), Average: max(a.Average, b.Average), Nulls: a.Nulls + b.Nulls}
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
		Low: further(a.Low, b.Low, -1), High: further(a.High, b.High, 1), Nulls: a.Nulls + b.Nulls, Distinct: max(a.Distinct, b.Distinct),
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
