package catalog

// StateColumn is a column of a table in StateNamespace. Type is string, long, timestamptz, or a list or map of strings.
type StateColumn struct{ Name, Type string }

// StateRow has a value for each column: nil, a string, a number, a time.Time, a []string or a map[string]string.
type StateRow []any
