package rows

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/twmb/murmur3"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// transform is one of those in Iceberg's spec, for values that are not null.
type transform func(value) value

// transformOf returns nil for one that it does not know.
func transformOf(name, primitive string) (_ transform, resultType string) {
	kind, argument, _ := strings.Cut(strings.TrimSuffix(name, "]"), "[")
	width, _ := strconv.ParseInt(argument, 10, 32)
	base := datatype.Parse(primitive).Base
	switch {
	case kind == "identity":
		return func(v value) value { return v }, primitive
	case kind == "bucket" && width > 0:
		return func(v value) value { return value{number: int64(hashOf(v, base)&math.MaxInt32) % width} }, "int"
	case kind == "truncate" && width > 0:
		return func(v value) value { return truncated(v, base, width) }, primitive
	case timeUnits[kind] != nil:
		return func(v value) value { return value{number: timeUnits[kind](timeOf(v, base))} }, "int"
	}
	return nil, ""
}

var timeUnits = map[string]func(time.Time) int64{
	"year":  func(t time.Time) int64 { return int64(t.Year() - 1970) },
	"month": func(t time.Time) int64 { return int64(t.Year()-1970)*12 + int64(t.Month()-1) },
	"day":   func(t time.Time) int64 { return roundDown(t.Unix(), 86400) / 86400 },
	"hour":  func(t time.Time) int64 { return roundDown(t.Unix(), 3600) / 3600 },
}

func timeOf(v value, base string) time.Time {
	switch {
	case base == "date":
		return time.Unix(v.number*86400, 0).UTC()
	case strings.HasSuffix(base, "_ns"):
		return time.Unix(0, v.number).UTC()
	}
	return time.UnixMicro(v.number).UTC()
}

func roundDown(number, step int64) int64 { return number - (number%step+step)%step }

func hashOf(v value, base string) uint32 {
	switch {
	case base == "decimal":
		return murmur3.Sum32(encodeBound(v, base))
	case v.bytes != nil:
		return murmur3.Sum32(v.bytes)
	case strings.HasSuffix(base, "_ns"):
		v.number = timeOf(v, base).UnixMicro()
	}
	return murmur3.Sum32(binary.LittleEndian.AppendUint64(nil, uint64(v.number)))
}

func truncated(v value, base string, width int64) value {
	switch {
	case v.bytes == nil:
		return value{number: roundDown(v.number, width)}
	case base == "binary":
		return value{bytes: v.bytes[:min(int64(len(v.bytes)), width)]}
	case base == "decimal":
		return value{bytes: roundDownWide(v.bytes, width)}
	}
	end := 0
	for range min(width, int64(len(v.bytes))) {
		_, size := utf8.DecodeRune(v.bytes[end:])
		end += size
	}
	return value{bytes: v.bytes[:end]}
}

// roundDownWide takes and returns a number in two's complement.
func roundDownWide(digits []byte, step int64) []byte {
	number, limit := new(big.Int).SetBytes(digits), new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits)))
	if digits[0] >= 0x80 {
		number.Sub(number, limit)
	}
	number.Sub(number, new(big.Int).Mod(number, big.NewInt(step)))
	return number.Mod(number, limit).FillBytes(make([]byte, len(digits)))
}
