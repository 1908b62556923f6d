package datatype

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const maxDecimalPrecision = 38

// firstFormatOf maps each primitive type to the format version that introduced it.
var firstFormatOf = map[string]int{
	"boolean": 1, "int": 1, "long": 1, "float": 1, "double": 1, "decimal": 1, "date": 1, "time": 1,
	"timestamp": 1, "timestamptz": 1, "string": 1, "uuid": 1, "fixed": 1, "binary": 1,
	"timestamp_ns": 3, "timestamptz_ns": 3, "unknown": 3, "variant": 3, "geometry": 3, "geography": 3,
}

var (
	decimalPattern   = regexp.MustCompile(`^decimal\(\s*(\d{1,9})\s*,\s*(\d{1,9})\s*\)$`)
	fixedPattern     = regexp.MustCompile(`^fixed\[\s*(\d{1,9})\s*\]$`)
	geometryPattern  = regexp.MustCompile(`^geometry\s*\(\s*[^)\s\v][^)]*\)$`)
	geographyPattern = regexp.MustCompile(
		`^geography\s*\(\s*[^,\s\v][^,]*(,\s*(spherical|vincenty|thomas|andoyer|karney)\s*)?\)$`)
)

// Name is the parsed name of a primitive type.
type Name struct {
	Text        string // as Java spells it
	Base        string // without parameters; empty if the name is not a type
	Size, Scale int    // Size is a decimal's precision or a fixed type's length
}

// FirstFormat returns the version of Iceberg's format that introduced the type.
func (n Name) FirstFormat() int { return firstFormatOf[n.Base] }

// Parse reads the name of a primitive type.
func Parse(name string) Name {
	lower := LowerASCII(name)
	if firstFormatOf[lower] > 0 && lower != "decimal" && lower != "fixed" {
		return Name{Text: lower, Base: lower}
	}
	if m := decimalPattern.FindStringSubmatch(lower); m != nil {
		if precision, scale := digits(m[1]), digits(m[2]); precision <= maxDecimalPrecision {
			return Name{fmt.Sprintf("decimal(%d, %d)", precision, scale), "decimal", precision, scale}
		}
	}
	if m := fixedPattern.FindStringSubmatch(lower); m != nil {
		return Name{Text: fmt.Sprintf("fixed[%d]", digits(m[1])), Base: "fixed", Size: digits(m[1])}
	}
	switch {
	case geometryPattern.MatchString(lower):
		return Name{Text: name, Base: "geometry"}
	case geographyPattern.MatchString(lower):
		return Name{Text: name, Base: "geography"}
	}
	return Name{Text: name}
}

// LowerASCII leaves other letters alone, since Go and Java fold some of them differently.
func LowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, s)
}

// digits converts a pattern's match of at most nine digits.
func digits(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}

// Widens is CanPromote with what format 3 adds.
func Widens(from, to string) bool {
	return CanPromote(from, to) || from == "unknown" && to != "unknown" ||
		from == "date" && (to == "timestamp" || to == "timestamp_ns")
}

// CanPromote reports whether every format version lets a column change from one primitive type to
// another, wider one. It is false for equal types.
func CanPromote(from, to string) bool {
	a, b := Parse(from), Parse(to)
	switch a.Base {
	case "int":
		return b.Base == "long"
	case "float":
		return b.Base == "double"
	case "decimal":
		return b.Base == "decimal" && a.Scale == b.Scale && a.Size < b.Size
	}
	return false
}

// Format spells a date, time or decimal that is given as the integer that stores it. Any other text stays as it is.
func Format(text, primitive string) string {
	var precision, scale int
	if _, err := fmt.Sscanf(strings.ReplaceAll(primitive, " ", ""), "decimal(%d,%d)", &precision, &scale); err == nil {
		if value, ok := new(big.Rat).SetString(fmt.Sprintf("%se%d", text, -scale)); ok {
			return value.FloatString(scale)
		}
	}
	count, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return text
	}
	switch primitive {
	case "date":
		return time.Unix(0, 0).UTC().AddDate(0, 0, int(count)).Format(time.DateOnly)
	case "time":
		return time.UnixMicro(count).UTC().Format("15:04:05.999999")
	case "timestamp", "timestamptz":
		return time.UnixMicro(count).UTC().Format("2006-01-02T15:04:05.999999")
	case "timestamp_ns", "timestamptz_ns":
		return time.Unix(0, count).UTC().Format("2006-01-02T15:04:05.999999999")
	}
	return text
}
