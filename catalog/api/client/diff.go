package client

import (
	"context"
	"iter"
	"net/url"
	"strconv"
)

// How an entry, a column or a property differs. Renamed means that nothing else changed.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
	Renamed = "renamed"
)

// Change says that an entry differs. Its name is the new one, unless it was removed.
type Change struct {
	Entry
	Change string `json:"change"`
	// OldName is set if the entry was renamed.
	OldName string `json:"old_name,omitempty"`
}

// Difference is a Change with its details.
type Difference struct {
	Change
	Columns []ColumnChange `json:"columns,omitempty"`
	// Properties are the entry's own. Settings are the rest of its definition, such as "partitioning",
	// "sort order", "location", "format version", "branch NAME", "tag NAME" or "sql (DIALECT)".
	Properties []ValueChange `json:"properties,omitempty"`
	Settings   []ValueChange `json:"settings,omitempty"`
	// Data is nil if the table's files are the same.
	Data *DataChange `json:"data,omitempty"`
	// Problem says why details are missing, such as a file that cannot be read.
	Problem string `json:"problem,omitempty"`
}

// ColumnChange is a column, matched by its field id or else its name. From is nil if it was added, To if dropped.
// The name of a nested column is its path.
type ColumnChange struct {
	From *Column `json:"from,omitempty"`
	To   *Column `json:"to,omitempty"`
}

// ValueChange is a named value. From is nil if it was added, To if removed.
type ValueChange struct {
	Name string  `json:"name"`
	From *string `json:"from,omitempty"`
	To   *string `json:"to,omitempty"`
}

// DataChange compares the live files of two versions of a table.
type DataChange struct {
	Added   FileCounts `json:"added"`
	Removed FileCounts `json:"removed"`
	// Partitions names the first of the PartitionCount partitions touched.
	Partitions     []string `json:"partitions"`
	PartitionCount int      `json:"partition_count"`
}

// FileCounts adds up files. Rows are those in data files, and Deletes the entries in delete files. A
// Hive table's rows are not counted, and only a Hive table has Partitions that come and go as such.
type FileCounts struct {
	Partitions  int64 `json:"partitions,omitempty"`
	DataFiles   int64 `json:"data_files"`
	Rows        int64 `json:"rows"`
	DeleteFiles int64 `json:"delete_files"`
	Deletes     int64 `json:"deletes"`
	Bytes       int64 `json:"bytes"`
}

// DiffQuery compares two revisions.
type DiffQuery struct {
	From, To string
	// MergeBase compares To with the commit where it parted from From, and so leaves out what only
	// From did since.
	MergeBase bool
	// Table keeps one table or view, named NS.T on either side.
	Table string
}

// DiffPage is a page of differences, by name. From and To are the commits compared.
type DiffPage struct {
	From          string       `json:"from"`
	To            string       `json:"to"`
	Differences   []Difference `json:"differences"`
	NextPageToken string       `json:"next_page_token,omitempty"`
}

// Diff yields the differences between two revisions, by name.
func (c *Client) Diff(ctx context.Context, q DiffQuery) iter.Seq2[Difference, error] {
	query := url.Values{"from": {q.From}, "to": {q.To}, "merge_base": {strconv.FormatBool(q.MergeBase)}, "table": {q.Table}}
	return pages(ctx, c, "diff", query, func(p DiffPage) ([]Difference, string) { return p.Differences, p.NextPageToken })
}
