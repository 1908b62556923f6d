package operations

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	maxHealthTables      = 10_000
	parallelHealthTables = 4
)

// TableHealth is one table's.
type TableHealth struct {
	Name catalog.Name
	client.Health
	// IsUnreadable means that its metadata cannot be read, so that it has only a Problem.
	IsUnreadable bool
}

// healthOf returns nil for a view, and for a table whose format has no upkeep.
func (t Tables) healthOf(ctx context.Context, caller catalog.Caller, table format.Version) (*client.Health, error) {
	if !t.hasHealth(table.Entry) {
		return nil, nil
	}
	guard := t.core.FileAccess.Guard(caller, table.Reader, table.Entry.Name)
	health, err := t.core.Formats.Of(table.Entry).Facts().Upkeep.Health(ctx, table.Entry, guard)
	if err != nil {
		return nil, err
	}
	if err := t.core.Collections.AddUsage(ctx, caller, table.Entry, &health); err != nil {
		return nil, err
	}
	health.Compaction, err = t.core.Upkeep.Status(ctx, table)
	return &health, err
}

func (t Tables) hasHealth(entry *catalog.Entry) bool {
	return entry.Kind == catalog.Table && t.core.Formats.Of(entry).Facts().Upkeep != nil
}

// Health returns that of every table at a revision which has one, and which the caller may read.
func (t Tables) Health(ctx context.Context, caller catalog.Caller, rev versioning.Revision) ([]TableHealth, error) {
	reader, err := t.core.Catalog.Read(ctx, caller, rev)
	if err != nil {
		return nil, err
	}
	var tables []*catalog.Entry
	isTable := func(listed *catalog.Listed) bool { return listed.Kind == catalog.Table }
	for entry, err := range reader.Entries(ctx, catalog.Scope{Deep: true}, isTable) {
		if err != nil {
			return nil, err
		}
		if t.hasHealth(entry) {
			tables = append(tables, entry)
		}
		if len(tables) > maxHealthTables {
			return nil, catalog.Errorf(catalog.TooLarge,
				"the health of at most %d tables is read at once: ask for each, as with `tarn table show`",
				maxHealthTables)
		}
	}
	all := make([]TableHealth, len(tables))
	return all, parallel.For(ctx, parallelHealthTables, len(tables), func(ctx context.Context, i int) error {
		all[i].Name = tables[i].Name
		health, err := t.healthOf(ctx, caller, format.Version{Reader: reader, Entry: tables[i]})
		if err == nil {
			all[i].Health = *health
		} else if catalog.KindOf(err).IsRefusal() { // one damaged table must not hide the others
			all[i].Problem, all[i].IsUnreadable = err.Error(), true
			return nil
		}
		return err
	})
}
