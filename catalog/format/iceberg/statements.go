package iceberg

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/compact"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// Scan is what an engine reports when it has planned one.
type Scan = compact.Scan

// ReportScan returns the table. If the scan starts a statement that changes rows, compactions wait for that.
func (s *Service) ReportScan(
	ctx context.Context, caller catalog.Caller, at catalog.Address, scan Scan,
) (*catalog.Entry, error) {
	reader, err := s.config.Catalog.Read(ctx, caller, at.Revision)
	if err != nil {
		return nil, err
	}
	entry, err := get(ctx, reader, catalog.Table, at.Name)
	if err != nil || !scan.ReadsFileNames() || !isOnHead(reader) || entry.IsForeign {
		return entry, err
	}
	permit, err := s.config.Catalog.PermitFor(ctx, caller, reader.Ref.Name)
	if err == nil {
		err = permit.CheckWrite(catalog.Table, entry.Name)
	}
	switch {
	case catalog.KindOf(err) == catalog.Forbidden: // so it cannot be about to commit
		return entry, nil
	case err != nil:
		return nil, err
	}
	guard := s.guardOf(caller, reader, entry.Name)
	return entry, s.compactor.NoteScan(ctx, guard, format.Version{Reader: reader, Entry: entry}, scan)
}

func isOnHead(reader *catalog.Reader) bool {
	return reader.Ref != nil && reader.Ref.Kind == versioning.Branch && reader.Ref.Head == reader.Commit.ID
}

// yieldAfterMerge returns the file to serve. It cannot fail a query: at worst, a statement has to be run again.
func (s *Service) yieldAfterMerge(ctx context.Context, on format.Version, file *metafile.File) *metafile.File {
	// No other branch compacts the files that main has.
	if !isOnHead(on.Reader) || on.Reader.Ref.Name == versioning.DefaultBranch {
		return file
	}
	yielded, err := s.compactor.YieldAfterMerge(ctx, s.guardOf(catalog.Server, on.Reader, on.Entry.Name), on, file)
	if err != nil {
		return file
	}
	return yielded
}

// Statement is an engine's change of rows that were there before. The zero value is none.
type Statement struct {
	table       postgres.BranchTable
	application string
}

// statementOf returns the one that a commit's snapshots end.
func statementOf(w *catalog.Writer, entry *catalog.Entry, table *metadata.Table, added []*metadata.Snapshot) Statement {
	// Such a MERGE that only inserts is recorded as an append. Over Thrift, compactions wait for an INSERT too.
	mayBeMerge := strings.EqualFold(table.Properties["write.merge.mode"], "merge-on-read")
	for _, snapshot := range added {
		isChange := snapshot.Operation() == "overwrite" || snapshot.Operation() == "delete"
		isBatch := snapshot.Operation() == "append" && len(snapshot.Markers()) == 0
		if isChange || isBatch && (mayBeMerge || compact.IsSparksOverThrift(snapshot)) {
			key := postgres.NewBranchTable(w.Start().Ref.Name, entry.ID)
			return Statement{key, compact.ApplicationOf(snapshot.Summary)}
		}
	}
	return Statement{}
}

// EndStatement follows a commit that has landed. It reports whether the table has been compacted since.
func (s *Service) EndStatement(ctx context.Context, ended *Statement) bool {
	return *ended != Statement{} && s.config.AfterStatement(ctx, ended.table, ended.application)
}
