package deltalog

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"strconv"
	"strings"
)

const (
	maxColumnID      = "delta.columnMapping.maxColumnId"
	physicalName     = "delta.columnMapping.physicalName"
	identityStart    = "delta.identity.start"
	identityStep     = "delta.identity.step"
	identityMark     = "delta.identity.highWaterMark"
	commitTimes      = "delta.enableInCommitTimestamps"
	commitTimesSince = "delta.inCommitTimestampEnablement"
)

// keepingCounters returns goal without its nulls, and with what belongs to current's log and not to a version:
// the column ids and identity values that were given out, and since when its commits have timestamps.
func keepingCounters(goal, current *Metadata) *Metadata {
	kept := filled(goal)
	own, _ := strconv.Atoi(kept.Configuration[maxColumnID])
	other, _ := strconv.Atoi(current.Configuration[maxColumnID])
	if own > 0 && other > own {
		kept.Configuration[maxColumnID] = current.Configuration[maxColumnID]
	}
	if goal.isSet(commitTimes) && current.isSet(commitTimes) {
		for _, key := range []string{commitTimesSince + "Version", commitTimesSince + "Timestamp"} {
			delete(kept.Configuration, key)
			if value := current.Configuration[key]; value != "" {
				kept.Configuration[key] = value
			}
		}
	}
	kept.Schema = keepingIdentityMarks(goal.Schema, current.Schema)
	return kept
}

func (m *Metadata) isSet(property string) bool {
	return strings.EqualFold(m.Configuration[property], "true")
}

func filled(metadata *Metadata) *Metadata {
	m := *metadata
	m.Configuration = maps.Collect(maps.All(m.Configuration))
	m.Format.Options = maps.Collect(maps.All(m.Format.Options))
	m.PartitionColumns = append([]string{}, m.PartitionColumns...)
	return &m
}

// sameMetadata ignores how each writer has spelled the schema's JSON.
func sameMetadata(a, b *Metadata) bool {
	a, b = filled(a), filled(b)
	schema := decodeSchema(a.Schema)
	if schema != nil && reflect.DeepEqual(schema, decodeSchema(b.Schema)) {
		b.Schema = a.Schema
	}
	return reflect.DeepEqual(a, b)
}

// decodeSchema keeps every key, and every digit of a number. It returns nil for a damaged schema.
func decodeSchema(text string) (schema map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&schema) != nil {
		return nil
	}
	return schema
}

// identityColumns returns the metadata of each, by the name that survives a rename. None is nested.
func identityColumns(schema map[string]any) map[string]map[string]any {
	columns := map[string]map[string]any{}
	fields, _ := schema["fields"].([]any)
	for _, element := range fields {
		field, _ := element.(map[string]any)
		metadata, _ := field["metadata"].(map[string]any)
		name, _ := field["name"].(string)
		physical, _ := metadata[physicalName].(string)
		if metadata[identityStep] != nil {
			columns[cmp.Or(physical, name)] = metadata
		}
	}
	return columns
}

// keepingIdentityMarks returns goal's schema so that no identity value is generated twice.
func keepingIdentityMarks(goal, current string) string {
	schema, others := decodeSchema(goal), identityColumns(decodeSchema(current))
	isChanged := false
	for name, own := range identityColumns(schema) {
		if isFurther(others[name], own) {
			own[identityMark] = others[name][identityMark]
			isChanged = true
		}
	}
	if !isChanged {
		return goal
	}
	text, _ := json.Marshal(schema) // it was decoded from JSON
	return string(text)
}

// isFurther reports whether one identity column has come further in the same sequence than another.
func isFurther(column, than map[string]any) bool {
	step := long(column[identityStep])
	switch {
	case column[identityMark] == nil:
		return false
	case step != long(than[identityStep]) || long(column[identityStart]) != long(than[identityStart]):
		return false
	case than[identityMark] == nil:
		return true
	}
	return cmp.Compare(long(column[identityMark]), long(than[identityMark])) == cmp.Compare(step, 0)
}

func long(value any) int64 {
	number, _ := value.(json.Number)
	parsed, _ := number.Int64() // Delta refuses any other value
	return parsed
}

// BothGenerateValues reports whether two sides have each generated values of one identity column since their base.
func BothGenerateValues(base, source, target *State) bool {
	before := identityColumns(decodeSchema(base.Metadata.Schema))
	theirs := identityColumns(decodeSchema(source.Metadata.Schema))
	for name, own := range identityColumns(decodeSchema(target.Metadata.Schema)) {
		mark := before[name][identityMark]
		if theirs[name] != nil && own[identityMark] != mark && theirs[name][identityMark] != mark {
			return true
		}
	}
	return false
}
