package client

import (
	"context"
	"net/url"
)

// How a Hive table's files are kept.
const (
	// Isolated files are versioned, and each branch has a working directory of its own.
	Isolated = "isolated"
	// Shared files are the same on every revision.
	Shared = "shared"
)

// Directory describes what engines have changed in the working directory of a Hive table.
type Directory struct {
	Entry
	Location  string   `json:"location"`
	Added     int      `json:"added"`
	Removed   int      `json:"removed"`
	Rewritten int      `json:"rewritten"`
	Busy      []string `json:"busy" doc:"Folders that a job seems to be writing. An empty name is the whole directory."`
	// Commit is set if the changes have just been recorded.
	Commit   *Commit  `json:"commit,omitempty"`
	Problem  string   `json:"problem,omitempty" doc:"Why the changes cannot be recorded."`
	Warnings []string `json:"warnings,omitempty" doc:"Damage that the changes may show, and how to repair it."`
}

// Status lists a branch's working directories that are not as recorded.
type Status struct {
	Branch      string      `json:"branch"`
	Directories []Directory `json:"directories"`
	Notes       []string    `json:"notes,omitempty" doc:"Name the shared tables whose inherited partitions were written since the branch was made."`
}

// RecordRequest asks to commit what engines have changed in a branch's working directories.
type RecordRequest struct {
	Note
	Branch string   `json:"branch,omitempty" doc:"The default is main."`
	Tables []string `json:"tables,omitempty" doc:"Only these, each as NS.T."`
	Force  bool     `json:"force,omitempty" doc:"Records directories as they are, even if they look unfinished, wiped or newer than the catalog."`
}

// SyncRequest asks to bring working directories up to date, ahead of the engines that will need them.
type SyncRequest struct {
	Revision string   `json:"rev,omitempty" doc:"The default is main."`
	Tables   []string `json:"tables,omitempty" doc:"Only these, each as NS.T. The default is every isolated table."`
	Discard  bool     `json:"discard,omitempty" doc:"Undo unrecorded changes. New files are set aside, not deleted."`
	AnySize  bool     `json:"any_size,omitempty" doc:"Copy the files even past the server's limit."`
}

// SyncResult lists the tables whose directories are now up to date.
type SyncResult struct {
	Tables []Entry `json:"tables"`
}

// ShareRequest asks to make an isolated table on main shared.
type ShareRequest struct {
	Note
	Table string `json:"table" doc:"NS.T"`
}

// AdoptRequest asks to make the files of a table on main Tarn's own.
type AdoptRequest struct {
	ShareRequest
	AnySize bool `json:"any_size,omitempty" doc:"Copy the files even past the server's limit."`
}

// ModeResult names the table that is now adopted, or shared.
type ModeResult struct {
	Entry
	Notes []string `json:"notes"`
}

// Adopt makes the files of a table Tarn's own, and a Hive or Delta table isolated.
func (c *Client) Adopt(ctx context.Context, request AdoptRequest) (ModeResult, error) {
	return post[ModeResult](ctx, c, "table/adopt", request)
}

// Share makes an isolated table shared, so that its branches copy nothing.
func (c *Client) Share(ctx context.Context, request ShareRequest) (ModeResult, error) {
	return post[ModeResult](ctx, c, "table/share", request)
}

// Status returns what engines have changed on a branch since it was last recorded.
func (c *Client) Status(ctx context.Context, branch string) (Status, error) {
	return get[Status](ctx, c, "status", url.Values{"branch": {branch}})
}

// Record commits those changes, a table at a time.
func (c *Client) Record(ctx context.Context, request RecordRequest) (Status, error) {
	return post[Status](ctx, c, "record", request)
}

// Sync brings working directories up to date, however long that takes.
func (c *Client) Sync(ctx context.Context, request SyncRequest) (SyncResult, error) {
	return post[SyncResult](ctx, c, "sync", request)
}
