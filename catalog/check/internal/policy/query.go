package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
)

// Query is SQL that names tables in double braces.
type Query struct {
	// texts has one more than names, in which nil is the table that is being checked.
	texts []string
	names []catalog.Name
}

var placeholder = regexp.MustCompile(`\{\{\s*([^{}]*?)\s*\}\}`)

func (v value) query() (q Query) {
	text := strings.TrimRight(v.text(), "; \t\r\n")
	q.texts = placeholder.Split(text, -1)
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		name, err := parseName(match[1])
		if strings.EqualFold(match[1], "table") {
			name = nil
		} else if err != nil || len(name) < 2 || strings.Contains(match[1], "*") {
			v.refuse("has %.80s, which is neither {{table}} nor a table's full name", match[0])
		}
		q.names = append(q.names, name)
	}
	if text != "" && q.names == nil {
		v.refuse("must name its tables as {{table}} or {{sales.orders}}, or it would not read the merged result")
	}
	return q
}

// IsPerTable reports whether the query runs once for each changed table.
func (q Query) IsPerTable() bool {
	return slices.ContainsFunc(q.names, func(name catalog.Name) bool { return name == nil })
}

// Tables returns those that the query names in full.
func (q Query) Tables() []catalog.Name {
	return slices.DeleteFunc(slices.Clone(q.names), func(name catalog.Name) bool { return name == nil })
}

// Expand returns the query about a table, with each name as spell has it.
func (q Query) Expand(table catalog.Name, spell func(catalog.Name) (string, error)) (string, error) {
	text := q.texts[0]
	for i, name := range q.names {
		if name == nil {
			name = table
		}
		spelt, err := spell(name)
		if err != nil {
			return "", err
		}
		text += spelt + q.texts[i+1]
	}
	return text, nil
}
