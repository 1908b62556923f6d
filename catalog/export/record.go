package export

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/export/internal/symlink"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// ddlName is the file of an export that has Athena's statements. It is written last.
const ddlName = "athena.sql"

// latestID is above the id of every export.
const latestID = math.MaxInt64

// Export is one export of one commit. If it has failed, the door makes its Error of Err.
type Export struct {
	client.Export
	Err error
}

// tableSummary sums up one table of an export. Its JSON is the stored format.
type tableSummary struct {
	Source            catalog.Name `json:"source"`
	Database          string       `json:"database"`
	Name              string       `json:"name"`
	Location          string       `json:"location"`
	Partitions        int          `json:"partitions"`
	Files             int          `json:"files"`
	MaterializedFiles int          `json:"materialized_files"`
	WrittenManifests  int          `json:"written_manifests"`
	Notes             []string     `json:"notes,omitempty"`
}

// details is the stored form of what an export's row has no column for.
type details struct {
	Settings Settings `json:"settings"`
	Author   string   `json:"author"`
	// Entries is a digest of the tables as the commit has them.
	Entries   string                `json:"entries"`
	Progress  client.ExportProgress `json:"progress"`
	Notes     []string              `json:"notes,omitempty"`
	ErrorKind catalog.ErrorKind     `json:"error_kind,omitempty"`
	Error     string                `json:"error,omitempty"`
}

func encode(value any) []byte {
	data, _ := json.Marshal(value) // strings, numbers, and maps and slices of them, cannot fail
	return data
}

func decode[T any](data []byte) (value T, err error) {
	if err := json.Unmarshal(data, &value); err != nil {
		return value, catalog.Errorf(catalog.Internal, "the record of an export cannot be decoded: %w", err)
	}
	return value, nil
}

// convertAll converts the result of a query, unless that has failed.
func convertAll[R, T any](rows []R, err error, convert func(R) (T, error)) ([]T, error) {
	all := make([]T, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		all[i], err = convert(rows[i])
	}
	return all, err
}

var errInterrupted = catalog.Errorf(catalog.Unavailable,
	"the export was interrupted, as its server stopped or lost the database")

func exportOf(row postgres.Export) (Export, error) {
	d, err := decode[details](row.Details)
	e := Export{Export: client.Export{
		ID: row.ID, Settings: d.Settings, Destination: row.Destination, State: client.ExportFailed, Notes: d.Notes,
		Commit: versioning.CommitID(row.Commit).String(), Author: d.Author, Followed: row.Followed,
		StartedAt: row.StartedAt, FinishedAt: &row.AliveAt,
	}}
	switch {
	case row.State == postgres.ExportRunning && row.SinceAlive < lease.Time:
		e.State, e.Progress, e.FinishedAt = client.ExportRunning, &d.Progress, nil
	case d.Error != "":
		e.Err = catalog.Errorf(d.ErrorKind, "%s", d.Error)
	case row.State != postgres.ExportDone:
		e.Err = errInterrupted
	default:
		e.State = client.ExportDone
	}
	if row.Directory != "" && (row.Complete || e.Err == nil) {
		e.Directory = row.Destination + "/" + row.Directory
	}
	if row.Directory != "" && row.Complete {
		e.DDL = e.Directory + "/" + ddlName
	}
	return e, err
}

// Get returns an export and, once its files are written, its tables.
func (s *Service) Get(ctx context.Context, caller catalog.Caller, id int64) (Export, error) {
	row, err := s.row(ctx, caller, id)
	if err != nil {
		return Export{}, err
	}
	return s.withTables(ctx, row)
}

func (s *Service) row(ctx context.Context, caller catalog.Caller, id int64) (postgres.Export, error) {
	if err := caller.RequireAdmin(exporting); err != nil {
		return postgres.Export{}, err
	}
	row, err := s.db.Export(ctx, id)
	if errors.Is(err, postgres.ErrNotFound) {
		err = catalog.Errorf(catalog.NoSuchExport, "there is no export %d", id)
	}
	return row, err
}

func (s *Service) withTables(ctx context.Context, row postgres.Export) (Export, error) {
	e, err := exportOf(row)
	if err != nil || !row.Complete {
		return e, err
	}
	rows, err := s.db.ExportTables(ctx, row.ID)
	e.Tables, err = convertAll(rows, err, func(table postgres.ExportTable) (client.ExportedTable, error) {
		t, err := decode[tableSummary](table.Summary)
		return client.ExportedTable{
			Entry:    client.Entry{Kind: string(catalog.Table), Name: t.Source.String(), Path: t.Source},
			Database: t.Database, Table: t.Name, Location: t.Location, Partitions: t.Partitions, Files: t.Files,
			MaterializedFiles: t.MaterializedFiles, WrittenManifests: t.WrittenManifests, Notes: t.Notes,
		}, err
	})
	return e, err
}

// List returns up to limit exports, newest first, to one destination or, for "", to all. Given an id,
// it returns only older ones.
func (s *Service) List(
	ctx context.Context, caller catalog.Caller, destination string, before int64, limit int,
) ([]Export, error) {
	if err := caller.RequireAdmin(exporting); err != nil {
		return nil, err
	}
	if !isPrintable(destination) {
		return nil, nil
	}
	rows, err := s.db.Exports(ctx, Destination(destination), cmp.Or(before, latestID), limit)
	return convertAll(rows, err, exportOf)
}

// eachTable visits what an export has made of each of its tables, in the order of their names.
func (s *Service) eachTable(ctx context.Context, export int64, visit func(exportedName, *symlink.Table) error) error {
	rows, err := s.db.ExportTables(ctx, export)
	for i := 0; i < len(rows) && err == nil; i++ {
		var table *symlink.Table
		table, err = s.loadTable(ctx, export, rows[i].Name)
		if err == nil {
			err = visit(parseKey(rows[i].Name), table)
		}
	}
	return err
}

func (s *Service) loadTable(ctx context.Context, export int64, key string) (*symlink.Table, error) {
	row, err := s.db.ExportTable(ctx, export, key)
	if err != nil {
		return nil, err
	}
	return decode[*symlink.Table](row.Content)
}
