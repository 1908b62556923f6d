package words

import (
	"encoding/json"
	"strconv"
	"strings"
)

// Value spells a cell that the API has as JSON. Text is quoted, so that it cannot pass for NULL or for a number.
func Value(value json.RawMessage) string {
	var text *string
	switch {
	case json.Unmarshal(value, &text) != nil:
		return string(value) // a number keeps every digit
	case text == nil:
		return "NULL"
	}
	return strconv.Quote(*text)
}

// Cells gives `id=7, city="Oslo"`.
func Cells(row map[string]json.RawMessage, columns []string) string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = column + "=" + Value(row[column])
	}
	return strings.Join(cells, ", ")
}
