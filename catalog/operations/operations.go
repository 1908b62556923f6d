// Package operations has each of Tarn's verbs once, for every door and for the server's own jobs. It may import the
// other packages of catalog, but no format and no door.
//
// A verb takes the caller as an argument, and one that changes something goes in one order:
//
//  1. Access and protection. Only the pending files of a source that the caller may read come before.
//  2. Pending files: what engines have changed in working directories is committed.
//  3. The change. Each attempt at it ends with the branch's checks.
//  4. The ref log, the audit log and events, which the change's own transaction writes.
package operations

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/catalog/events"
	"github.com/tarn-catalog/tarn/catalog/export"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/gc"
	"github.com/tarn-catalog/tarn/catalog/history"
	"github.com/tarn-catalog/tarn/catalog/importing"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/merge/running"
	"github.com/tarn-catalog/tarn/catalog/pending"
	"github.com/tarn-catalog/tarn/catalog/review"
	"github.com/tarn-catalog/tarn/catalog/upkeep"
	"github.com/tarn-catalog/tarn/versioning"
)

// Core is what the verbs work with.
type Core struct {
	Catalog    *catalog.Catalog
	Formats    format.List
	FileAccess fileaccess.Policy
	Pending    pending.Files
	Merger     *merge.Merger
	// Collections knows what was last measured of each table, and Upkeep how its compaction stands.
	Collections *gc.Service
	Upkeep      *upkeep.Service
	// MaxRowBytes is how much of data files one comparison of rows may read.
	MaxRowBytes int64
}

// Operations are the verbs, by what they act on. All are safe for concurrent use.
type Operations struct {
	Refs          Refs
	History       History
	Tables        Tables
	Directories   Directories
	Merges        Merges
	MergeRequests MergeRequests
	Checks        Checks
	Services
}

// Services have verbs that need nothing from this package.
type Services struct {
	Access      *access.Service
	Exports     *export.Service
	Imports     importing.Importer
	Collections *gc.Service
	Upkeep      *upkeep.Service
	Webhooks    *events.Service
	// RunningMerges carries out the verbs of Merges for a client that may not wait.
	RunningMerges *running.Service
}

// New returns the verbs of one catalog.
func New(core *Core, checks *check.Service, requests *review.Service, services Services) *Operations {
	return &Operations{
		Refs:          Refs{core},
		History:       History{history.Service{Catalog: core.Catalog}, core},
		Tables:        Tables{core},
		Directories:   Directories{core},
		Merges:        NewMerges(core),
		MergeRequests: MergeRequests{requests, core},
		Checks:        Checks{checks, core},
		Services:      services,
	}
}

// expect returns the commit that a caller has named as the one to find, or zero for nil.
func (c *Core) expect(
	ctx context.Context, caller catalog.Caller, expected *versioning.Revision,
) (versioning.CommitID, error) {
	if expected == nil {
		return versioning.CommitID{}, nil
	}
	reader, err := c.Catalog.Read(ctx, caller, *expected)
	if err != nil {
		return versioning.CommitID{}, err
	}
	return reader.Commit.ID, nil
}

// readSource reads the revision that a branch is to be made like. If that is another branch, its pending files are
// recorded first. The branch's own name means its last commit, without them.
func (c *Core) readSource(
	ctx context.Context, caller catalog.Caller, source, branch versioning.Revision,
) (*catalog.Reader, []string, error) {
	if !strings.EqualFold(source.String(), branch.String()) {
		return c.Pending.ReadRecorded(ctx, caller, source)
	}
	reader, err := c.Catalog.Read(ctx, caller, source)
	return reader, nil, err
}
