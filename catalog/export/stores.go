package export

import (
	"context"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Stores are what the package needs of the database.
type Stores struct {
	ExportStore
	FollowStore
	RegistrationStore
}

// Package postgres describes the methods.
type (
	ExportStore interface {
		AddExport(ctx context.Context, e postgres.Export) (postgres.Export, error)
		UpdateExport(ctx context.Context, e postgres.Export) (postgres.Export, error)
		CancelExport(ctx context.Context, id int64) error
		FailExports(ctx context.Context, destination string) error
		Export(ctx context.Context, id int64) (postgres.Export, error)
		Exports(ctx context.Context, destination string, below int64, limit int) ([]postgres.Export, error)
		AllExports(ctx context.Context, destination string) ([]postgres.Export, error)
		DeleteExport(ctx context.Context, id int64) error
		SweptExport(ctx context.Context, id, left int64) error
		AddExportTable(ctx context.Context, t postgres.ExportTable) error
		ExportTables(ctx context.Context, export int64) ([]postgres.ExportTable, error)
		ExportTable(ctx context.Context, export int64, name string) (postgres.ExportTable, error)
		IsExportRepeated(ctx context.Context, id, later int64) (bool, error)
		LastExportOf(ctx context.Context, destination, tableID, name string) (postgres.ExportTable, error)
	}
	FollowStore interface {
		PutFollow(ctx context.Context, destination string, details []byte) error
		UpdateFollow(ctx context.Context, destination string, details []byte) error
		Follow(ctx context.Context, destination string) (postgres.Follow, error)
		Follows(ctx context.Context) ([]postgres.Follow, error)
		DeleteFollow(ctx context.Context, destination string) (postgres.Follow, error)
	}
	RegistrationStore interface {
		BeginRegistration(ctx context.Context, r postgres.Registration) error
		EndRegistration(ctx context.Context, r postgres.Registration) error
		DeleteRegistration(ctx context.Context, r postgres.Registration) error
		Registrations(ctx context.Context, destination, registry string) ([]postgres.Registration, error)
		RegistrationsOf(ctx context.Context, export int64) ([]postgres.Registration, error)
	}
)
