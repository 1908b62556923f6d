package deltalog

import (
	"encoding/json"
	"strings"
)

// Type is a type of Spark's. A primitive has only a Name.
type Type struct {
	Name    string  `json:"type"`
	Fields  []Field `json:"fields"`
	Element *Type   `json:"elementType"`
	Key     *Type   `json:"keyType"`
	Value   *Type   `json:"valueType"`
}

// Field is a column, or a field of a struct.
type Field struct {
	Name     string         `json:"name"`
	Type     *Type          `json:"type"`
	Metadata map[string]any `json:"metadata"`
}

// UnmarshalJSON takes a primitive's name, or an object.
func (t *Type) UnmarshalJSON(text []byte) error {
	if strings.HasPrefix(string(text), `"`) {
		return json.Unmarshal(text, &t.Name)
	}
	type plain Type
	return json.Unmarshal(text, (*plain)(t))
}

// Columns returns the table's columns, those that it is partitioned by included.
func (m *Metadata) Columns() ([]Field, error) {
	var schema Type
	if err := json.Unmarshal([]byte(m.Schema), &schema); err != nil {
		return nil, unreadable("its schema is damaged: %v", err)
	}
	return schema.Fields, nil
}
