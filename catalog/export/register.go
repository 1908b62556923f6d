package export

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/export/internal/registry"
	"github.com/tarn-catalog/tarn/catalog/export/internal/symlink"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

func (n exportedName) defined(definition metastore.Table) *registry.Table {
	return &registry.Table{Database: n.database, Name: n.table, Definition: definition}
}

func (r *run) registered(name exportedName, table *symlink.Table) *registry.Table {
	t := name.defined(table.Definition)
	for _, manifest := range table.Manifests {
		if manifest.Values != nil {
			location := r.destination + "/" + manifest.Folder
			t.Partitions = append(t.Partitions, registry.Partition{Values: manifest.Values, Location: location})
		}
	}
	return t
}

// checkRegistrations refuses to put a table in the place of another, which this export does not cover.
// It returns the export that all of its tables are registered at, or 0.
func (r *run) checkRegistrations(ctx context.Context) (export int64, err error) {
	registrations, err := r.db.Registrations(ctx, r.destination, r.registryKey)
	byName, exports := map[string]postgres.Registration{}, map[int64]bool{}
	for _, registration := range registrations {
		byName[registration.Name] = registration
	}
	for _, entry := range r.tables {
		name := r.nameOf(entry.Name)
		old, isRegistered := byName[name.key()]
		if isRegistered && !r.selection.covers(old.Source) {
			return 0, catalog.Errorf(catalog.AlreadyExists, "%s would take the place of %s, which export %d has "+
				"registered as %s: choose another database, or delete that export with --unregister",
				entry.Name, catalog.Name(old.Source), old.Oldest, name)
		}
		export, exports[old.Oldest] = old.Oldest, true
	}
	if len(exports) > 1 {
		export = 0
	}
	return export, err
}

// registerAll switches every table to this export, and drops those that the commit no longer has.
func (r *run) registerAll(ctx context.Context) error {
	id := r.row.ID
	count := func(partitions int) { r.writer.Manifests.Add(int64(partitions)) }
	err := r.eachEntry(ctx, func(ctx context.Context, entry *catalog.Entry, _ bool) error {
		name := r.nameOf(entry.Name)
		registration := postgres.Registration{
			Destination: r.destination, Registry: r.registryKey, Name: name.key(), Source: entry.Name, Oldest: id,
		}
		if !r.asBefore[entry.ID] {
			table, err := r.loadTable(ctx, id, name.key())
			if err == nil {
				err = r.db.BeginRegistration(ctx, registration)
			}
			if err == nil {
				err = r.registry.Put(ctx, r.registered(name, table), count)
			}
			if err != nil {
				return err
			}
		}
		return r.db.EndRegistration(ctx, registration)
	})
	if err != nil {
		return err
	}
	return r.dropStale(ctx, id)
}

func (r *run) dropStale(ctx context.Context, id int64) error {
	registrations, err := r.db.Registrations(ctx, r.destination, r.registryKey)
	if err != nil {
		return err
	}
	for _, old := range registrations {
		if old.Oldest == id || !r.selection.covers(old.Source) || r.nameOf(old.Source).key() != old.Name {
			continue
		}
		if err := r.unregister(ctx, r.registry, old); err != nil {
			return err
		}
		_, err := r.save(ctx, func() {
			r.notef("%s was dropped, as the commit has no table %s.", parseKey(old.Name), catalog.Name(old.Source))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) unregister(ctx context.Context, from *registry.Registry, old postgres.Registration) error {
	owned := metastore.Table{Parameters: map[string]string{format.ExportParameter: old.Destination}}
	if err := from.Drop(ctx, parseKey(old.Name).defined(owned)); err != nil {
		return err
	}
	return s.db.DeleteRegistration(ctx, old)
}
