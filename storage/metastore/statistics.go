package metastore

// Statistics describes columns of one table or partition.
type Statistics struct {
	Of      StatisticsSubject  `thrift:"1"`
	Columns []ColumnStatistics `thrift:"2"`
	Engine  string             `thrift:"4"`
}

// StatisticsSubject names a table, or one of its partitions.
type StatisticsSubject struct {
	IsTable      bool   `thrift:"1"`
	Database     string `thrift:"2,required"`
	Table        string `thrift:"3,required"`
	Partition    string `thrift:"4"`
	LastAnalyzed int64  `thrift:"5,optional"`
	Catalog      string `thrift:"6"`
}

// ColumnStatistics describes the values of one column.
type ColumnStatistics struct {
	Name string         `thrift:"1,required"`
	Type string         `thrift:"2,required"`
	Data StatisticsData `thrift:"3"`
}

// StatisticsData has exactly one field set.
type StatisticsData struct {
	Boolean   *BooleanStatistics        `thrift:"1"`
	Long      *RangeStatistics[int64]   `thrift:"2"`
	Double    *RangeStatistics[float64] `thrift:"3"`
	String    *StringStatistics         `thrift:"4"`
	Binary    *BinaryStatistics         `thrift:"5"`
	Decimal   *RangeStatistics[Decimal] `thrift:"6"`
	Date      *RangeStatistics[Instant] `thrift:"7"`
	Timestamp *RangeStatistics[Instant] `thrift:"8"`
}

// BooleanStatistics counts each value.
type BooleanStatistics struct {
	Trues  int64  `thrift:"1"`
	Falses int64  `thrift:"2"`
	Nulls  int64  `thrift:"3"`
	Sketch []byte `thrift:"4"`
}

// RangeStatistics describes values that have an order.
type RangeStatistics[T any] struct {
	Low       *T     `thrift:"1"`
	High      *T     `thrift:"2"`
	Nulls     int64  `thrift:"3"`
	Distinct  int64  `thrift:"4"`
	Sketch    []byte `thrift:"5"`
	Histogram []byte `thrift:"6"`
}

// Lengths is what text and binary columns have in common.
type Lengths struct {
	Longest int64   `thrift:"1"`
	Average float64 `thrift:"2"`
	Nulls   int64   `thrift:"3"`
}

// StringStatistics describes text.
type StringStatistics struct {
	Lengths
	Distinct int64  `thrift:"4"`
	Sketch   []byte `thrift:"5"`
}

// BinaryStatistics describes bytes.
type BinaryStatistics struct {
	Lengths
	Sketch []byte `thrift:"4"`
}

// Decimal is Unscaled, a big-endian number in two's complement, times 10 to the power of -Scale.
type Decimal struct {
	Unscaled []byte `thrift:"1,required"`
	Scale    int16  `thrift:"3"`
}

// Instant counts days, or for a timestamp seconds, since 1970.
type Instant struct {
	SinceEpoch int64 `thrift:"1"`
}
