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

// candidate is an entry after the slow work, which the transaction must not repeat.
type candidate struct {
	Listed
	format.Inspected
	// key orders it, and note is what to tell a person if it is not skipped.
	key, note string
}

// inspectAll returns the candidates in the order of their names, so each namespace before its content.
func (im Importer) inspectAll(ctx context.Context, before *catalog.Reader, request Request) ([]*candidate, error) {
	in := format.Import{Before: before, Source: request.Source, Databases: map[string]bool{}}
	for _, entry := range request.Entries {
		in.Databases[entry.name[:1].Key()] = true
	}
	candidates := make([]*candidate, len(request.Entries))
	group, ctx := parallel.New(ctx, parallelEntries)
	for i, entry := range request.Entries {
		c := &candidate{Listed: entry, key: entry.name.Key()}
		candidates[i] = c
		switch err := c.name.Validate(); {
		case err != nil:
			c.Problem = "Tarn cannot hold its name: " + err.Error()
		case c.problem != "":
			c.Problem = c.problem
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
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return strings.Compare(a.key, b.key) })
	return candidates, err
}

func (im Importer) inspectNamespace(c *candidate) {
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
