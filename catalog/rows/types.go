package rows

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

const unknown = "unknown"

// Stored types that are none of Iceberg's, but can be read as one.
const (
	unsignedInt     = "an unsigned int"
	timeMillis      = "a time in milliseconds"
	timeNanos       = "a time in nanoseconds"
	timestampMillis = "a timestamp in milliseconds"
	timestampInt96  = "an INT96 timestamp"
)

var (
	plainTypes = map[parquet.Type]string{
		parquet.Types.Boolean: "boolean", parquet.Types.Int32: "int", parquet.Types.Int64: "long",
		parquet.Types.Int96: timestampInt96, parquet.Types.Float: "float", parquet.Types.Double: "double",
		parquet.Types.ByteArray: "binary",
	}
	timeTypes = map[schema.TimeUnitType]string{
		schema.TimeUnitMillis: timeMillis, schema.TimeUnitMicros: "time", schema.TimeUnitNanos: timeNanos,
	}
	timestampTypes = map[schema.TimeUnitType]string{
		schema.TimeUnitMillis: timestampMillis, schema.TimeUnitMicros: "timestamp",
		schema.TimeUnitNanos: "timestamp_ns",
	}
)

// storedType names the type of a Parquet column, as layoutOf would where Iceberg has one.
func storedType(column *schema.Column) string {
	switch logical := column.LogicalType().(type) {
	case schema.NullLogicalType:
		return unknown
	case schema.DateLogicalType:
		return "date"
	case schema.DecimalLogicalType:
		return fmt.Sprintf("decimal(%d, %d)", logical.Precision(), logical.Scale())
	case schema.TimeLogicalType:
		return timeTypes[logical.TimeUnit()]
	case schema.TimestampLogicalType:
		return timestampTypes[logical.TimeUnit()]
	case schema.IntLogicalType:
		if !logical.IsSigned() && logical.BitWidth() == 32 {
			return unsignedInt
		}
		if !logical.IsSigned() && logical.BitWidth() == 64 {
			return "an unsigned long"
		}
	case schema.Float16LogicalType, schema.IntervalLogicalType:
		return logical.String()
	}
	if column.PhysicalType() == parquet.Types.FixedLenByteArray {
		return fmt.Sprintf("fixed[%d]", column.TypeLength())
	}
	return plainTypes[column.PhysicalType()]
}

// layoutOf gives one name to all Iceberg types whose values are stored alike.
func layoutOf(primitive string) string {
	switch {
	case primitive == "string" || strings.HasPrefix(strings.ToLower(primitive), "geo"):
		return "binary"
	case primitive == "uuid":
		return "fixed[16]"
	}
	return strings.Replace(primitive, "timestamptz", "timestamp", 1)
}

// parquetType is how Iceberg's spec stores a primitive.
type parquetType struct {
	physical parquet.Type
	logical  schema.LogicalType
	length   int
}

var parquetTypes = map[string]parquetType{
	"boolean":        {parquet.Types.Boolean, schema.NoLogicalType{}, -1},
	"int":            {parquet.Types.Int32, schema.NoLogicalType{}, -1},
	"long":           {parquet.Types.Int64, schema.NoLogicalType{}, -1},
	"float":          {parquet.Types.Float, schema.NoLogicalType{}, -1},
	"double":         {parquet.Types.Double, schema.NoLogicalType{}, -1},
	"date":           {parquet.Types.Int32, schema.DateLogicalType{}, -1},
	"time":           {parquet.Types.Int64, schema.NewTimeLogicalType(false, schema.TimeUnitMicros), -1},
	"timestamp":      {parquet.Types.Int64, schema.NewTimestampLogicalType(false, schema.TimeUnitMicros), -1},
	"timestamptz":    {parquet.Types.Int64, schema.NewTimestampLogicalType(true, schema.TimeUnitMicros), -1},
	"timestamp_ns":   {parquet.Types.Int64, schema.NewTimestampLogicalType(false, schema.TimeUnitNanos), -1},
	"timestamptz_ns": {parquet.Types.Int64, schema.NewTimestampLogicalType(true, schema.TimeUnitNanos), -1},
	"string":         {parquet.Types.ByteArray, schema.StringLogicalType{}, -1},
	"uuid":           {parquet.Types.FixedLenByteArray, schema.UUIDLogicalType{}, 16},
	"binary":         {parquet.Types.ByteArray, schema.NoLogicalType{}, -1},
	// Where it cannot be left out, it is what the Hive table declares.
	unknown: {parquet.Types.ByteArray, schema.StringLogicalType{}, -1},
}

func parquetTypeOf(primitive string) (parquetType, bool) {
	name := datatype.Parse(primitive)
	if precision := int32(name.Size); name.Base == "decimal" {
		logical := schema.NewDecimalLogicalType(precision, int32(name.Scale))
		switch {
		case precision <= 9:
			return parquetType{parquet.Types.Int32, logical, -1}, true
		case precision <= 18:
			return parquetType{parquet.Types.Int64, logical, -1}, true
		}
		return parquetType{parquet.Types.FixedLenByteArray, logical, int(pqarrow.DecimalSize(precision))}, true
	}
	if name.Base == "fixed" {
		return parquetType{parquet.Types.FixedLenByteArray, schema.NoLogicalType{}, name.Size}, true
	}
	if known, ok := parquetTypes[primitive]; ok {
		return known, true
	}
	known, ok := parquetTypes[layoutOf(primitive)]
	return known, ok
}
