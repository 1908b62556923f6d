package metadata

import (
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

var (
	decimalValuePattern = regexp.MustCompile(`^[+-]?(\d+)(?:\.(\d*))?(?:[eE]([+-]?\d{1,9}))?$`)
	clockPattern        = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?)?$`)
)

// validDefault reports whether raw is a value of the type in Iceberg's single-value JSON form.
// Java reads no default for a nested type, and no explicit null.
func validDefault(t *Type, raw json.RawMessage) bool {
	if t.Kind != Primitive {
		return false
	}
	p := datatype.Parse(t.Primitive)
	ok, err := decode(raw, "default", func(v value) bool {
		switch p.Base {
		case "boolean":
			v.bool()
		case "int":
			v.int()
		case "long":
			v.long()
		case "float":
			return validFloat(string(v.raw), 32)
		case "double":
			return validFloat(string(v.raw), 64)
		default:
			return validTextDefault(p, v.text())
		}
		return true
	})
	return ok && err == nil
}

// validFloat wants a fraction or an exponent, because Java refuses 1 for 1.0.
func validFloat(number string, bits int) bool {
	_, err := strconv.ParseFloat(number, bits)
	return err == nil && strings.ContainsAny(number, ".eE")
}

func validTextDefault(p datatype.Name, text string) bool {
	switch p.Base {
	case "string":
		return true
	case "decimal":
		m := decimalValuePattern.FindStringSubmatch(text)
		if m == nil {
			return false
		}
		exponent, _ := strconv.Atoi(m[3]) // 0 if there is none
		return len(m[2])-exponent == p.Scale && len(strings.TrimLeft(m[1]+m[2], "0")) <= p.Size
	case "uuid":
		return validUUID(text)
	case "binary", "fixed":
		data, err := hex.DecodeString(text)
		return err == nil && (p.Base == "binary" || len(data) == p.Size)
	case "date":
		_, err := time.Parse(time.DateOnly, text)
		return err == nil
	case "time":
		return clockPattern.MatchString(text)
	case "timestamp", "timestamp_ns":
		return validTimestamp(p, text)
	case "timestamptz", "timestamptz_ns":
		for _, utc := range []string{"+00:00", "Z"} {
			if local, ok := strings.CutSuffix(text, utc); ok {
				return validTimestamp(p, local)
			}
		}
	}
	return false
}

func validTimestamp(p datatype.Name, text string) bool {
	date, clock, _ := strings.Cut(text, "T")
	day, err := time.Parse(time.DateOnly, date)
	if err != nil || !clockPattern.MatchString(clock) {
		return false
	}
	// Nanoseconds since 1970 overflow 64 bits outside these days.
	return !strings.HasSuffix(p.Base, "_ns") ||
		day.After(time.Date(1677, 9, 21, 0, 0, 0, 0, time.UTC)) &&
			day.Before(time.Date(2262, 4, 11, 0, 0, 0, 0, time.UTC))
}

func validUUID(text string) bool { return len(text) == 36 && uuid.Validate(text) == nil }
