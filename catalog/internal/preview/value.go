package preview

import (
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// jsonValue returns one value of an Arrow array in a form that JSON holds without loss.
func jsonValue(values arrow.Array, i int) any {
	if values.IsNull(i) {
		return nil
	}
	switch values := values.(type) {
	case *array.Float32:
		return finite(values.Value(i))
	case *array.Float64:
		return finite(values.Value(i))
	case *array.Decimal128:
		if decimal, ok := values.DataType().(*arrow.Decimal128Type); ok {
			return values.Value(i).ToString(decimal.Scale)
		}
	case *array.Timestamp:
		if stamp, ok := values.DataType().(*arrow.TimestampType); ok {
			layout := "2006-01-02T15:04:05.999999999"
			if stamp.TimeZone != "" {
				layout += "Z"
			}
			return values.Value(i).ToTime(stamp.Unit).Format(layout)
		}
	case *array.Struct:
		if fields, ok := values.DataType().(*arrow.StructType); ok {
			object := map[string]any{}
			for j, field := range fields.Fields() {
				object[field.Name] = jsonValue(values.Field(j), i)
			}
			return object
		}
	case array.ListLike: // maps too, as lists of keys with values
		start, end := values.ValueOffsets(i)
		elements := make([]any, 0, end-start)
		for j := start; j < end; j++ {
			elements = append(elements, jsonValue(values.ListValues(), int(j)))
		}
		return elements
	}
	return values.GetOneForMarshal(i)
}

func finite[T float32 | float64](value T) any {
	if wide := float64(value); math.IsNaN(wide) || math.IsInf(wide, 0) {
		return strconv.FormatFloat(wide, 'g', -1, 64)
	}
	return value
}
