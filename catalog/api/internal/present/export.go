package present

import (
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/export"
)

// Export describes an export, but for its error.
func Export(e export.Export) client.Export {
	presented := client.Export{
		ID: e.ID, Settings: client.ExportSettings(e.Settings), Destination: e.Destination, Commit: e.Commit.String(),
		State: client.ExportDone, Directory: e.Directory, DDL: e.DDL, Author: e.Author, Followed: e.Followed,
		StartedAt: e.StartedAt, FinishedAt: e.FinishedAt, Progress: (*client.ExportProgress)(e.Progress),
		Notes: e.Notes,
	}
	if e.Progress != nil {
		presented.State = client.ExportRunning
	} else if e.Err != nil {
		presented.State = client.ExportFailed
	}
	for _, t := range e.Tables {
		presented.Tables = append(presented.Tables, client.ExportedTable{
			Entry: Entry(catalog.Table, t.Source), Database: t.Database, Table: t.Name, Location: t.Location,
			Partitions: t.Partitions, Files: t.Files, MaterializedFiles: t.MaterializedFiles,
			WrittenManifests: t.WrittenManifests, Notes: t.Notes,
		})
	}
	return presented
}

// Follow describes a branch that is being exported.
func Follow(f export.Follow) client.Follow {
	return client.Follow{
		Destination: f.Destination, Settings: client.ExportSettings(f.Settings),
		IntervalSeconds: int64(f.Interval / time.Second), Keep: f.Keep,
		LastRunAt: f.LastRunAt, LastCommit: f.LastCommit, LastExport: f.LastExport, LastError: f.LastError,
	}
}
