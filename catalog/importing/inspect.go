package importing

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
)

const parallelEntries = 16

// candidate is a Foreign after the slow work, which the transaction must not repeat.
type candidate struct {
	Foreign
	// entry is what a first import adds, with parts.
	entry catalog.Entry
	parts map[string]string
	// descendsFrom is the branch's metadata file for this name, if the source's log names it.
	descendsFrom string
	// note is what to tell a person if it is not skipped.
	note string
}

// inspection turns the entries of one import into candidates.
type inspection struct {
	Importer
	before *catalog.Reader
	source string
	// databases holds the keys of the namespaces at the top that the import brings.
	databases map[string]bool
}

// inspectAll returns the candidates in the order of their names, so each namespace before its content.
func (im Importer) inspectAll(ctx context.Context, before *catalog.Reader, request Request) ([]*candidate, error) {
	in := inspection{im, before, request.Source, map[string]bool{}}
	for _, foreign := range request.Entries {
		in.databases[foreign.Name[:1].Key()] = true
	}
	candidates, keys := make([]*candidate, len(request.Entries)), make(map[*candidate]string, len(request.Entries))
	group, ctx := parallel.New(ctx, parallelEntries)
	for i, foreign := range request.Entries {
		c := &candidate{Foreign: foreign}
		candidates[i], keys[c] = c, foreign.Name.Key()
		if err := c.Name.Validate(); err != nil {
			c.Problem = "Tarn cannot hold its name: " + err.Error()
		}
		switch {
		case c.Problem != "":
		case c.Kind == catalog.Namespace:
			in.inspectNamespace(c)
		case c.Table != nil || c.Function != nil:
			group.Go(func() error { return in.inspectHive(ctx, c) })
		case c.Format != catalog.Iceberg || c.MetadataLocation == "" || c.Kind == catalog.Function:
			c.Problem = fmt.Sprintf("it is not an Iceberg %s", c.Kind)
		default:
			group.Go(func() error { return in.inspectIceberg(ctx, c) })
		}
	}
	err := group.Wait()
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return strings.Compare(keys[a], keys[b]) })
	return candidates, err
}

func (in inspection) inspectNamespace(c *candidate) {
	properties := map[string]string{}
	for key, value := range c.Properties {
		if key == catalog.LocationProperty && in.Iceberg.CheckNamespaceLocation(c.Properties) != nil {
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

// inspectIceberg fails only if storage does: an import must not pass over tables because of an outage.
func (in inspection) inspectIceberg(ctx context.Context, c *candidate) error {
	known, err := in.before.Find(ctx, c.Name)
	if err != nil {
		return err
	}
	if known != nil && known.Kind == c.Kind && known.Format == catalog.Iceberg && known.Imported == c.MetadataLocation {
		c.entry = catalog.Entry{
			ID: catalog.SharedID(known.ID), Kind: c.Kind, Name: c.Name, Format: catalog.Iceberg,
			MetadataLocation: c.MetadataLocation, IsForeign: true, Imported: c.MetadataLocation,
		}
		return nil
	}
	entry, file, err := in.Iceberg.Borrow(ctx, c.Kind, c.Name, c.MetadataLocation)
	switch {
	case errors.Is(err, files.ErrNotAllowed):
		root := c.MetadataLocation[:max(strings.LastIndex(c.MetadataLocation, "/"), 0)]
		if root = strings.TrimSuffix(root, "/metadata"); file != nil && file.View != nil {
			root = file.View.Location
		} else if file != nil {
			root = file.Table.Location
		}
		c.Problem = "it " + outOfReach(root)
	case err != nil && (catalog.KindOf(err).IsRefusal() || errors.Is(err, fs.ErrPermission)):
		c.Problem = "it is unreadable: " + err.Error()
	case err != nil:
		return fmt.Errorf("nothing was imported: %s %s: %w", c.Kind, c.Name, err)
	default:
		c.entry = entry
		c.entry.Imported = c.MetadataLocation
		isKnown := func(e metadata.MetadataLogEntry) bool { return e.MetadataFile == known.MetadataLocation }
		if known != nil && file.Table != nil && slices.ContainsFunc(file.Table.MetadataLog, isKnown) {
			c.descendsFrom = known.MetadataLocation
		}
	}
	return nil
}

// outOfReach ends a sentence about a folder that the server may not use.
func outOfReach(folder string) string {
	scheme, _, _ := strings.Cut(strings.ToLower(folder), ":")
	if slices.Contains([]string{"hdfs", "webhdfs", "swebhdfs", "viewfs"}, scheme) {
		return fmt.Sprintf("is at %s, and HDFS is not supported: move its files to an object store first", folder)
	}
	return fmt.Sprintf("is outside the allowed roots: start the server with --allow-location %s, or a folder above that", folder)
}
