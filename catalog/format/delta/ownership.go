package delta

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
)

// CheckContents looks at the files that the log names outside the table's directory.
func (f *Format) CheckContents(
	ctx context.Context, version format.Version, _ *fileaccess.Guard, check fileaccess.Check,
) error {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return err
	}
	log, err := f.logOf(ctx, table)
	if err != nil || len(log) == 0 {
		return err
	}
	state, err := deltalog.Read(ctx, f.storage, log)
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

func (f *Format) logOf(ctx context.Context, table *hivetable.Table) (deltalog.Log, error) {
	if table.IsIsolated() {
		return recordedLog(ctx, table)
	}
	folder := strings.TrimRight(hivetable.DataLocation(&table.Table), "/") + "/" + deltalog.LogFolder
	log := deltalog.Log{}
	for file, err := range f.storage.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		log[deltalog.LogFolder+file.Name] = folder + file.Name
	}
	return log, nil
}
