package iceberg

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/compact"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// Over Thrift, Spark reports no scan. But it writes into a folder that holds no committed file, and loads the table
// once more before it commits. Each compaction starts another folder, so a file in the one before it shows a
// statement that has not seen the compaction, while there is still time to undo that.

// sparksBatchFile is a data file of an INSERT, a copy-on-write change or a rewrite. A stream counts its batches
// where this has 0.
var sparksBatchFile = regexp.MustCompile(`^\d{5,}-\d+-[-0-9a-f]{36}-0-\d{5,}\.\w+$`)

// writeFolderOf returns the name under writeFolders for a table with some compactions, newest first. token changes
// with each commit over Thrift.
func writeFolderOf(token string, compactions []*metadata.Snapshot) string {
	if len(compactions) == 0 {
		return token
	}
	return hashOf(fmt.Sprint(token, " ", compactions[0].ID))[:len(token)]
}

func (s *Service) writeToken(ctx context.Context, on format.Version) (string, error) {
	return s.config.DB.WriteFolder(ctx, catalog.SharedID(on.Entry.ID), on.Reader.Ref.Name, newWriteFolder())
}

// isSparkWriting reports whether a statement that has seen all of a table's compactions has files to commit.
func (s *Service) isSparkWriting(ctx context.Context, on format.Version, table *metadata.Table) (bool, error) {
	token, err := s.writeToken(ctx, on)
	if err != nil {
		return false, err
	}
	return s.hasSparksFiles(ctx, table, writeFolderOf(token, compact.CompactionsOf(table)))
}

func (s *Service) hasSparksFiles(ctx context.Context, table *metadata.Table, folder string) (bool, error) {
	since := s.config.Now().Add(-compact.StatementAge)
	for file, err := range s.config.Files.List(ctx, withWriteFolder(table, folder).Location) {
		if err != nil {
			return false, err
		}
		if sparksBatchFile.MatchString(path.Base(file.Name)) && file.Modified.After(since) {
			return true, nil
		}
	}
	return false, nil
}

// yieldToSpark returns file or, if a statement has not seen its last compaction, a new head in which that is undone.
func (s *Service) yieldToSpark(
	ctx context.Context, on format.Version, file *metafile.File, token string,
) (*metafile.File, error) {
	compactions := compact.CompactionsOf(file.Table)
	if !isOnHead(on.Reader) || len(compactions) == 0 || !mayYield(file.Table, compactions[0], s.config.Now()) {
		return file, nil
	}
	isUnseen, err := s.hasSparksFiles(ctx, file.Table, writeFolderOf(token, compactions[1:]))
	if !isUnseen || err != nil {
		return file, err
	}
	isSeen, err := s.hasSparksFiles(ctx, file.Table, writeFolderOf(token, compactions))
	if isSeen || err != nil { // an undo would fail that statement instead
		return file, err
	}
	return s.compactor.UndoLast(ctx, s.guardOf(catalog.Server, on.Reader, on.Entry.Name), on, compactions[0].ID)
}

// mayYield spares most loads the look at a folder. After a commit over Thrift, the earlier ones are not known.
func mayYield(table *metadata.Table, last *metadata.Snapshot, now time.Time) bool {
	line := table.Ancestry(metadata.MainBranch)
	later := line[:slices.Index(line, last)]
	return compact.MayBeUnseen(last, now) && !slices.ContainsFunc(later, compact.CameOverThrift)
}
