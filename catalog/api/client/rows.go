package client

import "encoding/json"

// Row has a value for each column, by name. Values are spelled as in Rows.
type Row = map[string]json.RawMessage

// RowCounts counts rows that changed. Rows that were only rewritten, as by a compaction, do not count.
type RowCounts struct {
	Added   int64 `json:"added"`
	Removed int64 `json:"removed"`
	Changed int64 `json:"changed" doc:"Without a key, an update counts as one row removed and one added."`
}

// MergedRows counts the rows that a merge by rows adds to a table and removes from it. An update is one of each.
type MergedRows struct {
	Added   int64 `json:"added"`
	Removed int64 `json:"removed"`
}

// RowDiff is how the rows of two versions of a table differ.
type RowDiff struct {
	RowCounts
	Key            []string    `json:"key" doc:"The columns that paired the rows. It is empty if the table has no key."`
	Columns        []Column    `json:"columns" doc:"Those by which rows are compared."`
	DroppedColumns []Column    `json:"dropped_columns,omitempty" doc:"Those that only the earlier side has. They are in before, and make no row differ."`
	Rows           []RowChange `json:"rows" doc:"The first of the rows, by key or else by their values."`
}

// RowChange is one row that differs. An added one has no before, and a removed one no after.
type RowChange struct {
	Change string `json:"change" enum:"added,removed,changed"`
	Before Row    `json:"before" nullable:"true" schema:"any"`
	After  Row    `json:"after" nullable:"true" schema:"any"`
}

// RowConflicts are the rows of a table that cannot be merged.
type RowConflicts struct {
	Count   int64         `json:"count"`
	Key     []string      `json:"key" doc:"It is empty if the table has no key."`
	Columns []Column      `json:"columns"`
	Rows    []RowConflict `json:"rows" doc:"The first of them, by key or else by their values. Keys that are not unique come first."`
}

// RowConflict is one row as the base and each side have it. A version that lacks the row has null.
type RowConflict struct {
	Reason  string       `json:"reason"`
	Columns []string     `json:"columns" doc:"Those to which the two sides gave different values."`
	Base    Row          `json:"base" nullable:"true" schema:"any"`
	Source  Row          `json:"source" nullable:"true" schema:"any"`
	Target  Row          `json:"target" nullable:"true" schema:"any"`
	More    []RowVersion `json:"more,omitempty" doc:"If the key is not unique, some further changed rows that have it."`
}
