package hive

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

// anyFile is in no folder, and so stands for a file that could be any table's.
const anyFile = ""

// LikelyFolder returns an isolated table's store, and a shared one's location.
func (*Format) LikelyFolder(entry *catalog.Entry) (string, error) {
	table, err := hivetable.Of(nil, entry)
	if err != nil {
		return "", err
	}
	location := table.Store
	if !table.IsIsolated() {
		location = hivetable.DataLocation(&table.Table)
	}
	folder, _ := fileaccess.Canonical(location)
	return folder, nil
}

// Owns is true of every file in that folder.
func (*Format) Owns(context.Context, *catalog.Entry, string) (bool, error) { return true, nil }

// CheckContents has only symlink tables to fear, as others keep to their directories.
func (*Format) CheckContents(
	ctx context.Context, version format.Version, _ *fileaccess.Guard, check fileaccess.Check,
) error {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return err
	}
	if strings.Contains(table.Storage.InputFormat, "Symlink") && check(ctx, anyFile) != nil {
		return catalog.Errorf(catalog.Forbidden,
			"%s links to files that could be any table's: ask one who may read every namespace on every ref",
			table.Entry.Name)
	}
	return nil
}
