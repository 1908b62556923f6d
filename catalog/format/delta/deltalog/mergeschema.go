package deltalog

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/internal/threeway"
)

const (
	mappingMode      = "delta.columnMapping.mode"
	columnID         = "delta.columnMapping.id"
	generatedKey     = "delta.generationExpression"
	constraintPrefix = "delta.constraints."
)

// ruleKeys are those in a column's metadata by which writers are held to something.
var ruleKeys = []string{"delta.invariants", generatedKey, identityStep, "__CHAR_VARCHAR_TYPE_STRING"}

// MappingMode is name or id, or "" if files have the columns' own names.
func (m *Metadata) MappingMode() string {
	return strings.TrimPrefix(strings.ToLower(m.Configuration[mappingMode]), "none")
}

// StoredName returns the name that files have for a field. It outlasts a rename.
func (f Field) StoredName() string {
	physical, _ := f.Metadata[physicalName].(string)
	return cmp.Or(physical, f.Name)
}

// ID returns the one that files have for a field under column mapping, or 0.
func (f Field) ID() int {
	id, _ := f.Metadata[columnID].(float64)
	return int(id)
}

func mergeMetadata(base, source, target *Metadata) (*Metadata, error) {
	merged := filled(target)
	var conflicts []string
	pick := func(what string, isPicked bool) {
		if !isPicked {
			conflicts = append(conflicts, what)
		}
	}
	sameText := func(a, b *string) bool { return reflect.DeepEqual(a, b) }
	var isPicked bool
	merged.Description, isPicked = threeway.PickFunc(base.Description, source.Description, target.Description, sameText)
	pick("comment", isPicked)
	merged.PartitionColumns, isPicked = threeway.PickFunc(
		base.PartitionColumns, source.PartitionColumns, target.PartitionColumns, slices.Equal)
	pick("partitioning", isPicked)
	merged.Schema, isPicked = mergeSchemas(base, source, target)
	pick("columns", isPicked)
	var keys []string
	merged.Configuration, keys = threeway.Map(base.Configuration, source.Configuration, target.Configuration)
	for _, key := range keys {
		pick("property "+key, key == maxColumnID)
	}
	if conflicts != nil {
		return nil, noCommit("both sides changed its %s, in different ways", strings.Join(conflicts, ", "))
	}
	merged = filled(merged)
	if merged.MappingMode() != "" {
		return merged, merged.renumberColumns(source, target)
	}
	if (source.MappingMode() != "" || target.MappingMode() != "") && merged.hasOtherStoredNames() {
		return nil, noCommit("it would lose its column mapping, which a column that was added or renamed needs")
	}
	return merged, nil
}

func (m *Metadata) hasOtherStoredNames() (has bool) {
	eachField(decodeSchema(m.Schema), func(name any, metadata map[string]any) {
		has = has || metadata[physicalName] != nil && metadata[physicalName] != name
	})
	return has
}

// mergeSchemas takes each column from the side that has changed it. The target's order holds, and the source's new
// columns come last.
func mergeSchemas(base, source, target *Metadata) (merged string, isMerged bool) {
	sameSchema := func(a, b string) bool { return reflect.DeepEqual(decodeSchema(a), decodeSchema(b)) }
	// To take back an identity value is no change, as none is given out twice.
	theirs := keepingIdentityMarks(source.Schema, base.Schema)
	if picked, isPicked := threeway.PickFunc(base.Schema, theirs, target.Schema, sameSchema); isPicked {
		return picked, true
	}
	inBase, _ := columnsByStoredName(base.Schema)
	inSource, sourceOrder := columnsByStoredName(theirs)
	inTarget, order := columnsByStoredName(target.Schema)
	same := func(a, b map[string]any) bool { return reflect.DeepEqual(a, b) }
	columns, conflicts := threeway.MapFunc(inBase, inSource, inTarget, same)
	fields, names := []any{}, map[string]bool{}
	for _, stored := range slices.Concat(order, sourceOrder) {
		if column := columns[stored]; column != nil {
			name, _ := column["name"].(string)
			fields, names[strings.ToLower(name)] = append(fields, column), true
			delete(columns, stored)
		}
	}
	text, _ := json.Marshal(map[string]any{"type": "struct", "fields": fields}) // it was decoded from JSON
	return string(text), conflicts == nil && len(names) == len(fields)
}

