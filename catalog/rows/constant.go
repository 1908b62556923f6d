package rows

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// constantOf returns what Iceberg reads for a field that the file lacks or is partitioned by, or nil for null.
func (s *source) constantOf(field *datatype.Field, path string) (*value, error) {
	partition, isPartition := s.constants[field.ID]
	text := partition.Text
	var err error
	switch {
	case partition.IsNull:
		return nil, nil
	case isPartition:
	case field.InitialDefault != nil:
		text, err = defaultText(field.InitialDefault, field.Type.Primitive)
	case field.Required:
		return nil, catalog.Invalidf("%s", requiredButAbsent(path))
	default:
		return nil, nil
	}
	var constant value
	if err == nil {
		constant, err = parseValue(text, field.Type.Primitive)
	}
	if err != nil {
		return nil, catalog.Invalidf("cannot read the default or partition value of the column %s: %w", path, err)
	}
	return &constant, nil
}

// parseValue reads the form of a Constant.
func parseValue(text, primitive string) (v value, err error) {
	switch layout := layoutOf(primitive); {
	case primitive == "string":
		v.bytes = []byte(text)
	case layout == "binary" || strings.HasPrefix(layout, "fixed"):
		v.bytes, err = hex.DecodeString(text)
		if target, _ := parquetTypeOf(primitive); err == nil && target.length >= 0 && target.length != len(v.bytes) {
			err = errOutOfRange
		}
	case layout == "boolean":
		var isTrue bool
		isTrue, err = strconv.ParseBool(text)
		v = fromBool(isTrue)
	case layout == "float":
		var number float64
		number, err = strconv.ParseFloat(text, 32)
		v.number = int64(math.Float32bits(float32(number)))
	case layout == "double":
		var number float64
		number, err = strconv.ParseFloat(text, 64)
		v.number = int64(math.Float64bits(number))
	case strings.HasPrefix(layout, "decimal"):
		unscaled, ok := new(big.Int).SetString(text, 10)
		if !ok || unscaled.BitLen() > 127 {
			return v, errOutOfRange
		}
		twosComplement := unscaled.Mod(unscaled, new(big.Int).Lsh(big.NewInt(1), 128))
		return toDecimal(primitive)(value{bytes: twosComplement.FillBytes(make([]byte, 16))})
	case layout == "int" || layout == "date":
		v.number, err = strconv.ParseInt(text, 10, 32)
	default:
		v.number, err = strconv.ParseInt(text, 10, 64)
	}
	return v, err
}

// defaultText turns Iceberg's JSON form of a value into the one that parseValue reads.
func defaultText(raw json.RawMessage, primitive string) (text string, err error) {
	if raw[0] != '"' {
		return string(raw), nil
	}
	if err := json.Unmarshal(raw, &text); err != nil {
		return "", err
	}
	if name := datatype.Parse(primitive); name.Base == "decimal" {
		number, ok := new(big.Rat).SetString(text)
		if !ok {
			return "", errors.New("it is no decimal")
		}
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(name.Scale)), nil)
		return number.Mul(number, new(big.Rat).SetInt(unit)).RatString(), nil
	}
	var moment time.Time
	var count int64
	switch layoutOf(primitive) {
	case "fixed[16]":
		return strings.ReplaceAll(text, "-", ""), nil
	case "date":
		moment, err = time.Parse(time.DateOnly, text)
		count = moment.Unix() / 86_400
	case "time":
		moment, err = parseTimestamp("1970-01-01T" + text)
		count = moment.UnixMicro()
	case "timestamp":
		moment, err = parseTimestamp(text)
		count = moment.UnixMicro()
	case "timestamp_ns":
		moment, err = parseTimestamp(text)
		count = moment.UnixNano()
		if err == nil && !time.Unix(0, count).Equal(moment) {
			err = errOutOfRange
		}
	default:
		return text, nil
	}
	return strconv.FormatInt(count, 10), err
}

func parseTimestamp(text string) (time.Time, error) {
	text = strings.TrimSuffix(strings.TrimSuffix(text, "Z"), "+00:00")
	if strings.Count(text, ":") == 1 {
		text += ":00"
	}
	return time.Parse("2006-01-02T15:04:05", text)
}
