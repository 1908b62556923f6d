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
	Kind string `json:"kind"`
	// Name is the full name as requests take it: parts joined by dots, in backticks where needed.
	Name string `json:"name"`
	// Path is the same name, part by part and unquoted.
	Path []string `json:"path"`
}

// TablePage is a page of tables and views, by name, all from one commit.
type TablePage struct {
	Tables        []Entry `json:"tables"`
	NextPageToken string  `json:"next_page_token,omitempty"`
}

// Table describes a table or view at one commit.
type Table struct {
	Entry
	// ID stays the same through renames.
	ID               string            `json:"id"`
	Commit           string            `json:"commit"`
	Format           string            `json:"format"`
	FormatVersion    int               `json:"format_version"`
	Location         string            `json:"location"`
	MetadataLocation string            `json:"metadata_location"`
	Columns          []Column          `json:"columns"`
	Partitioning     []string          `json:"partitioning"`
	Properties       map[string]string `json:"properties"`
	// Files is Isolated or Shared for a Hive table, which has no FormatVersion, MetadataLocation or Snapshot.
	Files string `json:"files,omitempty"`
	// Snapshot is nil for a view, and for a table that was never written.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	// SQL is a view's text, by dialect.
	SQL map[string]string `json:"sql,omitempty"`
}

// Column is a column of a table or view.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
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

// Snapshot is an Iceberg snapshot. A total is nil if its writer did not record it.
type Snapshot struct {
	// ID is a string in JSON, because it can be too large for a JavaScript number.
	ID        int64     `json:"id,string"`
	Time      time.Time `json:"time"`
	Operation string    `json:"operation"`
	// Rows counts the rows in data files, including any that delete files mask.
	Rows        *int64 `json:"rows,omitempty"`
	DataFiles   *int64 `json:"data_files,omitempty"`
	DeleteFiles *int64 `json:"delete_files,omitempty"`
	Bytes       *int64 `json:"bytes,omitempty"`
}

// Rows are the first rows of a table. Each holds one JSON value per column.
type Rows struct {
	Commit  string              `json:"commit"`
	Columns []Column            `json:"columns"`
	Rows    [][]json.RawMessage `json:"rows"`
}

// DropRequest asks to remove a table or view from a branch. No file is deleted.
type DropRequest struct {
	Note
	Branch string `json:"branch,omitempty"`
	Table  string `json:"table"`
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
	return get[Rows](ctx, c, "table/rows", url.Values{"rev": {revision}, "table": {name}, "limit": {strconv.Itoa(limit)}})
}

// Drop removes a table or view, and returns the commit that did.
func (c *Client) Drop(ctx context.Context, request DropRequest) (Commit, error) {
	return post[Commit](ctx, c, "table/drop", request)
}
