package server

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/delta"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/hidden"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/sqlmerge"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/undelete"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// wireFormats returns the one list of table formats. A format comes before the one that it builds on.
func (b *Backend) wireFormats(options Options) format.List {
	db := b.db
	logs := workdir.Logs{delta.Log{}} // of the formats that build on Hive's
	directories := workdir.New(workdir.Config{
		Catalog: b.Catalog, Files: b.files, Leases: b.leases, Logs: logs, Logger: b.log, MaxCopy: options.MaxCopyBytes,
		DB: db.Directories, Runner: b.Jobs,
	})
	drops := undelete.New(b.files, db.Iceberg, b.Jobs)
	b.periodic = append(b.periodic, drops.Jobs()...)
	b.hidden = hidden.New(b.files, options.TrinoPrincipal, time.Now)
	rowLimit := tablemerge.RowLimit{MaxBytes: options.maxRowBytes()}
	if options.Trino.URL != "" {
		rowLimit.Trino = &sqlmerge.Engine{Trino: options.Trino, Hidden: b.hidden, Storage: b.files, Logger: b.log}
	}
	b.Iceberg = iceberg.New(iceberg.Config{
		Catalog: b.Catalog, Files: b.files, DB: db.Iceberg, Drops: drops, Directories: directories,
		Vendor: options.Vendor, RowLimit: rowLimit, Hidden: b.hidden, Statements: db.Upkeep, Now: b.Store.Now,
		AfterStatement: func(ctx context.Context, table postgres.BranchTable, application string) bool {
			return b.Upkeep.AfterStatement(ctx, table, application) // which is wired to the formats in turn
		},
	})
	b.Hive = hive.New(hive.Config{
		Catalog: b.Catalog, Iceberg: b.Iceberg, Files: b.files, Directories: directories,
		DB: hive.Stores{LockStore: db.Locks, SharedFolderStore: db.SharedFolders}, LockTimeout: options.LockTimeout,
	})
	b.periodic = append(b.periodic, b.Hive.Jobs()...)
	hiveFormat := hive.NewFormat(b.Hive)
	deltaFormat := delta.NewFormat(hiveFormat, b.files, rowLimit.MaxBytes)
	return format.List{deltaFormat, hiveFormat, iceberg.NewFormat(b.Iceberg)}
}
