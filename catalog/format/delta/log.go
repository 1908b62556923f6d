package delta

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Log is Delta Lake's workdir.Log.
type Log struct{}

// Name is what messages call the format.
func (Log) Name() string { return "Delta" }

// Holds goes by the provider that Spark and Trino give the table.
func (Log) Holds(table *hivetable.Definition) bool {
	return strings.Contains(hivetable.Provider(&table.Table), "delta")
}

// Classify goes by the name. Engines rewrite only the hint at the last checkpoint.
func (Log) Classify(name string) workdir.LogFile {
	if !deltalog.InLog(name) {
		return workdir.NotInLog
	}
	switch kind, _ := deltalog.Classify(name); {
	case kind == deltalog.Optional:
		return workdir.OptionalInLog
	case name == deltalog.LastCheckpoint:
		return workdir.RewrittenInLog
	}
	return workdir.FixedInLog
}

// Version returns the newest recorded one.
func (Log) Version(ctx context.Context, table *hivetable.Table) (string, error) {
	log, err := recordedLog(ctx, table)
	return strconv.FormatInt(log.Newest(deltalog.Commit), 10), err
}

// recordedLog returns the recorded log of a Delta table, in its store.
func recordedLog(ctx context.Context, table *hivetable.Table) (deltalog.Log, error) {
	return locationsIn(deltalog.LogFolder, hive.RecordedFiles(ctx, table, deltalog.LogFolder))
}

// locationsIn collects where a folder's files are, by their names in the table's directory.
func locationsIn(folder string, all iter.Seq2[hive.FoundFile, error]) (map[string]string, error) {
	locations := map[string]string{}
	for file, err := range all {
		if err != nil {
			return nil, err
		}
		locations[folder+file.Name] = file.Location
	}
	return locations, nil
}

// Put places data before the commits that name it, so that one who holds the path always reads a
// whole version. If an engine takes a version first, or a file is lost, it gives up what is left; the
// next update starts from what the directory then holds.
func (Log) Put(ctx context.Context, c *workdir.Checkout, table *hivetable.Table, rows []postgres.DirectoryFile) error {
	folders := []string{deltalog.LogFolder}
	if c.Dir.IsLinked {
		folders = workdir.Everything
	}
	log, err := c.DB.DirectoryFiles(ctx, c.Dir.ID, folders)
	if err != nil {
		return err
	}
	links := linksOf(table.Store, slices.Values(log))
	put := func(ctx context.Context, row *postgres.DirectoryFile) error {
		if c.Dir.IsLinked && deltalog.InLog(row.Name) {
			return putLinked(ctx, c, table, links, row)
		}
		return putExactly(ctx, c, table, row)
	}
	commitsAtOnce := workdir.ParallelFiles // until it has a log, no engine is given the path
	isPlacedCommit := func(row postgres.DirectoryFile) bool {
		return !row.Pending && !workdir.IsLink(row) && deltalog.IsCommit(row.Name)
	}
	if slices.ContainsFunc(log, isPlacedCommit) {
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
				group.Go(func() error { return put(ctx, &rows[i]) })
			}
		}
		err = group.Wait()
		if err != nil {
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
	return cmp.Or(c.Save(ctx, rows), err)
}

// putExactly puts one file. It fails if that is lost, or if a commit that is there already is an engine's.
func putExactly(ctx context.Context, c *workdir.Checkout, table *hivetable.Table, row *postgres.DirectoryFile) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	placed := *row
	wasThere, err := c.Put(ctx, table, &placed)
	if err != nil {
		return err
	}
	if placed.Pending {
		return workdir.ErrLost(table, placed)
	}
	if wasThere && deltalog.IsCommit(row.Name) {
		same, err := sameBytes(ctx, c.Files, c.Dir.Path+"/"+row.Name, table.Store+"/"+row.Stored)
		if !same {
			return cmp.Or(err, workdir.ErrMoved)
		}
	}
	*row = placed
	return nil
}
