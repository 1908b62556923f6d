package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// The kinds of export.
const (
	// SymlinkExport writes manifests that list each table's files, for engines that read Hive tables.
	SymlinkExport = "symlink"
	// IcebergExport writes nothing, and registers each table's Iceberg metadata in Glue.
	IcebergExport = "iceberg"
)

// The states of an export.
const (
	ExportRunning = "running"
	ExportDone    = "done"
	ExportFailed  = "failed"
)

// ExportSettings say what to export, and where to.
type ExportSettings struct {
	// Kind is SymlinkExport unless it is given.
	Kind     string `json:"kind,omitempty"`
	Revision string `json:"rev"`
	// To is the folder in which each export gets a directory. An IcebergExport takes none.
	To string `json:"to,omitempty"`
	// Tables and Namespaces select what to export. Without either, that is everything.
	Tables     []string `json:"tables,omitempty"`
	Namespaces []string `json:"namespaces,omitempty"`
	// Exclude names tables and namespaces to leave out.
	Exclude []string `json:"exclude,omitempty"`
	// Materialize rewrites the files to which a plain link would give wrong rows.
	Materialize bool `json:"materialize,omitempty"`
	// Unpartitioned gives each table one manifest, so that it switches in one call.
	Unpartitioned bool `json:"unpartitioned,omitempty"`
	// GlueDatabase registers the tables in that database of Glue. In it, and in Database, {namespace}
	// stands for each table's namespace.
	GlueDatabase string `json:"glue_database,omitempty"`
	// HMS registers the tables in the metastore at thrift://HOST:PORT.
	HMS string `json:"hms,omitempty"`
	// Database is the database in the DDL and in HMS. The default is {namespace}.
	Database string `json:"database,omitempty"`
}

// ExportRequest asks for an export.
type ExportRequest struct {
	ExportSettings
	// Follow has the server export the branch again whenever it changes, if this export succeeds.
	Follow bool `json:"follow,omitempty"`
	// IntervalSeconds is the least time between those exports, and Keep how many of them stay.
	IntervalSeconds int64 `json:"interval_seconds,omitempty"`
	Keep            int   `json:"keep,omitempty"`
	// Background returns the export while it is still running.
	Background bool `json:"background,omitempty"`
}

// Export is one export of one commit.
type Export struct {
	ID       int64          `json:"id"`
	Settings ExportSettings `json:"settings"`
	// Destination is Settings.To as Tarn spells it, or glue:DATABASE for an IcebergExport.
	Destination string `json:"destination"`
	Commit      string `json:"commit"`
	State       string `json:"state"`
	// Directory holds the export's files, and DDL is the one among them that has Athena's statements.
	Directory string `json:"directory,omitempty"`
	DDL       string `json:"ddl,omitempty"`
	Author    string `json:"author"`
	// Followed marks an export that is deleted once its Follow has enough newer ones.
	Followed   bool       `json:"followed"`
	StartedAt  time.Time  `json:"started_at"`
	FinishedAt *time.Time `json:"finished_at,omitempty"`
	// Progress is set while it runs, and Error once it has failed.
	Progress *ExportProgress `json:"progress,omitempty"`
	Error    *Error          `json:"error,omitempty"`
	// Tables is left out of listings.
	Tables []ExportedTable `json:"tables,omitempty"`
	Notes  []string        `json:"notes,omitempty"`
}

// ExportProgress says how far an export has come.
type ExportProgress struct {
	// Stage is "writing" or "registering". Tables counts those that it has finished.
	Stage       string `json:"stage"`
	Tables      int64  `json:"tables"`
	TotalTables int64  `json:"total_tables"`
	// Partitions counts the manifests that it has written, or the partitions that it has switched.
	Partitions int64 `json:"partitions"`
	// InspectedFiles and RewrittenFiles count data files.
	InspectedFiles int64 `json:"inspected_files"`
	RewrittenFiles int64 `json:"rewritten_files"`
}

// ExportedTable is one table of an export.
type ExportedTable struct {
	Entry
	// Database and Table are its names in the DDL, and where it is registered.
	Database string `json:"database"`
	Table    string `json:"table"`
	// Location is its folder of manifests, or its Iceberg metadata file.
	Location   string `json:"location"`
	Partitions int    `json:"partitions"`
	// Files counts the files that it links to, of which MaterializedFiles were made by an export.
	Files             int `json:"files"`
	MaterializedFiles int `json:"materialized_files"`
	// WrittenManifests counts the manifests that could not be taken over from an earlier export.
	WrittenManifests int      `json:"written_manifests"`
	Notes            []string `json:"notes,omitempty"`
}

// Follow is a branch that the server keeps exporting.
type Follow struct {
	Destination     string         `json:"destination"`
	Settings        ExportSettings `json:"settings"`
	IntervalSeconds int64          `json:"interval_seconds"`
	Keep            int            `json:"keep"`
	// LastRunAt is when it last ran, and LastCommit the commit that it found.
	LastRunAt  time.Time `json:"last_run_at"`
	LastCommit string    `json:"last_commit"`
	// LastExport is the id of its newest export that succeeded. LastError is set if its last run failed.
	LastExport int64  `json:"last_export"`
	LastError  string `json:"last_error,omitempty"`
}

// ExportPage is a page of exports.
type ExportPage struct {
	Exports       []Export `json:"exports"`
	NextPageToken string   `json:"next_page_token,omitempty"`
}

// FollowList holds every Follow.
type FollowList struct {
	Follows []Follow `json:"follows"`
}

// Export exports one commit. Once it has begun, it goes on even if the caller stops waiting.
func (c *Client) Export(ctx context.Context, request ExportRequest) (Export, error) {
	return post[Export](ctx, c, "exports", request)
}

// ExportByID returns an export with its tables.
func (c *Client) ExportByID(ctx context.Context, id int64) (Export, error) {
	return get[Export](ctx, c, exportPath(id), nil)
}

// Exports yields the exports, newest first, to one destination or, for "", to all.
func (c *Client) Exports(ctx context.Context, destination string) iter.Seq2[Export, error] {
	return pages(ctx, c, "exports", url.Values{"destination": {destination}}, func(page ExportPage) ([]Export, string) {
		return page.Exports, page.NextPageToken
	})
}

// DeleteExport stops an export if it runs, and removes those of its files that no other needs. One that
// Glue or a metastore still points to is refused unless unregister is set, which drops those tables there.
func (c *Client) DeleteExport(ctx context.Context, id int64, unregister bool) (Export, error) {
	return call[Export](ctx, c, http.MethodDelete, exportPath(id), url.Values{"unregister": {strconv.FormatBool(unregister)}}, nil)
}

func exportPath(id int64) string { return "exports/" + strconv.FormatInt(id, 10) }

// Follows returns the branches that the server keeps exporting.
func (c *Client) Follows(ctx context.Context) ([]Follow, error) {
	list, err := get[FollowList](ctx, c, "follows", nil)
	return list.Follows, err
}

// Unfollow ends the Follow to a destination. Its exports stay.
func (c *Client) Unfollow(ctx context.Context, destination string) (Follow, error) {
	return call[Follow](ctx, c, http.MethodDelete, "follows", url.Values{"destination": {destination}}, nil)
}
