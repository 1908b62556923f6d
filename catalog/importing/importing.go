// Package importing adopts what another catalog holds, in one commit. It may import catalog/format and what
// is below, but no format.
package importing

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

// sourceMeta is the key, in the metadata of an import's commit, whose value names the source.
const sourceMeta = "tarn.imported-from"

const goneReason = "it was imported earlier, and this source does not have it; it stays in Tarn"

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
	Entries []*Candidate
	// Namespaces selects those of which Entries has all that the source holds.
	Namespaces client.NamespaceFilter
	DryRun     bool
}

// Decode has an entry decoded by the format that it names. An error means that it is malformed.
func (im Importer) Decode(given client.ImportEntry) (*Candidate, error) {
	e := &Candidate{kind: catalog.Kind(given.Kind), name: given.Path, properties: given.Properties}
	e.Problem = given.Problem
	kinds := []catalog.Kind{catalog.Namespace, catalog.Table, catalog.View, catalog.Function}
	if !slices.Contains(kinds, e.kind) || len(e.name) == 0 {
		return e, errors.New("it needs a path, and the kind namespace, table, view or function")
	}
	if e.Problem != "" || e.kind == catalog.Namespace {
		return e, nil
	}
	for _, f := range im.Formats {
		if foreign, err := f.DecodeImport(given); foreign != nil || err != nil {
			e.foreign = foreign
			return e, err
		}
	}
	e.Problem = fmt.Sprintf("it is not an Iceberg %s", e.kind)
	return e, nil
}

var errDryRun = errors.New("dry run")

// Run returns the commit, which is nil if nothing changes. It writes no file, drops no entry, and
// overwrites no change that was made in Tarn.
func (im Importer) Run(
	ctx context.Context, caller catalog.Caller, request Request,
) (commit *versioning.Commit, report client.ImportResult, err error) {
	if err := caller.RequireAdmin("import tables"); err != nil {
		return nil, report, err
	}
	before, err := im.Catalog.Read(ctx, caller, request.Branch)
	if err != nil {
		return nil, report, err
	}
	candidates, err := im.inspectAll(ctx, before, request)
	if err != nil {
		return nil, report, err
	}
	gone, err := goneFromSource(ctx, before, request)
	if err != nil {
		return nil, report, err
	}
	write := func(ctx context.Context, w *catalog.Writer) (err error) {
		report, err = placeAll(ctx, w, candidates)
		if err == nil && request.DryRun {
			return errDryRun
		}
		w.Describe("Import from "+request.Source, map[string]string{sourceMeta: request.Source})
		return err
	}
	commit, err = im.Catalog.Write(ctx, caller, request.Branch, write)
	if err != nil && !errors.Is(err, errDryRun) {
		return nil, report, err
	}
	report.Gone = gone
	return commit, report, nil
}

// goneFromSource finds earlier imports that the source has neither by name nor by id.
func goneFromSource(ctx context.Context, before *catalog.Reader, request Request) ([]client.Imported, error) {
	gone := []client.Imported{}
	names, ids := map[slot]bool{}, map[string]bool{}
	var unlisted []catalog.Name
	for _, c := range request.Entries {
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
			isCovered, _ := request.Namespaces.Match(listed.Name.Parent())
			if names[slotOf(listed.Kind, listed.Name)] || ids[catalog.SharedID(listed.ID)] ||
				!isCovered || slices.ContainsFunc(unlisted, listed.Name.Within) {
				continue
			}
			entry, err := before.ByID(ctx, listed.ID)
			if err != nil {
				return nil, err
			}
			if entry.Imported != "" {
				gone = append(gone, client.Imported{Entry: nameOf(entry.Kind, entry.Name), Reason: goneReason})
			}
		}
	}
	slices.SortStableFunc(gone, func(a, b client.Imported) int {
		return strings.Compare(catalog.Name(a.Path).Key(), catalog.Name(b.Path).Key())
	})
	return gone, nil
}

const parallelEntries = 16

// Candidate is an entry of another catalog, for one import. Its name may be invalid.
type Candidate struct {
	kind       catalog.Kind
	name       catalog.Name
	properties map[string]string
	// foreign is nil for a namespace, and if there is a Problem from the start.
	foreign format.Foreign
	format.Inspected
	// key orders it, and note is what to tell a person if it is not skipped.
	key, note string
}

// inspectAll returns the candidates in the order of their names, so each namespace before its content.
func (im Importer) inspectAll(ctx context.Context, before *catalog.Reader, request Request) ([]*Candidate, error) {
	in := format.Import{Before: before, Source: request.Source, Databases: map[string]bool{}}
	for _, entry := range request.Entries {
		in.Databases[entry.name[:1].Key()] = true
	}
	candidates := slices.Clone(request.Entries)
	group, ctx := parallel.New(ctx, parallelEntries)
	for _, c := range candidates {
		c.key = c.name.Key()
		switch err := c.name.Validate(); {
		case err != nil:
			c.Problem = "Tarn cannot hold its name: " + err.Error()
		case c.Problem != "":
		case c.kind == catalog.Namespace:
			im.inspectNamespace(c)
		default:
			group.Go(func() (err error) {
				c.Inspected, err = c.foreign.Inspect(ctx, in)
				return err
			})
		}
	}
	err := group.Wait()
	slices.SortStableFunc(candidates, func(a, b *Candidate) int { return strings.Compare(a.key, b.key) })
	return candidates, err
}

func (im Importer) inspectNamespace(c *Candidate) {
	properties := maps.Collect(maps.All(c.properties))
	if location := properties[catalog.LocationProperty]; location != "" && im.Files.Check(location) != nil {
		delete(properties, catalog.LocationProperty)
		c.note = "its location was left out, so new tables go to the warehouse; " +
			"to keep it, start the server with --allow-location " + location
	}
	if err := catalog.CheckProperties(properties); err != nil {
		c.Problem = err.Error()
	}
	c.Entry = catalog.Entry{Kind: catalog.Namespace, Name: c.name, Properties: properties}
	c.Entry.Imported = format.DigestProperties(properties)
}
