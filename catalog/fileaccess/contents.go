package fileaccess

import (
	"cmp"
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/storage/files"
)

// anyFile is in no folder, and so stands for a file that could be any table's.
const anyFile = ""

// Check is a guard's CheckRead or CheckCopy.
type Check func(ctx context.Context, location string) error

// CheckContents checks every file that an engine would read for a table, of any format.
func (g *Guard) CheckContents(ctx context.Context, table *hivetable.Table, check Check) error {
	hasAuthentication, err := g.store.Catalog().HasAuthentication(ctx)
	switch {
	case !hasAuthentication:
		return err
	case table.Entry.Format == catalog.Iceberg:
		return g.checkIceberg(ctx, table.Entry, check)
	case table.IsDelta():
		return g.checkDelta(ctx, table, check)
	case strings.Contains(table.Storage.InputFormat, "Symlink") && check(ctx, anyFile) != nil:
		return catalog.Errorf(catalog.Forbidden,
			"%s links to files that could be any table's: ask one who may read every namespace on every ref",
			table.Entry.Name)
	}
	return nil
}

func (g *Guard) checkIceberg(ctx context.Context, entry *catalog.Entry, check Check) error {
	file, err := g.store.Of(ctx, entry)
	if err != nil {
		return err
	}
	g.Include(file)
	storage := g.store.Storage().Guarded(check)
	list, err := manifest.NewWorkspace(storage).List(ctx, file.Table.CurrentSnapshot())
	if err != nil {
		return err
	}
	for _, m := range list {
		var refusal error
		err := manifest.EachPath(ctx, storage, m, func(location string) {
			if refusal == nil {
				refusal = check(ctx, location)
			}
		})
		if err != nil || refusal != nil {
			return cmp.Or(err, refusal)
		}
	}
	return nil
}

// checkDelta looks at the files that the log names outside the table's directory.
func (g *Guard) checkDelta(ctx context.Context, table *hivetable.Table, check Check) error {
	log, err := g.deltaLog(ctx, table)
	if err != nil || len(log) == 0 {
		return err
	}
	state, err := deltalog.Read(ctx, g.store.Storage(), log)
	if err != nil {
		return err
	}
	root := hivetable.DataLocation(&table.Table)
	for _, file := range state.Files {
		name, isRelative := file.Name()
		if isRelative && !strings.HasPrefix(name, "../") || files.Contains(root, name) {
			continue
		}
		if err := check(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) deltaLog(ctx context.Context, table *hivetable.Table) (deltalog.Log, error) {
	if table.IsIsolated() {
		return table.DeltaLog(ctx)
	}
	folder := strings.TrimRight(hivetable.DataLocation(&table.Table), "/") + "/" + deltalog.LogFolder
	log := deltalog.Log{}
	for file, err := range g.store.Storage().List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		log[deltalog.LogFolder+file.Name] = folder + file.Name
	}
	return log, nil
}
