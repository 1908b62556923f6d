package hive

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
)

// Directories gives the catalog's other packages the working directories. Its type is internal, and no
// part of the supported API.
func (s *core) Directories() *workdir.Manager { return s.dirs }

// PrepareDrop records a table's changed files, so that undoing the drop brings them back.
func (f *Format) PrepareDrop(ctx context.Context, caller catalog.Caller, version format.Version) error {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return err
	}
	if _, err := f.service.dirs.Record(ctx, caller.Incidental(), version.Reader, false, table.Entry.ID); err != nil {
		return err
	}
	return f.service.keepTable(ctx, table)
}

// recordTruncation precedes Trino's write of a partition, for which it asks by its values.
func (s Partitions) recordTruncation(ctx context.Context, caller catalog.Caller, table *hivetable.Table, p PartitionQuery) error {
	if !p.BeforeWrite || p.Values == nil {
		return nil
	}
	key, err := table.Scheme().Key(p.Values)
	if err != nil {
		return err
	}
	stored, err := table.Partition(ctx, key)
	if stored == nil || err != nil {
		return err
	}
	return s.dirs.RecordTruncation(ctx, caller, table, table.FolderOf(key, stored))
}
