package rows

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// value is a Parquet value of any type: bytes, or else a number. A float is its bits.
type value struct {
	number int64
	bytes  []byte
}

type converter func(value) (value, error)

var errOutOfRange = errors.New("a value does not fit its type")

const (
	microsPerDay   = 86_400_000_000
	julianUnixDays = 2_440_588
)

// conversions turns a stored type into the layout of another.
var conversions = map[[2]string]struct {
	convert converter
	// readsAlike means that a Hive reader goes by the file's annotation too, and gets the same value.
	readsAlike bool
}{
	{"int", "long"}:                   {unchanged, false},
	{"int", "date"}:                   {unchanged, false},
	{"long", "time"}:                  {unchanged, false},
	{"long", "timestamp"}:             {unchanged, false},
	{"float", "double"}:               {floatToDouble, false},
	{"date", "timestamp"}:             {times(microsPerDay), false},
	{"date", "timestamp_ns"}:          {times(1000 * microsPerDay), false},
	{"timestamp", "timestamp_ns"}:     {times(1000), true},
	{"timestamp_ns", "timestamp"}:     {nanosToMicros, false},
	{unsignedInt, "long"}:             {fromUnsigned, false},
	{timeMillis, "time"}:              {times(1000), false},
	{timeNanos, "time"}:               {nanosToMicros, false},
	{timestampMillis, "timestamp"}:    {times(1000), true},
	{timestampMillis, "timestamp_ns"}: {times(1_000_000), true},
	{timestampInt96, "timestamp"}:     {fromInt96(1000), true},
	{timestampInt96, "timestamp_ns"}:  {fromInt96(1), true},
}

// conversion returns how Iceberg reads a stored type as one of its own, or nil if it does not, and
// whether a Hive reader gets the same values.
func conversion(stored, wanted string) (convert converter, readsAlike bool) {
	layout := layoutOf(wanted)
	switch {
	case stored == unknown:
		return nil, false
	case strings.HasPrefix(stored, "decimal") && (stored == wanted || datatype.CanPromote(stored, wanted)):
		return toDecimal(wanted), stored == wanted
	case stored == layout, strings.HasPrefix(stored, "fixed") && wanted == "binary":
		return unchanged, true
	}
	known := conversions[[2]string{stored, layout}]
	return known.convert, known.readsAlike
}

func unchanged(v value) (value, error) { return v, nil }

func fromUnsigned(v value) (value, error) { return value{number: v.number & math.MaxUint32}, nil }

func floatToDouble(v value) (value, error) {
	return value{number: int64(math.Float64bits(float64(math.Float32frombits(uint32(v.number)))))}, nil
}

func times(factor int64) converter {
	return func(v value) (value, error) {
		if v.number > math.MaxInt64/factor || v.number < math.MinInt64/factor {
			return v, errOutOfRange
		}
		return value{number: v.number * factor}, nil
	}
}

func nanosToMicros(v value) (value, error) {
	micros := v.number / 1000
	if v.number%1000 < 0 {
		micros--
	}
	return value{number: micros}, nil
}

// fromInt96 converts nanoseconds of a Julian day to units of so many nanoseconds.
func fromInt96(unit int64) converter {
	fromDays := times(1000 * microsPerDay / unit)
	return func(v value) (value, error) {
		day, err := fromDays(value{number: int64(int32(binary.LittleEndian.Uint32(v.bytes[8:]))) - julianUnixDays})
		within := int64(binary.LittleEndian.Uint64(v.bytes)) / unit
		sum := day.number + within
		if (sum < day.number) != (within < 0) {
			err = errOutOfRange
		}
		return value{number: sum}, err
	}
}

// toDecimal converts an unscaled value, as a number or as big-endian bytes, to the form that a decimal
// type is stored in. Its result lasts until the next call.
func toDecimal(primitive string) converter {
	target, _ := parquetTypeOf(primitive)
	number, wide := make([]byte, 8), make([]byte, max(target.length, 8))
	return func(v value) (value, error) {
		digits := v.bytes
		if len(digits) == 0 {
			digits = binary.BigEndian.AppendUint64(number[:0], uint64(v.number))
		}
		sign := byte(int8(digits[0]) >> 7)
		for ; len(digits) > len(wide); digits = digits[1:] {
			if digits[0] != sign || byte(int8(digits[1])>>7) != sign {
				return v, errOutOfRange
			}
		}
		for i := range len(wide) - len(digits) {
			wide[i] = sign
		}
		copy(wide[len(wide)-len(digits):], digits)
		if target.length > 0 {
			return value{bytes: wide}, nil
		}
		unscaled := int64(binary.BigEndian.Uint64(wide))
		if target.physical == parquet.Types.Int32 && unscaled != int64(int32(unscaled)) {
			return v, errOutOfRange
		}
		return value{number: unscaled}, nil
	}
}