func columnsByStoredName(schema string) (columns map[string]map[string]any, order []string) {
	columns = map[string]map[string]any{}
	fields, _ := decodeSchema(schema)["fields"].([]any)
	for _, element := range fields {
		column, _ := element.(map[string]any)
		metadata, _ := column["metadata"].(map[string]any)
		name, _ := column["name"].(string)
		physical, _ := metadata[physicalName].(string)
		stored := strings.ToLower(cmp.Or(physical, name))
		columns[stored], order = column, append(order, stored)
	}
	return columns, order
}

// renumberColumns gives a field another id if both sides have given out its own, and a first one if it comes from a
// side without column mapping. Only files that are read by name allow that.
func (m *Metadata) renumberColumns(source, target *Metadata) error {
	own, _ := strconv.ParseInt(target.Configuration[maxColumnID], 10, 64)
	other, _ := strconv.ParseInt(source.Configuration[maxColumnID], 10, 64)
	highest, holders := max(own, other), map[int64]any{}
	eachMappedField(decodeSchema(target.Schema), func(field map[string]any) {
		holders[long(field[columnID])] = field[physicalName]
	})
	schema, isRenumbered := decodeSchema(m.Schema), false
	eachField(schema, func(name any, field map[string]any) {
		if field[physicalName] == nil {
			field[physicalName] = name
		}
		holder := holders[long(field[columnID])]
		if field[columnID] == nil || holder != nil && holder != field[physicalName] {
			highest++
			field[columnID], isRenumbered = highest, true
		}
	})
	m.Configuration[maxColumnID] = strconv.FormatInt(highest, 10)
	if !isRenumbered {
		return nil
	}
	if m.MappingMode() != "name" {
		return noCommit("both sides added columns, and its files are read by the ids that both gave out")
	}
	text, err := json.Marshal(schema)
	m.Schema = string(text)
	return err
}

// eachField visits the fields at any depth of a decoded type, in their order.
func eachField(decoded any, visit func(name any, metadata map[string]any)) {
	t, isNested := decoded.(map[string]any)
	if !isNested {
		return
	}
	fields, _ := t["fields"].([]any)
	for _, element := range fields {
		field, _ := element.(map[string]any)
		if metadata, hasMetadata := field["metadata"].(map[string]any); hasMetadata {
			visit(field["name"], metadata)
		}
		eachField(field["type"], visit)
	}
	for _, part := range []string{"elementType", "keyType", "valueType"} {
		eachField(t[part], visit)
	}
}

// eachMappedField visits the metadata of those that have an id.
func eachMappedField(decoded any, visit func(metadata map[string]any)) {
	eachField(decoded, func(_ any, metadata map[string]any) {
		if metadata[columnID] != nil {
			visit(metadata)
		}
	})
}

// WhyRowsDoNotFit says why rows that were written under another definition may be misread under this one, or break its
// rules. It returns "" if they cannot.
func (m *Metadata) WhyRowsDoNotFit(written *Metadata) (string, error) {
	own, err := m.Columns()
	if err != nil {
		return "", err
	}
	theirs, err := written.Columns()
	if err != nil {
		return "", err
	}
	if !slices.Equal(storedNames(own, m.PartitionColumns), storedNames(theirs, written.PartitionColumns)) {
		return "its partitioning", nil
	}
	if name := m.ConstraintMissingFrom(written); name != "" {
		return "its constraint " + name, nil
	}
	if path := misfitAmong(own, theirs, m.MappingMode() != ""); path != "" {
		return "its column " + path, nil
	}
	return "", nil
}

func storedNames(fields []Field, names []string) (stored []string) {
	for _, name := range names {
		if at := slices.IndexFunc(fields, func(f Field) bool { return strings.EqualFold(f.Name, name) }); at >= 0 {
			name = fields[at].StoredName()
		}
		stored = append(stored, name)
	}
	return stored
}

