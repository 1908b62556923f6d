package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"
	"strconv"
	"time"
)

// The kinds of entry.
const (
	KindNamespace = "namespace"
	KindTable     = "table"
	KindView      = "view"
	KindFunction  = "function"
)

// Entry is a namespace, table, view or function.
type Entry struct {
	Kind string   `json:"kind" enum:"namespace,table,view,function"`
	Name string   `json:"name" doc:"The full name as requests take it."`
	Path []string `json:"path" doc:"The same name, part by part and unquoted."`
}

// TablePage is a page of tables and views, by namespace and then by name, all from one commit.
type TablePage struct {
	Tables        []Entry `json:"tables"`
	NextPageToken string  `json:"next_page_token,omitempty" schema:"PageToken"`
}

// Table describes a table or view at one commit.
type Table struct {
	Entry
	ID               string            `json:"id" doc:"Stays the same through renames."`
	Commit           string            `json:"commit" schema:"CommitID"`
	Format           string            `json:"format" example:"iceberg"`
	FormatVersion    int               `json:"format_version"`
	Location         string            `json:"location"`
	MetadataLocation string            `json:"metadata_location"`
	Columns          []Column          `json:"columns"`
	Partitioning     []string          `json:"partitioning" example:"day(ts)"`
	Properties       map[string]string `json:"properties" doc:"As stored. Engines are also served gc.enabled=false and two write paths."`
	Files            string            `json:"files,omitempty" enum:"isolated,shared" doc:"Whether a Hive table's files are versioned. Its format_version is 0, and its metadata_location empty."`
	// Snapshot is nil for a view, and for a table that was never written.
	Snapshot *Snapshot         `json:"snapshot,omitempty"`
	SQL      map[string]string `json:"sql,omitempty" doc:"A view's text, by dialect."`
	Health   *Health           `json:"health,omitempty" doc:"Only an Iceberg table has it."`
}

// Column is a column of a table or view.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type" example:"decimal(9, 2)"`
	Required bool   `json:"required"`
	Doc      string `json:"doc,omitempty"`
}

// Describe spells a column as SQL does. It returns nil for none.
func (c *Column) Describe() *string {
	if c == nil {
		return nil
	}
	text := c.Name + " " + c.Type
	if c.Required {
		text += " not null"
	}
	if c.Doc != "" {
		text += " -- " + c.Doc
	}
	return &text
}

// Snapshot is an Iceberg snapshot. A total is absent if its writer did not record it.
type Snapshot struct {
	ID          int64     `json:"id,string" schema:"text" doc:"A 64-bit integer, as text."`
	Time        time.Time `json:"time"`
	Operation   string    `json:"operation"`
	Rows        *int64    `json:"rows,omitempty" doc:"Rows in data files, including any that delete files mask."`
	DataFiles   *int64    `json:"data_files,omitempty"`
	DeleteFiles *int64    `json:"delete_files,omitempty"`
	Bytes       *int64    `json:"bytes,omitempty"`
}

// Rows are the first rows of a table, with deletes applied.
type Rows struct {
	Commit  string              `json:"commit" schema:"CommitID"`
	Columns []Column            `json:"columns"`
	Rows    [][]json.RawMessage `json:"rows" schema:"any" doc:"One value per column. Decimals, dates, times, NaN and infinities are strings, binary is base64, and a map is a list of objects with a key and a value."`
}

// DropRequest asks to remove a table or view from a branch. No file is deleted.
type DropRequest struct {
	Note
	Branch string `json:"branch,omitempty" doc:"The default is main."`
	Table  string `json:"table" doc:"NS.T"`
}

// Tables yields the tables and views at a revision. A namespace, if given, keeps those in or below it.
func (c *Client) Tables(ctx context.Context, revision, namespace string) iter.Seq2[Entry, error] {
	query := url.Values{"rev": {revision}, "namespace": {namespace}}
	return pages(ctx, c, "tables", query, func(p TablePage) ([]Entry, string) { return p.Tables, p.NextPageToken })
}

// Table describes the table or view NS.T.
func (c *Client) Table(ctx context.Context, revision, name string) (Table, error) {
	return get[Table](ctx, c, "table", url.Values{"rev": {revision}, "table": {name}})
}

// Rows reads up to limit rows of the table NS.T.
func (c *Client) Rows(ctx context.Context, revision, name string, limit int) (Rows, error) {
	query := url.Values{"rev": {revision}, "table": {name}, "limit": {strconv.Itoa(limit)}}
	return get[Rows](ctx, c, "table/rows", query)
}

// Drop removes a table or view, and returns the commit that did.
func (c *Client) Drop(ctx context.Context, request DropRequest) (Commit, error) {
	return post[Commit](ctx, c, "table/drop", request)
}

// NamespacePage is a page of one namespace's children, by name, all from one commit.
type NamespacePage struct {
	Namespaces    []Entry `json:"namespaces"`
	NextPageToken string  `json:"next_page_token,omitempty" schema:"PageToken"`
}

// Match is a table or view that a search has found.
type Match struct {
	Entry
	Lines []string `json:"lines,omitempty" doc:"The columns and comments that matched."`
}

// SearchPage is a page of matches, by name. It may be short, or empty, and still have a next page.
type SearchPage struct {
	Matches       []Match `json:"matches"`
	Unreadable    int     `json:"unreadable" doc:"Tables passed over because their metadata is gone or damaged."`
	NextPageToken string  `json:"next_page_token,omitempty" schema:"PageToken"`
}

// SnapshotList is a table's current snapshot and its nearest ancestors, newest first.
type SnapshotList struct {
	Snapshots []Snapshot `json:"snapshots"`
	Total     int        `json:"total" doc:"Counts those beyond the limit too."`
}

// Partition is one partition of a table. Only an Iceberg table's has files.
type Partition struct {
	Name  string      `json:"name"`
	Files *FileCounts `json:"files,omitempty"`
}

// PartitionPage is a page of a table's partitions, all from one commit: an Iceberg table's by name, a Hive table's
// by value.
type PartitionPage struct {
	Partitions    []Partition `json:"partitions"`
	NextPageToken string      `json:"next_page_token,omitempty" schema:"PageToken"`
}
