package client

import "context"

// CompactRequest asks to rewrite a table's small files, deletes and manifests on a branch.
type CompactRequest struct {
	Table  string `json:"table"`
	Branch string `json:"branch,omitempty" doc:"The default is main."`
	DryRun bool   `json:"dry_run,omitempty" doc:"Reads no data file, and changes nothing."`
	Force  bool   `json:"force,omitempty" doc:"Goes ahead though a Spark statement may fail, or a request lose statuses."`
}

// Compaction is what a compaction has done. A dry run has only what it would remove.
type Compaction struct {
	Table  string `json:"table"`
	Branch string `json:"branch"`
	DryRun bool   `json:"dry_run"`
	// Commits is empty if there was nothing to do. A large compaction makes several.
	Commits []string       `json:"commits"`
	Removed CompactedFiles `json:"removed"`
	Added   CompactedFiles `json:"added"`
	// Notes say which files were left as they are, and why.
	Notes []string `json:"notes"`
}

// CompactedFiles counts files. Bytes are those of data and delete files.
type CompactedFiles struct {
	DataFiles   int64 `json:"data_files"`
	DeleteFiles int64 `json:"delete_files"`
	Manifests   int64 `json:"manifests"`
	Bytes       int64 `json:"bytes"`
}

// Plus returns the sum of two counts.
func (c CompactedFiles) Plus(other CompactedFiles) CompactedFiles {
	return CompactedFiles{
		c.DataFiles + other.DataFiles, c.DeleteFiles + other.DeleteFiles, c.Manifests + other.Manifests,
		c.Bytes + other.Bytes,
	}
}

// Compact returns when the compaction has ended. It changes no row.
func (c *Client) Compact(ctx context.Context, request CompactRequest) (Compaction, error) {
	return post[Compaction](ctx, c, "table/compact", request)
}
