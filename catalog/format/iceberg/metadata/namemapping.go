package metadata

// NameMappingProperty tells readers the field ids of columns in files that have none, as after an
// import. Engines keep it up on their own, so both sides of a merge often change it without meaning to.
const NameMappingProperty = "schema.name-mapping.default"

// MappedField is an element of that property's JSON array.
type MappedField struct {
	ID     *int           `json:"field-id,omitempty"`
	Names  []string       `json:"names"`
	Fields []*MappedField `json:"fields,omitempty"`
}
