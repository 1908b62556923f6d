package metadata

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

const (
	firstPartitionFieldID = 1000
	// maxLayoutFields bounds the fields of one partition spec or sort order.
	maxLayoutFields = 1000
)

// Spec says how rows are partitioned.
type Spec struct {
	ID     int
	Fields []PartitionField

	unknown unknownFields
}

// PartitionField derives one partition value from a column.
type PartitionField struct {
	SourceID, FieldID int
	Name, Transform   string

	unknown unknownFields
}

// Clashes reports whether two fields give one id two meanings. Format 1 drops a field by making it void.
func (f PartitionField) Clashes(other PartitionField) bool {
	sameValues := f.Transform == other.Transform || isVoid(f.Transform) || isVoid(other.Transform)
	return f.FieldID == other.FieldID && (f.SourceID != other.SourceID || !sameValues)
}

// Same reports whether two specs are equal, partition field ids included, apart from their own ids.
func (s *Spec) Same(other *Spec) bool {
	return s.compatible(other) &&
		slices.EqualFunc(s.Fields, other.Fields, func(a, b PartitionField) bool { return a.FieldID == b.FieldID })
}

func (s *Spec) compatible(other *Spec) bool {
	return slices.EqualFunc(s.Fields, other.Fields, func(a, b PartitionField) bool {
		return a.SourceID == b.SourceID && a.Name == b.Name && a.Transform == b.Transform
	})
}

// IsUnpartitioned reports whether all rows fall into one partition.
func (s *Spec) IsUnpartitioned() bool {
	return !slices.ContainsFunc(s.Fields, func(f PartitionField) bool { return !isVoid(f.Transform) })
}

// UnmarshalJSON reads a spec of a request, which may leave out its ids.
func (s *Spec) UnmarshalJSON(data []byte) error {
	return decodeInto(s, data, "partition-spec", readSpec)
}

func readSpec(v value) *Spec {
	o := v.object()
	return &Spec{orZero(nullable(o.get("spec-id"), value.int)), readPartitionFields(o.get("fields")), o.unknown()}
}

func readStoredSpec(v value) *Spec {
	v.object().get("spec-id").int()
	return readSpec(v)
}

func readPartitionFields(v value) []PartitionField {
	position, withID := 0, 0
	fields := list(v, func(v value) PartitionField {
		o := v.object()
		f := PartitionField{
			SourceID:  o.get("source-id").int(),
			FieldID:   firstPartitionFieldID + position,
			Name:      o.get("name").text(),
			Transform: readTransform(o.get("transform")),
		}
		position++
		if id := o.get("field-id"); id.present() {
			f.FieldID = id.int()
			withID++
		}
		f.unknown = o.unknown()
		return f
	})
	if withID != 0 && withID != len(fields) {
		v.check(invalid("Cannot parse spec with missing field IDs: %d missing of %d fields",
			len(fields)-withID, len(fields)))
	}
	return fields
}

func (s *Spec) write(w *writer) {
	w.open()
	w.key("spec-id").int(s.ID)
	writeList(w.key("fields"), s.Fields, PartitionField.write)
	w.close(s.unknown)
}

func (f PartitionField) write(w *writer) {
	w.open()
	w.key("name").text(f.Name)
	w.key("transform").text(f.Transform)
	w.key("source-id").int(f.SourceID)
	w.key("field-id").int(f.FieldID)
	w.close(f.unknown)
}

// validate checks the spec against the current schema, to which Java binds even old specs. Only a
// spec that is in use needs its source columns.
func (s *Spec) validate(columns columnIndex, inUse bool) error {
	if len(s.Fields) > maxLayoutFields {
		return invalid("Invalid partition spec: more than %d fields", maxLayoutFields)
	}
	names, ids := map[string]bool{}, map[int]bool{}
	for _, f := range s.Fields {
		source, namesake := columns.byID[f.SourceID].Field, columns.byPath[f.Name]
		switch {
		case f.Name == "":
			return invalid("Cannot use empty partition name")
		case names[f.Name]:
			return invalid("Cannot use partition name more than once: %s", f.Name)
		case ids[f.FieldID]:
			return invalid("Cannot use partition field id more than once: %d", f.FieldID)
		case !fitsInt32(f.FieldID) || !fitsInt32(f.SourceID):
			return invalid("Invalid partition field %s: its ids must fit 32 bits", f.Name)
		case source != nil && namesake != nil && namesake != source:
			return invalid("Cannot create partition %s: a column other than its source has that name", f.Name)
		}
		names[f.Name], ids[f.FieldID] = true, true
		if err := checkTransform(f.Transform, source); err != nil {
			return err
		}
		if !inUse || isVoid(f.Transform) {
			continue
		}
		if source == nil {
			return invalid("Cannot find source column for partition field: %d: %s: %s(%d)",
				f.FieldID, f.Name, f.Transform, f.SourceID)
		}
		for parent := columns.parents[source]; parent != nil; parent = columns.parents[parent] {
			if parent.Type.Kind != Struct {
				return invalid("Invalid partition field parent: %s is inside a %s", f.Name, parent.Type.Kind.String())
			}
		}
	}
	return nil
}

var (
	timestampTypes = []string{"timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns"}
	dateTypes      = append([]string{"date"}, timestampTypes...)
	truncateTypes  = []string{"int", "long", "decimal", "string", "binary"}
	bucketTypes    = slices.Concat(truncateTypes, dateTypes, []string{"time", "uuid", "fixed"})

	// sourceTypes lists the types that each transform takes. Void takes any.
	sourceTypes = map[string][]string{
		"identity":    slices.Concat(bucketTypes, []string{"boolean", "float", "double", "unknown"}),
		"bucket[N]":   bucketTypes,
		"truncate[N]": truncateTypes,
		"year":        dateTypes,
		"month":       dateTypes,
		"day":         dateTypes,
		"hour":        timestampTypes,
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

// transformKind returns "void", a key of sourceTypes, or something else for an unknown transform.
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
	if err == nil && kind != "void" && sourceTypes[kind] == nil {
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
	baseType := datatype.Parse(source.Type.Primitive).Base
	allowed, known := sourceTypes[kind]
	if source.Type.Kind != Primitive || baseType == "variant" || known && !slices.Contains(allowed, baseType) {
		return invalid("Invalid source type %.80s for transform: %.80s", source.Type, transform)
	}
	return nil
}

func isVoid(transform string) bool { return transform == "void" }
