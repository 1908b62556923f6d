package format

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
)

// RowErasing is the part of Upkeep that removes rows from all of a table's history.
type RowErasing interface {
	// NewRowEraser takes a filter on the columns of one version.
	NewRowEraser(ctx context.Context, table *catalog.Entry, where string) (RowEraser, error)
	// BuildsOnErased reports whether a writer has made a table's next version from files that are no longer its own.
	BuildsOnErased(
		ctx context.Context, change catalog.Change, isAnyErased func(locations []string) (bool, error),
	) (bool, error)
	// OverwritesWithOlderFiles reports whether a writer may have meant to replace files, without a check that they are
	// still there, by some that it wrote before a time.
	OverwritesWithOlderFiles(ctx context.Context, change catalog.Change, before time.Time) (bool, error)
	// RemoveWorkFiles deletes the copies of some tables' rows that the server's own work, begun before a time, has made
	// outside their folders. Such work fails if it still runs.
	RemoveWorkFiles(ctx context.Context, tableIDs []string, before time.Time) error
	// LastRefresh tells how the table behind a materialized view was filled. It is zero if it never was.
	LastRefresh(ctx context.Context, storage *catalog.Entry) (Refresh, error)
	// WriteUnrefreshed writes a version of such a table that has no rows and no past, and returns its location. That
	// is "" if the version has none already, or its metadata is gone.
	WriteUnrefreshed(ctx context.Context, storage *catalog.Entry) (string, error)
}

// Refresh is what an engine has noted when it filled a materialized view.
type Refresh struct {
	// Sources are the tables and materialized views that it read, as the engine spelled them.
	Sources []catalog.Name
	// HasUnnamedSources means that it may have read others.
	HasUnnamedSources bool
	// StartedAt is on the engine's clock, and zero if unknown.
	StartedAt time.Time
}

// RowEraser writes versions again without some rows. Survey and Rewrite may take turns, as new versions come.
type RowEraser interface {
	// Survey writes nothing.
	Survey(ctx context.Context, versions []*catalog.Entry) error
	Extent() ErasureExtent
	// RenamedColumns returns the columns that once had a name which the filter reads in another, each with that name.
	RenamedColumns() map[string]string
	// AllRowsIn counts all rows in the files of a version that was surveyed, by its metadata's location.
	AllRowsIn(location string) int64
	// RowsIn counts the matching rows that the files of a version hold, by its metadata's location.
	RowsIn(location string) int64
	// Rewrite returns all surveyed versions, or none if there is nothing to erase.
	Rewrite(ctx context.Context) (RewrittenVersions, error)
	// SearchUncommitted returns those of some files, which no version lists, that may hold a matching row, or that name
	// a file which does or is replaced.
	SearchUncommitted(ctx context.Context, locations, replaced []string) ([]string, error)
	// HasStream reports whether a writer of the table keeps the names of uncommitted files in its checkpoints.
	HasStream() bool
	Close()
}

// ErasureExtent is what a survey has found. A row counts once for each file that holds it.
type ErasureExtent struct {
	Rows, DataFiles, Bytes, DeleteFiles int64
	// IsAny means that the versions are written again.
	IsAny bool
}

// RewrittenVersions are ready to take the place of the old ones.
type RewrittenVersions struct {
	Versions []RewrittenVersion
	// Replaced has the files that only the old versions name.
	Replaced []string
}

// RewrittenVersion has the locations of a version's metadata. HadRows means that its RowsIn was not zero.
type RewrittenVersion struct {
	Old, New string
	HadRows  bool
}
