package importing

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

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
