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
	Kind          string   `json:"kind,omitempty" enum:"symlink,iceberg" doc:"The default is symlink."`
	Revision      string   `json:"rev"`
	To            string   `json:"to,omitempty" doc:"The folder in which each symlink export gets a directory."`
	Tables        []string `json:"tables,omitempty" doc:"Each as NS.T. Without these or namespaces, every table is exported."`
	Namespaces    []string `json:"namespaces,omitempty"`
	Exclude       []string `json:"exclude,omitempty" doc:"Tables and namespaces to leave out."`
	Materialize   bool     `json:"materialize,omitempty" doc:"Rewrite the files to which a plain link would give wrong rows."`
	Unpartitioned bool     `json:"unpartitioned,omitempty" doc:"Give each table one manifest, so that it switches in one call."`
	GlueDatabase  string   `json:"glue_database,omitempty" doc:"Register the tables in this database of Glue. {namespace} stands for each table's namespace."`
	HMS           string   `json:"hms,omitempty" doc:"Register the tables in the metastore at thrift://HOST:PORT."`
	Database      string   `json:"database,omitempty" doc:"The database in the DDL and in the metastore. The default is {namespace}."`
}

// ExportRequest asks for an export.
type ExportRequest struct {
	ExportSettings
	Follow          bool  `json:"follow,omitempty" doc:"If this export succeeds, export the branch again whenever it changes."`
	IntervalSeconds int64 `json:"interval_seconds,omitempty" doc:"The least time between those exports. The default is 60."`
	Keep            int   `json:"keep,omitempty" doc:"How many of them stay. The default is 3."`
	Background      bool  `json:"background,omitempty" doc:"Answer while the export is still running."`
}

// Export is one export of one commit.
type Export struct {
	ID          int64          `json:"id"`
	Settings    ExportSettings `json:"settings"`
	Destination string         `json:"destination" doc:"The location as Tarn spells it, or glue:DATABASE for an Iceberg export."`
	Commit      string         `json:"commit"`
	State       string         `json:"state" enum:"running,done,failed"`
	// Directory holds the export's files.
	Directory  string     `json:"directory,omitempty"`
	DDL        string     `json:"ddl,omitempty" doc:"The file that has Athena's statements."`
	Author     string     `json:"author"`
	Followed   bool       `json:"followed" doc:"It is deleted once its follow has enough newer ones."`
	StartedAt  time.Time  `json:"started_at"`
	FinishedAt *time.Time `json:"finished_at,omitempty"`
	// Progress is set while it runs, and Error once it has failed.
	Progress *ExportProgress `json:"progress,omitempty"`
	Error    *Error          `json:"error,omitempty"`
	Tables   []ExportedTable `json:"tables,omitempty" doc:"Left out of listings."`
	Notes    []string        `json:"notes,omitempty"`
}

// ExportProgress says how far a running export has come.
type ExportProgress struct {
	Stage       string `json:"stage" enum:"writing,registering"`
	Tables      int64  `json:"tables" doc:"Those that the stage has finished."`
	TotalTables int64  `json:"total_tables"`
	Partitions  int64  `json:"partitions" doc:"Manifests written, or partitions switched."`
	// InspectedFiles and RewrittenFiles count data files.
	InspectedFiles int64 `json:"inspected_files"`
	RewrittenFiles int64 `json:"rewritten_files"`
}

// ExportedTable is one table of an export.
type ExportedTable struct {
	Entry
	// Database and Table are its names in the DDL, and where it is registered.
	Database   string `json:"database"`
	Table      string `json:"table"`
	Location   string `json:"location" doc:"Its folder of manifests, or its Iceberg metadata file."`
	Partitions int    `json:"partitions"`
	// Files counts the files that it links to.
	Files             int      `json:"files"`
	MaterializedFiles int      `json:"materialized_files" doc:"Those of its files that an export has made."`
	WrittenManifests  int      `json:"written_manifests" doc:"Those that could not be taken over from an earlier export."`
	Notes             []string `json:"notes,omitempty"`
}

// Follow is a branch that the server keeps exporting.
type Follow struct {
	Destination     string         `json:"destination"`
	Settings        ExportSettings `json:"settings"`
	IntervalSeconds int64          `json:"interval_seconds"`
	Keep            int            `json:"keep"`
	// LastRunAt is when it last ran.
	LastRunAt  time.Time `json:"last_run_at"`
	LastCommit string    `json:"last_commit" doc:"The commit that the last run found."`
	LastExport int64     `json:"last_export" doc:"Its newest export that succeeded."`
	LastError  string    `json:"last_error,omitempty" doc:"Set if the last run failed."`
}

// ExportPage is a page of exports.
type ExportPage struct {
	Exports       []Export `json:"exports"`
	NextPageToken string   `json:"next_page_token,omitempty" schema:"PageToken"`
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
	query := url.Values{"unregister": {strconv.FormatBool(unregister)}}
	return call[Export](ctx, c, http.MethodDelete, exportPath(id), query, nil)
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
