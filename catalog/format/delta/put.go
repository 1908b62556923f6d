package delta

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Put places data before the commits that name it, so that one who holds the path always reads a
// whole version. If an engine takes a version first, or a file is lost, it gives up what is left; the
// next update starts from what the directory then holds.
func (Log) Put(ctx context.Context, c *workdir.Checkout, table *hivetable.Table, rows []postgres.DirectoryFile) error {
	log, err := c.DB.DirectoryFiles(ctx, c.Dir.ID, []string{deltalog.LogFolder})
	if err != nil {
		return err
	}
	commitsAtOnce := workdir.ParallelFiles // until it has a log, no engine is given the path
	if slices.ContainsFunc(log, func(row postgres.DirectoryFile) bool { return !row.Pending && deltalog.IsCommit(row.Name) }) {
		commitsAtOnce = 1
	}
	slices.SortFunc(rows, func(a, b postgres.DirectoryFile) int { return strings.Compare(a.Name, b.Name) })
	stages := []struct {
		kinds  []deltalog.Kind
		atOnce int
	}{
		{[]deltalog.Kind{deltalog.Optional, deltalog.Sidecar}, workdir.ParallelFiles},
		{[]deltalog.Kind{deltalog.Commit}, commitsAtOnce},
		{[]deltalog.Kind{deltalog.Checkpoint}, workdir.ParallelFiles},
		{[]deltalog.Kind{deltalog.Hint}, 1},
	}
	for _, stage := range stages {
		group, ctx := parallel.New(ctx, stage.atOnce)
		for i := range rows {
			if kind, _ := deltalog.Classify(rows[i].Name); rows[i].Pending && slices.Contains(stage.kinds, kind) {
				group.Go(func() error { return putExactly(ctx, c, table, &rows[i]) })
			}
		}
		if err = group.Wait(); err != nil {
			break
		}
	}
	if !errors.Is(err, workdir.ErrMoved) && !errors.Is(err, workdir.ErrStoredFileLost) {
		return err
	}
	for i := range rows {
		if rows[i].Pending {
			rows[i] = postgres.DirectoryFile{Name: rows[i].Name}
		}
	}
	c.Dir.CheckedOut, c.Dir.Target = nil, nil
	if failure := c.Save(ctx, rows); failure != nil {
		return failure
	}
	return err
}

// putExactly is Put for one file, which it fails if the file is lost, or if a commit that is there already is an engine's.
func putExactly(ctx context.Context, c *workdir.Checkout, table *hivetable.Table, row *postgres.DirectoryFile) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	placed := *row
	wasThere, err := c.Put(ctx, table, &placed)
	if err != nil {
		return err
	} else if placed.Pending {
		return workdir.ErrLost(table, placed)
	}
	if wasThere && deltalog.IsCommit(row.Name) {
		if same, err := sameBytes(ctx, c.Files, c.Dir.Path+"/"+row.Name, table.Store+"/"+row.Stored); err != nil {
			return err
		} else if !same {
			return workdir.ErrMoved
		}
	}
	*row = placed
	return nil
}
