package tablemerge

import (
	"encoding/json"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// uniteNameMappings returns a mapping that has every name of both, since either side may have files
// that need its own. It reports false if a name would have two meanings.
func uniteNameMappings(source, target string) (string, bool) {
	if source == "" || source == target {
		return target, true
	}
	if target == "" {
		return source, true
	}
	var theirs, ours []*datatype.MappedField
	if json.Unmarshal([]byte(source), &theirs) != nil || json.Unmarshal([]byte(target), &ours) != nil {
		return "", false
	}
	before, _ := json.Marshal(ours) // ints and strings cannot fail
	united, ok := uniteFields(theirs, ours)
	after, _ := json.Marshal(united)
	if string(after) == string(before) {
		return target, ok
	}
	return string(after), ok
}

func uniteFields(theirs, ours []*datatype.MappedField) ([]*datatype.MappedField, bool) {
	if slices.Contains(theirs, nil) || slices.Contains(ours, nil) {
		return nil, false
	}
	for _, field := range theirs {
		index := slices.IndexFunc(ours, func(own *datatype.MappedField) bool {
			return own.ID != nil && field.ID != nil && *own.ID == *field.ID ||
				own.ID == field.ID && slices.Equal(own.Names, field.Names)
		})
		if index < 0 {
			ours = append(ours, field)
			continue
		}
		own := ours[index]
		for _, name := range field.Names {
			if !slices.Contains(own.Names, name) {
				own.Names = append(own.Names, name)
			}
		}
		var ok bool
		own.Fields, ok = uniteFields(field.Fields, own.Fields)
		if !ok {
			return nil, false
		}
	}
	seen := map[string]*datatype.MappedField{}
	for _, field := range ours {
		for _, name := range field.Names {
			if other := seen[name]; other != nil && other != field {
				return nil, false
			}
			seen[name] = field
		}
	}
	return ours, true
}
