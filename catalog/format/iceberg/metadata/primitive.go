package metadata

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const maxDecimalPrecision = 38

// firstFormatOf maps each family of primitive types to the format version that introduced it.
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

// primitive is a parsed type name.
type primitive struct {
	name        string // as Java spells it
	family      string // the name without parameters; empty if the name is not a type
	size, scale int    // size is a decimal's precision or a fixed type's length
}

func parsePrimitive(name string) primitive {
	lower := lowerASCII(name)
	if firstFormatOf[lower] > 0 && lower != "decimal" && lower != "fixed" {
		return primitive{name: lower, family: lower}
	}
	if m := decimalPattern.FindStringSubmatch(lower); m != nil {
		if precision, scale := digits(m[1]), digits(m[2]); precision <= maxDecimalPrecision {
			return primitive{fmt.Sprintf("decimal(%d, %d)", precision, scale), "decimal", precision, scale}
		}
	}
	if m := fixedPattern.FindStringSubmatch(lower); m != nil {
		return primitive{name: fmt.Sprintf("fixed[%d]", digits(m[1])), family: "fixed", size: digits(m[1])}
	}
	switch {
	case geometryPattern.MatchString(lower):
		return primitive{name: name, family: "geometry"}
	case geographyPattern.MatchString(lower):
		return primitive{name: name, family: "geography"}
	}
	return primitive{name: name}
}

// lowerASCII leaves other letters alone, since Go and Java fold some of them differently.
func lowerASCII(s string) string {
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
	a, b := parsePrimitive(from), parsePrimitive(to)
	switch a.family {
	case "int":
		return b.family == "long"
	case "float":
		return b.family == "double"
	case "decimal":
		return b.family == "decimal" && a.scale == b.scale && a.size < b.size
	}
	return false
}
