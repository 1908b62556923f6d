package partition

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// kind is a family of Hive types whose values compare alike.
type kind int

const (
	unorderedKind kind = iota
	textKind
	charKind
	integerKind
	dateKind
	timestampKind
	decimalKind
	floatKind
	doubleKind
	booleanKind
)

// kinds is part of the stored format, as far as it names integers and dates.
var kinds = map[string]kind{
	"string": textKind, "varchar": textKind, "binary": textKind, "char": charKind,
	"tinyint": integerKind, "smallint": integerKind, "int": integerKind, "integer": integerKind, "bigint": integerKind,
	"date": dateKind, "timestamp": timestampKind, "timestamp_ntz": timestampKind,
	"decimal": decimalKind, "numeric": decimalKind,
	"float": floatKind, "double": doubleKind, "double precision": doubleKind,
	"boolean": booleanKind,
}

func kindOf(hiveType string) kind {
	name, _, _ := strings.Cut(hiveType, "(")
	return kinds[strings.ToLower(strings.TrimSpace(name))]
}

func (k kind) isText() bool { return k == textKind || k == charKind }

// rank maps a value to a string whose byte order is the type's order. It reports false for a value
// that engines read as NULL. It is as lenient as Spark's casts, since a partition that ranked
// otherwise would be left out of Spark's queries. The ranks of integers and dates are stored in keys.
func (k kind) rank(value string) (string, bool) {
	if k == textKind {
		return value, true
	}
	if k == charKind {
		return strings.TrimRight(value, " "), true
	}
	value = strings.TrimFunc(value, func(r rune) bool { return r <= ' ' || r == 0x7f })
	switch k {
	case integerKind:
		return rankInteger(value)
	case dateKind:
		day, _, ok := cutDate(value)
		return rankSigned(day.Unix() / secondsPerDay), ok
	case timestampKind:
		return rankTimestamp(value)
	case decimalKind:
		return rankDecimal(value)
	case floatKind:
		return rankFloat(value, 32)
	case doubleKind:
		return rankFloat(value, 64)
	case booleanKind:
		value = strings.ToLower(value)
		return value, value == "false" || value == "true"
	default:
		return "", false
	}
}

const (
	rankDigits    = 16
	signBit       = 1 << 63
	secondsPerDay = 24 * 60 * 60
)

func rankUnsigned(n uint64) string { return hex.EncodeToString(binary.BigEndian.AppendUint64(nil, n)) }
func rankSigned(n int64) string    { return rankUnsigned(uint64(n) ^ signBit) }

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// rankInteger drops a fraction, as a cast does.
func rankInteger(value string) (string, bool) {
	whole, fraction, dotted := strings.Cut(value, ".")
	if dotted && (whole == "" || whole == "-" || whole == "+") {
		whole += "0"
	}
	n, err := strconv.ParseInt(whole, 10, 64)
	return rankSigned(n), err == nil && isDigits(fraction)
}

var dateForm = regexp.MustCompile(`(?s)^([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](.*))?)?)?$`)

// cutDate reads 2024, 2024-1 or 2024-1-2, and returns what follows a whole date's space or T.
func cutDate(value string) (day time.Time, clock string, ok bool) {
	match := dateForm.FindStringSubmatch(value)
	if match == nil {
		return day, "", false
	}
	parts := [3]int{0, 1, 1}
	for i := range parts {
		if n, err := strconv.Atoi(match[i+1]); err == nil {
			parts[i] = n
		}
	}
	day = time.Date(parts[0], time.Month(parts[1]), parts[2], 0, 0, 0, 0, time.UTC)
	return day, match[4], int(day.Month()) == parts[1] && day.Day() == parts[2]
}

func rankTimestamp(value string) (string, bool) {
	day, clock, ok := cutDate(value)
	for _, layout := range []string{"15:4:5", "15:4", "15", ""} {
		if at, err := time.Parse(layout, clock); err == nil {
			seconds := day.Unix() + int64(at.Hour()*3600+at.Minute()*60+at.Second())
			return rankSigned(seconds) + rankSigned(int64(at.Nanosecond())), ok
		}
	}
	return "", false
}

const decimalDigits = 38

var (
	numberForm = regexp.MustCompile(`^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?$`)
	// decimalBias is beyond every Hive decimal, so adding it leaves none negative.
	decimalBias = new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(decimalDigits), nil))
)

func rankDecimal(value string) (string, bool) {
	if len(value) > maxKeyBytes || !numberForm.MatchString(value) {
		return "", false
	}
	n, ok := new(big.Rat).SetString(value)
	if !ok || new(big.Rat).Abs(n).Cmp(decimalBias) >= 0 {
		return "", false
	}
	return fmt.Sprintf("%0*s", 2*decimalDigits+2, n.Add(n, decimalBias).FloatString(decimalDigits)), true
}

// rankFloat follows Spark: the two zeros are equal, and NaN equals itself and is the greatest.
func rankFloat(value string, size int) (string, bool) {
	n, err := strconv.ParseFloat(value, size)
	switch {
	case math.IsNaN(n):
		return rankUnsigned(math.MaxUint64), true
	case n < 0:
		return rankUnsigned(^math.Float64bits(n)), err == nil
	}
	return rankUnsigned(math.Float64bits(n) | signBit), err == nil
}
