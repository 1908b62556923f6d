package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	// importMeta is the key, in the metadata of an import's commit, whose value names the source.
	importMeta      = "tarn.imported-from"
	parallelImports = 16
)

// Import is what another catalog holds.
type Import struct {
	Branch versioning.Revision
	// Source names the other catalog for people.
	Source  string
	Entries []Foreign
	// Covers reports whether Entries has all that the source holds in a namespace.
	Covers func(namespace catalog.Name) bool
	DryRun bool
}

// Foreign is a namespace, table or view of another catalog. Its name may be invalid.
type Foreign struct {
	Kind                     catalog.Kind
	Name                     catalog.Name
	Properties               map[string]string
	Format, MetadataLocation string
	// Problem says why the source could not describe it.
	Problem string
}

// ImportOutcome is what an import did about one entry.
type ImportOutcome int

// The outcomes. ImportGone is for an entry of an earlier import that the source no longer has.
const (
	ImportAdded ImportOutcome = iota
	ImportUpdated
	ImportUnchanged
	ImportSkipped
	ImportGone
)

// Imported is one line of an import's report.
type Imported struct {
	Kind    catalog.Kind
	Name    catalog.Name
	Outcome ImportOutcome
	// Reason is always set for a skip.
	Reason string
}

// candidate is a Foreign after the slow work, which the transaction must not repeat.
type candidate struct {
	Foreign
	// entry is what a first import adds.
	entry catalog.Entry
	// descendsFrom is the branch's metadata file for this name, if the source's log names it.
	descendsFrom string
	// note is what to tell a person if it is not skipped.
	note string
}

var errDryRun = errors.New("dry run")

// Import adopts another catalog's entries in one commit, which is nil if nothing changes. It writes
// no file, drops nothing, and overwrites no change that was made in Tarn.
func (s *Service) Import(ctx context.Context, request Import) (*versioning.Commit, []Imported, error) {
	before, err := s.catalog.Read(ctx, request.Branch)
	if err != nil {
		return nil, nil, err
	}
	candidates, err := s.inspectAll(ctx, before, request.Entries)
	if err != nil {
		return nil, nil, err
	}
	gone, err := goneFromSource(ctx, before, candidates, request.Covers)
	if err != nil {
		return nil, nil, err
	}
	var report []Imported
	commit, err := s.catalog.Write(ctx, request.Branch, func(ctx context.Context, w *catalog.Writer) (err error) {
		if report, err = placeAll(ctx, w, candidates); err == nil && request.DryRun {
			return errDryRun
		}
		w.Describe("Import from "+request.Source, map[string]string{importMeta: request.Source})
		return err
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return nil, nil, err
	}
	return commit, append(report, gone...), nil
}

// inspectAll returns the candidates in the order of their names, so each namespace before its content.
func (s *Service) inspectAll(ctx context.Context, before *catalog.Reader, entries []Foreign) ([]*candidate, error) {
	candidates, keys := make([]*candidate, len(entries)), make(map[*candidate]string, len(entries))
	group, ctx := parallel.New(ctx, parallelImports)
	for i, foreign := range entries {
		c := &candidate{Foreign: foreign}
		candidates[i], keys[c] = c, foreign.Name.Key()
		if err := c.Name.Validate(); err != nil {
			c.Problem = "Tarn cannot hold its name: " + err.Error()
		}
		switch {
		case c.Problem != "":
		case c.Kind == catalog.Namespace:
			s.inspectNamespace(c)
		case c.Format != catalog.Iceberg || c.MetadataLocation == "":
			c.Problem = fmt.Sprintf("it is not an Iceberg %s", c.Kind)
		default:
			group.Go(func() error { return s.inspectFile(ctx, before, c) })
		}
	}
	err := group.Wait()
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return strings.Compare(keys[a], keys[b]) })
	return candidates, err
}

func (s *Service) inspectNamespace(c *candidate) {
	properties := map[string]string{}
	for key, value := range c.Properties {
		if key == catalog.LocationProperty && s.CheckNamespaceLocation(c.Properties) != nil {
			c.note = fmt.Sprintf("its location was left out, so new tables go to the warehouse; to keep it, start the server with --allow-location %s", value)
		} else {
			properties[key] = value
		}
	}
	if err := catalog.CheckProperties(properties); err != nil {
		c.Problem = err.Error()
	}
	c.entry = catalog.Entry{Kind: catalog.Namespace, Name: c.Name, Properties: properties, Imported: digest(properties)}
}

// inspectFile fails only if storage does: an import must not pass over tables because of an outage.
func (s *Service) inspectFile(ctx context.Context, before *catalog.Reader, c *candidate) error {
	known, err := before.Find(ctx, c.Name)
	if err != nil {
		return err
	}
	if known != nil && known.Kind == c.Kind && known.Imported == c.MetadataLocation {
		c.entry = catalog.Entry{
			ID: familyOf(known.ID), Kind: c.Kind, Name: c.Name, Format: catalog.Iceberg,
			MetadataLocation: c.MetadataLocation, Borrowed: true, Imported: c.MetadataLocation,
		}
		return nil
	}
	file, err := s.readForeign(ctx, c.Kind, c.MetadataLocation)
	switch {
	case errors.Is(err, files.ErrNotAllowed):
		root := c.MetadataLocation[:max(strings.LastIndex(c.MetadataLocation, "/"), 0)]
		if root = strings.TrimSuffix(root, "/metadata"); file != nil && file.View != nil {
			root = file.View.Location
		} else if file != nil {
			root = file.Table.Location
		}
		c.Problem = fmt.Sprintf("it is outside the allowed roots: start the server with --allow-location %s, or a folder above that", root)
	case err != nil && (catalog.KindOf(err).IsRefusal() || errors.Is(err, fs.ErrPermission)):
		c.Problem = "it is unreadable: " + err.Error()
	case err != nil:
		return fmt.Errorf("nothing was imported: %s %s: %w", c.Kind, c.Name, err)
	default:
		c.entry = newEntry(c.Name, file, true)
		c.entry.Imported = c.MetadataLocation
		isKnown := func(e metadata.MetadataLogEntry) bool { return e.MetadataFile == known.MetadataLocation }
		if known != nil && file.Table != nil && slices.ContainsFunc(file.Table.MetadataLog, isKnown) {
			c.descendsFrom = known.MetadataLocation
		}
	}
	return nil
}

// goneFromSource finds earlier imports that the source has neither by name nor by id.
func goneFromSource(ctx context.Context, before *catalog.Reader, candidates []*candidate, covers func(catalog.Name) bool) (gone []Imported, err error) {
	names, ids := map[string]bool{}, map[string]bool{}
	var unlisted []catalog.Name
	for _, c := range candidates {
		if c.Kind != catalog.Namespace {
			names[c.Name.Key()], ids[c.entry.ID] = true, true
		} else if c.Problem != "" {
			unlisted = append(unlisted, c.Name)
		}
	}
	for listed, err := range before.List(ctx, catalog.Scope{Deep: true}) {
		if err != nil {
			return nil, err
		}
		if names[listed.Name.Key()] || ids[familyOf(listed.ID)] || !covers(listed.Name.Parent()) || slices.ContainsFunc(unlisted, listed.Name.Within) {
			continue
		}
		entry, err := before.ByID(ctx, listed.ID)
		if err != nil {
			return nil, err
		}
		if entry.Imported != "" {
			gone = append(gone, Imported{entry.Kind, entry.Name, ImportGone, "it was imported earlier, and this source does not have it; it stays in Tarn"})
		}
	}
	return gone, nil
}
