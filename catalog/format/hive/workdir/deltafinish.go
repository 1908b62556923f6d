package workdir

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// putDelta places data before the commits that name it, so that one who holds the path always reads a
// whole version. If an engine takes a version first, or a file is lost, it gives up what is left; the
// next update starts from what the directory then holds.
func (c *checkout) putDelta(ctx context.Context, table *hivetable.Table, rows []postgres.DirectoryFile) error {
	log, err := c.db.DirectoryFiles(ctx, c.dir.ID, []string{deltalog.LogFolder})
	if err != nil {
		return err
	}
	commitsAtOnce := parallelFiles // until it has a log, no engine is given the path
	if slices.ContainsFunc(log, func(row postgres.DirectoryFile) bool { return !row.Pending && deltalog.IsCommit(row.Name) }) {
		commitsAtOnce = 1
	}
	slices.SortFunc(rows, func(a, b postgres.DirectoryFile) int { return strings.Compare(a.Name, b.Name) })
	for _, stage := range []struct {
		kinds  []deltalog.Kind
		atOnce int
	}{{[]deltalog.Kind{deltalog.Optional, deltalog.Sidecar}, parallelFiles}, {[]deltalog.Kind{deltalog.Commit}, commitsAtOnce}, {[]deltalog.Kind{deltalog.Checkpoint}, parallelFiles}, {[]deltalog.Kind{deltalog.Hint}, 1}} {
		group, ctx := parallel.New(ctx, stage.atOnce)
		for i := range rows {
			if kind, _ := deltalog.Classify(rows[i].Name); rows[i].Pending && slices.Contains(stage.kinds, kind) {
				group.Go(func() error { return c.putExactly(ctx, table, &rows[i]) })
			}
		}
		if err = group.Wait(); err != nil {
			break
		}
	}
	if !errors.Is(err, errMoved) && !errors.Is(err, errStoredFileLost) {
		return err
	}
	for i := range rows {
		if rows[i].Pending {
			rows[i] = postgres.DirectoryFile{Name: rows[i].Name}
		}
	}
	c.dir.CheckedOut, c.dir.Target = nil, nil
	if failure := c.save(ctx, rows); failure != nil {
		return failure
	}
	return err
}

// putExactly is put, which it fails if the file is lost, or if a commit that is there already is an engine's.
func (c *checkout) putExactly(ctx context.Context, table *hivetable.Table, row *postgres.DirectoryFile) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	placed := *row
	wasThere, err := c.put(ctx, table, &placed)
	if err != nil {
		return err
	} else if placed.Pending {
		return errLost(table, placed)
	}
	if wasThere && deltalog.IsCommit(row.Name) {
		if same, err := c.sameBytes(ctx, c.dir.Path+"/"+row.Name, table.Store+"/"+row.Stored); err != nil {
			return err
		} else if !same {
			return errMoved
		}
	}
	*row = placed
	return nil
}
