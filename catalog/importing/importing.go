// Package importing adopts what another catalog holds, in one commit. It may import catalog/format and what
// is below, but no format.
package importing

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

// sourceMeta is the key, in the metadata of an import's commit, whose value names the source.
const sourceMeta = "tarn.imported-from"

// Importer imports into one catalog.
type Importer struct {
	Catalog *catalog.Catalog
	Formats format.List
	Files   *files.Store
}

// Request is what another catalog holds.
type Request struct {
	Branch versioning.Revision
	// Source names the other catalog.
	Source  string
	Entries []Listed
	// Covers reports whether Entries has all that the source holds in a namespace.
	Covers func(namespace catalog.Name) bool
	DryRun bool
}

// Listed is an entry of another catalog. Its name may be invalid.
type Listed struct {
	kind       catalog.Kind
	name       catalog.Name
	properties map[string]string
	// foreign is nil for a namespace, and if there is a problem.
	foreign format.Foreign
	problem string
}

// Decode has an entry decoded by the format that it names. An error means that it is malformed.
func (im Importer) Decode(given client.ImportEntry) (Listed, error) {
	e := Listed{kind: catalog.Kind(given.Kind), name: given.Path, properties: given.Properties, problem: given.Problem}
	kinds := []catalog.Kind{catalog.Namespace, catalog.Table, catalog.View, catalog.Function}
	if !slices.Contains(kinds, e.kind) || len(e.name) == 0 {
		return e, errors.New("it needs a path, and the kind namespace, table, view or function")
	}
	if e.problem != "" || e.kind == catalog.Namespace {
		return e, nil
	}
	for _, candidate := range im.Formats {
		if foreign, err := candidate.DecodeImport(given); foreign != nil || err != nil {
			e.foreign = foreign
			return e, err
		}
	}
	e.problem = fmt.Sprintf("it is not an Iceberg %s", e.kind)
	return e, nil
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
	// Partitions is set for a table with listed partitions that is added, updated or unchanged.
	Partitions *client.ImportedPartitions
}

var errDryRun = errors.New("dry run")

// Run returns the commit, which is nil if nothing changes. It writes no file, drops no entry, and
// overwrites no change that was made in Tarn.
func (im Importer) Run(
	ctx context.Context, caller catalog.Caller, request Request,
) (*versioning.Commit, []Line, error) {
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
	write := func(ctx context.Context, w *catalog.Writer) (err error) {
		report, err = placeAll(ctx, w, candidates)
		if err == nil && request.DryRun {
			return errDryRun
		}
		w.Describe("Import from "+request.Source, map[string]string{sourceMeta: request.Source})
		return err
	}
	commit, err := im.Catalog.Write(ctx, caller, request.Branch, write)
	if err != nil && !errors.Is(err, errDryRun) {
		return nil, nil, err
	}
	return commit, append(report, gone...), nil
}

// goneFromSource finds earlier imports that the source has neither by name nor by id.
func goneFromSource(
	ctx context.Context, before *catalog.Reader, candidates []*candidate, covers func(catalog.Name) bool,
) (gone []Line, err error) {
	names, ids := map[slot]bool{}, map[string]bool{}
	var unlisted []catalog.Name
	for _, c := range candidates {
		if c.kind != catalog.Namespace {
			names[slotOf(c.kind, c.name)], ids[c.Entry.ID] = true, true
		} else if c.Problem != "" {
			unlisted = append(unlisted, c.name)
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