// misfitAmong returns the path of the first field that does not fit, or "". Without column mapping, a column goes only
// with all rows.
func misfitAmong(own, written []Field, mayDrop bool) string {
	find := func(fields []Field, like Field) int {
		return slices.IndexFunc(fields, func(f Field) bool {
			return strings.EqualFold(f.StoredName(), like.StoredName())
		})
	}
	for _, field := range written {
		// Another column of its name, as after CREATE OR REPLACE, would show NULL for what was written.
		isReplaced := slices.ContainsFunc(own, func(f Field) bool {
			return strings.EqualFold(f.Name, field.Name) && find(written, f) < 0
		})
		if find(own, field) < 0 && (!mayDrop || isReplaced) {
			return field.Name
		}
	}
	for _, field := range own {
		before := Field{Nullable: true, Type: field.Type}
		if at := find(written, field); at >= 0 {
			before = written[at]
		}
		isNewRule := func(key string) bool {
			return field.Metadata[key] != nil && !reflect.DeepEqual(field.Metadata[key], before.Metadata[key])
		}
		isWidened := field.Metadata["delta.typeChanges"] != nil && before.Type.Name != field.Type.Name &&
			!reflect.DeepEqual(field.Metadata["delta.typeChanges"], before.Metadata["delta.typeChanges"])
		if before.Nullable && !field.Nullable || slices.ContainsFunc(ruleKeys, isNewRule) ||
			!isWidened && !field.Type.fits(before.Type, mayDrop) {
			return field.Name
		}
	}
	return ""
}

func (t *Type) fits(written *Type, mayDrop bool) bool {
	if t == nil || written == nil {
		return t == written
	}
	return t.Name == written.Name && misfitAmong(t.Fields, written.Fields, mayDrop) == "" &&
		t.Element.fits(written.Element, mayDrop) && t.Key.fits(written.Key, mayDrop) &&
		t.Value.fits(written.Value, mayDrop)
}

// ColumnMissingFrom returns a field of this definition that another lacks, at any depth, or "". Unless base is
// nil, it must be one that the table had before that.
func (m *Metadata) ColumnMissingFrom(other, base *Metadata) (name string) {
	highest := int64(math.MaxInt64)
	if base != nil {
		highest, _ = strconv.ParseInt(base.Configuration[maxColumnID], 10, 64)
	}
	has := map[any]bool{}
	eachMappedField(decodeSchema(other.Schema), func(field map[string]any) { has[field[physicalName]] = true })
	eachMappedField(decodeSchema(m.Schema), func(field map[string]any) {
		stored, _ := field[physicalName].(string)
		if !has[stored] && other.MappingMode() != "" && long(field[columnID]) <= highest {
			name = stored
		}
	})
	return name
}

// RelatesColumns reports whether a row's cells can be held to each other, by a constraint or a generated column.
func (m *Metadata) RelatesColumns() bool {
	return m.ConstraintMissingFrom(&Metadata{}) != "" || strings.Contains(m.Schema, `"`+generatedKey+`"`)
}

// ConstraintMissingFrom returns the name of one that another definition lacks, or "".
func (m *Metadata) ConstraintMissingFrom(other *Metadata) string {
	for _, key := range slices.Sorted(maps.Keys(m.Configuration)) {
		name, isConstraint := strings.CutPrefix(key, constraintPrefix)
		if isConstraint && other.Configuration[key] != m.Configuration[key] {
			return name
		}
	}
	return ""
}

// KeepsColumnsOf reports whether each column of another definition has the same name and type in this one.
func (m *Metadata) KeepsColumnsOf(other *Metadata) bool {
	own, _ := m.Columns() // a damaged schema has none
	theirs, _ := other.Columns()
	return !slices.ContainsFunc(theirs, func(column Field) bool {
		return !slices.ContainsFunc(own, func(f Field) bool {
			hasName := f.Name == column.Name && f.StoredName() == column.StoredName()
			return hasName && reflect.DeepEqual(f.Type, column.Type)
		})
	})
}
