package client

import (
	"context"
	"iter"
	"net/url"
	"strconv"
	"time"
)

// Note describes a change. The author is the client's.
type Note struct {
	Message string            `json:"message,omitempty"`
	Meta    map[string]string `json:"meta,omitempty" doc:"Such as a code revision or a run id."`
}

// Metadata returns Meta, for any request that has a Note.
func (n Note) Metadata() map[string]string { return n.Meta }

// Commit is a point in the catalog's history.
type Commit struct {
	ID      string            `json:"id" schema:"CommitID"`
	Parents []string          `json:"parents" schema:"CommitID" doc:"For a merge, the target and then the source."`
	Author  string            `json:"author"`
	Time    time.Time         `json:"time"`
	Message string            `json:"message"`
	Meta    map[string]string `json:"meta"`
	Erased  []ErasedFrom      `json:"erased,omitempty" doc:"The tables that have lost rows here since. Only a log and a single commit have it."`
}

// ErasedFrom is a table from which rows were erased, and the last time that it happened.
type ErasedFrom struct {
	Table string    `json:"table"`
	Time  time.Time `json:"time"`
}

// LogQuery selects commits from a revision's own history, that is, its first parents.
type LogQuery struct {
	Revision string `query:"rev" doc:"The default is main. A name that ends in @REV overrides it."`
	Table    string `query:"table" doc:"Keeps the commits that changed NS.T, also under its earlier names, or a table that had the name before it."`
	Since    string `query:"since" doc:"Keeps commits from this time on: 2026-03-01, RFC 3339, or a distance such as 2 hours ago. Without an offset it is UTC."`
	Until    string `query:"until" doc:"Keeps commits up to this time."`
	Author   string `query:"author" doc:"Keeps one author's commits, without regard to case."`
	// Meta keeps the commits that have every pair.
	Meta map[string]string
	// PageSize is how many commits one request asks for. Zero leaves it to the server.
	PageSize int
}

// LogPage is a page of commits, newest first. It may be short, or empty, and still have a next page.
type LogPage struct {
	Commits       []Commit `json:"commits"`
	NextPageToken string   `json:"next_page_token,omitempty" schema:"PageToken"`
}

// Resolve returns the commit that a revision names.
func (c *Client) Resolve(ctx context.Context, revision string) (Commit, error) {
	return get[Commit](ctx, c, "commit", url.Values{"rev": {revision}})
}

// Log yields the commits that match, newest first.
func (c *Client) Log(ctx context.Context, q LogQuery) iter.Seq2[Commit, error] {
	query := queryOf(q)
	for key, value := range q.Meta {
		query.Add("meta", key+"="+value)
	}
	if q.PageSize > 0 {
		query.Set("limit", strconv.Itoa(q.PageSize))
	}
	return pages(ctx, c, "log", query, func(p LogPage) ([]Commit, string) { return p.Commits, p.NextPageToken })
}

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
	Change  string `json:"change" enum:"added,removed,changed,renamed" doc:"Renamed means that nothing else changed."`
	OldName string `json:"old_name,omitempty" doc:"Set if the entry was renamed."`
	// MergedRows is nil except in a Result.
	MergedRows *MergedRows `json:"merged_rows,omitempty" doc:"Only in a result, for a table that was merged by rows. Absent if only a diff can tell."`
}

// Difference is a change with its details. It has no data if the table's files are the same.
type Difference struct {
	Change
	Columns    []ColumnChange `json:"columns,omitempty"`
	Properties []ValueChange  `json:"properties,omitempty"`
	Settings   []ValueChange  `json:"settings,omitempty" doc:"The rest of the definition, such as partitioning, sort order, location, format version, branch NAME, tag NAME or sql (DIALECT)."`
	Data       *DataChange    `json:"data,omitempty"`
	Problem    string         `json:"problem,omitempty" doc:"Why details are missing, such as a file that cannot be read."`
	Base       string         `json:"base,omitempty" doc:"With merge_base, the commit that an entry which was merged on its own is compared from."`
}

// ColumnChange is a column, matched by its field id or else its name. An added one has no from, and a dropped one
// no to. The name of a nested column is its path.
type ColumnChange struct {
	From *Column `json:"from,omitempty"`
	To   *Column `json:"to,omitempty"`
}

// ValueChange is a named value. An added one has no from, and a removed one no to.
type ValueChange struct {
	Name string  `json:"name"`
	From *string `json:"from,omitempty"`
	To   *string `json:"to,omitempty"`
}

// DataChange compares the rows and the live files of two versions of a table.
type DataChange struct {
	Added          FileCounts `json:"added"`
	Removed        FileCounts `json:"removed"`
	Rows           *RowCounts `json:"rows,omitempty" doc:"The rows that differ, paired by the table's key. Absent if they are unknown, and for a Hive table."`
	RowsUnknown    bool       `json:"rows_unknown,omitempty" doc:"The rows could not be compared. added.rows and removed.rows are then the file_rows."`
	RowsProblem    string     `json:"rows_problem,omitempty" doc:"Why the rows could not be compared."`
	Partitions     []string   `json:"partitions" doc:"The first 100 of the partitions touched."`
	PartitionCount int        `json:"partition_count"`
}

// SetRows gives the change the rows that differ.
func (d *DataChange) SetRows(counts RowCounts) {
	d.Rows = &counts
	d.Added.Rows, d.Removed.Rows = counts.Added+counts.Changed, counts.Removed+counts.Changed
}

// IsWholeFiles reports whether the rows that came and went are just those of the data files that did.
func (d *DataChange) IsWholeFiles() bool {
	return !d.RowsUnknown && (d.Rows == nil || d.Rows.Changed == 0) &&
		d.Added.Rows == d.Added.FileRows && d.Removed.Rows == d.Removed.FileRows
}

// FileCounts adds up a set of files.
type FileCounts struct {
	Partitions  int64 `json:"partitions,omitempty" doc:"Only for a Hive table, whose rows are not counted."`
	DataFiles   int64 `json:"data_files"`
	Rows        int64 `json:"rows" doc:"In a diff, the rows that came or went, of which an update is one of each. In a partition, the rows in data files."`
	FileRows    int64 `json:"file_rows,omitempty" doc:"In a diff, the rows in data files, with those that were only rewritten. Absent if zero."`
	DeleteFiles int64 `json:"delete_files"`
	Deletes     int64 `json:"deletes" doc:"Entries in delete files."`
	Bytes       int64 `json:"bytes"`
}

// DiffQuery compares two revisions.
type DiffQuery struct {
	From      string `query:"from" required:"true" doc:"The earlier side."`
	To        string `query:"to" required:"true" doc:"The later side."`
	MergeBase bool   `query:"merge_base" default:"false" doc:"Starts from the commit where the two sides parted, and is refused if there are several. It leaves out what a merge with only has published."`
	Table     string `query:"table" doc:"Keeps the table or view that is named NS.T on either side."`
}

// DiffPage is a page of differences, by name. From and To are the commits compared.
type DiffPage struct {
	From          string       `json:"from" schema:"CommitID"`
	To            string       `json:"to" schema:"CommitID"`
	Differences   []Difference `json:"differences"`
	NextPageToken string       `json:"next_page_token,omitempty" schema:"PageToken"`
}

// Diff yields the differences between two revisions, by name.
func (c *Client) Diff(ctx context.Context, q DiffQuery) iter.Seq2[Difference, error] {
	return pages(ctx, c, "diff", queryOf(q), func(p DiffPage) ([]Difference, string) {
		return p.Differences, p.NextPageToken
	})
}
