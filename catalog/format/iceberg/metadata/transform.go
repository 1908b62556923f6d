package metadata

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

var (
	timestampFamilies = []string{"timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns"}
	dateFamilies      = append([]string{"date"}, timestampFamilies...)
	truncateFamilies  = []string{"int", "long", "decimal", "string", "binary"}
	bucketFamilies    = slices.Concat(truncateFamilies, dateFamilies, []string{"time", "uuid", "fixed"})

	// sourceFamilies lists the types that each transform takes. Void takes any.
	sourceFamilies = map[string][]string{
		"identity":    slices.Concat(bucketFamilies, []string{"boolean", "float", "double", "unknown"}),
		"bucket[N]":   bucketFamilies,
		"truncate[N]": truncateFamilies,
		"year":        dateFamilies,
		"month":       dateFamilies,
		"day":         dateFamilies,
		"hour":        timestampFamilies,
	}

	widthPattern = regexp.MustCompile(`^(\w+)\[(\d+)\]$`)
)

// readTransform gives a known transform one spelling, as Java does, so that all who use it can compare it.
func readTransform(v value) string {
	transform := v.text()
	if checkKnownTransform(transform) == nil {
		return datatype.LowerASCII(transform)
	}
	return transform
}

// transformKind returns "void", a key of sourceFamilies, or something else for an unknown transform.
func transformKind(transform string) (string, error) {
	kind := datatype.LowerASCII(transform)
	m := widthPattern.FindStringSubmatch(kind)
	if m == nil {
		return kind, nil
	}
	if width, err := strconv.ParseInt(m[2], 10, 32); err != nil || width == 0 {
		return "", invalid("Invalid transform %.80s: its argument must be a positive 32-bit integer", transform)
	}
	return m[1] + "[N]", nil
}

// checkKnownTransform is for new specs and orders. Readers must tolerate an unknown transform in
// existing metadata, but no writer can use one.
func checkKnownTransform(transform string) error {
	kind, err := transformKind(transform)
	if err == nil && kind != "void" && sourceFamilies[kind] == nil {
		return invalid("Unknown transform: %.80s", transform)
	}
	return err
}

// checkTransform checks a transform against its source, which is nil if the column was dropped.
func checkTransform(transform string, source *Field) error {
	kind, err := transformKind(transform)
	if err != nil || source == nil || kind == "void" {
		return err
	}
	family := datatype.Parse(source.Type.Primitive).Base
	families, known := sourceFamilies[kind]
	if source.Type.Kind != Primitive || family == "variant" || known && !slices.Contains(families, family) {
		return invalid("Invalid source type %.80s for transform: %.80s", source.Type, transform)
	}
	return nil
}

func isVoid(transform string) bool { return transform == "void" }
