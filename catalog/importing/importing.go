// Package importing adopts what another catalog holds, in one commit. It may import catalog and its
// other subpackages, but no door.
package importing

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/versioning"
)

// sourceMeta is the key, in the metadata of an import's commit, whose value names the source.
const sourceMeta = "tarn.imported-from"

// Importer imports into one catalog.
type Importer struct {
	Catalog *catalog.Catalog
	Iceberg *iceberg.Service
	Hive    *hive.Service
}

// Request is what another catalog holds.
type Request struct {
	Branch versioning.Revision
	// Source names the other catalog.
	Source  string
	Entries []Foreign
	// Covers reports whether Entries has all that the source holds in a namespace.
	Covers func(namespace catalog.Name) bool
	DryRun bool
}

// Foreign is an entry of another catalog. Its name may be invalid.
type Foreign struct {
	Kind                     catalog.Kind
	Name                     catalog.Name
	Properties               map[string]string
	Format, MetadataLocation string
	// Table or Function is set for the format Hive.
	Table      *metastore.Table
	Function   *metastore.Function
	Partitions []Partition
	// Problem says why the source could not describe it.
	Problem string
}

// Partition is a partition of a Foreign. Those with equal storage should share the pointer to it.
type Partition struct {
	Values                     []string
	Storage                    *metastore.Storage
	Location                   string
	CreateTime, LastAccessTime int32
	Parameters                 map[string]string
}

// Outcome is what an import did about one entry.
type Outcome int

// The outcomes. Gone is for an entry of an earlier import that the source no longer has.
const (
	Added Outcome = iota
	Updated
	Unchanged
	Skipped
	Gone
)

// Line is one line of an import's report.
type Line struct {
	Kind    catalog.Kind
	Name    catalog.Name
	Outcome Outcome
	// Reason is always set for a skip.
	Reason string
	// Partitions is set for a partitioned Hive table that is added, updated or unchanged.
	Partitions *Counts
}

// Counts says how many partitions the source has, and what the import does to Tarn's.
type Counts struct{ Total, Added, Changed, Dropped int }

var errDryRun = errors.New("dry run")

// Run returns the commit, which is nil if nothing changes. It writes no file, drops no entry, and
// overwrites no change that was made in Tarn.
func (im Importer) Run(ctx context.Context, caller catalog.Caller, request Request) (*versioning.Commit, []Line, error) {
	if err := caller.RequireAdmin("import tables"); err != nil {
		return nil, nil, err
	}
	before, err := im.Catalog.Read(ctx, caller, request.Branch)
	if err != nil {
		return nil, nil, err
	}
	candidates, err := im.inspectAll(ctx, before, request)
	if err != nil {
		return nil, nil, err
	}
	gone, err := goneFromSource(ctx, before, candidates, request.Covers)
	if err != nil {
		return nil, nil, err
	}
	var report []Line
	commit, err := im.Catalog.Write(ctx, caller, request.Branch, func(ctx context.Context, w *catalog.Writer) (err error) {
		if report, err = placeAll(ctx, w, candidates); err == nil && request.DryRun {
			return errDryRun
		}
		w.Describe("Import from "+request.Source, map[string]string{sourceMeta: request.Source})
		return err
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return nil, nil, err
	}
	return commit, append(report, gone...), nil
}

// goneFromSource finds earlier imports that the source has neither by name nor by id.
func goneFromSource(ctx context.Context, before *catalog.Reader, candidates []*candidate, covers func(catalog.Name) bool) (gone []Line, err error) {
	names, ids := map[slot]bool{}, map[string]bool{}
	var unlisted []catalog.Name
	for _, c := range candidates {
		if c.Kind != catalog.Namespace {
			names[slotOf(c.Kind, c.Name)], ids[c.entry.ID] = true, true
		} else if c.Problem != "" {
			unlisted = append(unlisted, c.Name)
		}
	}
	all := catalog.Scope{Deep: true}
	for _, listing := range []iter.Seq2[*catalog.Listed, error]{before.List(ctx, all), before.Functions(ctx, all)} {
		for listed, err := range listing {
			if err != nil {
				return nil, err
			}
			if names[slotOf(listed.Kind, listed.Name)] || ids[catalog.SharedID(listed.ID)] ||
				!covers(listed.Name.Parent()) || slices.ContainsFunc(unlisted, listed.Name.Within) {
				continue
			}
			entry, err := before.ByID(ctx, listed.ID)
			if err != nil {
				return nil, err
			}
			if entry.Imported != "" {
				gone = append(gone, Line{
					Kind: entry.Kind, Name: entry.Name, Outcome: Gone,
					Reason: "it was imported earlier, and this source does not have it; it stays in Tarn",
				})
			}
		}
	}
	slices.SortStableFunc(gone, func(a, b Line) int { return strings.Compare(a.Name.Key(), b.Name.Key()) })
	return gone, nil
}
