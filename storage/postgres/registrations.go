package postgres

import "context"

// Registration is a table that an export has put in Glue or a metastore.
type Registration struct {
	Destination, Registry, Name string
	// Source is the name of the table that it stands for.
	Source []string
	// Oldest is the first export that it may point into.
	Oldest int64
}

// BeginRegistration notes that a table is about to be switched to the export Oldest.
func (s ExportStore) BeginRegistration(ctx context.Context, r Registration) error {
	return s.exec(ctx, `
		INSERT INTO tarn_export_registrations VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (destination, registry, name) DO UPDATE SET source = excluded.source`,
		r.Destination, r.Registry, r.Name, r.Source, r.Oldest)
}

// EndRegistration notes that a table no longer needs any export before Oldest.
func (s ExportStore) EndRegistration(ctx context.Context, r Registration) error {
	return s.exec(ctx, `
		UPDATE tarn_export_registrations SET oldest = $4 WHERE (destination, registry, name) = ($1, $2, $3)`,
		r.Destination, r.Registry, r.Name, r.Oldest)
}

// DeleteRegistration forgets a table that has been dropped from its registry.
func (s ExportStore) DeleteRegistration(ctx context.Context, r Registration) error {
	return s.exec(ctx, `
		DELETE FROM tarn_export_registrations WHERE (destination, registry, name) = ($1, $2, $3)`,
		r.Destination, r.Registry, r.Name)
}

// Registrations returns the tables that exports to a destination have put in a registry.
func (s ExportStore) Registrations(ctx context.Context, destination, registry string) ([]Registration, error) {
	return queryAll[Registration](ctx, s,
		`SELECT * FROM tarn_export_registrations WHERE destination = $1 AND registry = $2 ORDER BY name`,
		destination, registry)
}

// RegistrationsOf returns the tables that may point into an export.
func (s ExportStore) RegistrationsOf(ctx context.Context, export int64) ([]Registration, error) {
	return queryAll[Registration](ctx, s, `
		SELECT r.* FROM tarn_exports e
		JOIN tarn_export_tables t ON t.export = e.id
		JOIN tarn_export_registrations r ON (r.destination, r.registry, r.name) = (e.destination, e.registry, t.name)
		WHERE e.id = $1 AND e.complete AND r.oldest <= e.id ORDER BY r.name`, export)
}
