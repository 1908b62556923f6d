package workdir

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

// RecordTruncation records a partition's folder if an engine has emptied it, ahead of a write. Otherwise the
// first file of a Trino append would look like an overwrite that has ended. It does nothing if the caller may
// not write the table, or the folder cannot be recorded now.
func (m *Manager) RecordTruncation(ctx context.Context, caller catalog.Caller, table *hivetable.Table, folder string) error {
	p := placeOf(table.Reader.Version)
	if !p.IsBranch || m.hasLog(table) || folder == "" {
		return nil
	}
	dir, err := m.directoryOf(ctx, p, table.Entry.ID)
	if dir == nil || err != nil {
		return err
	}
	found, err := m.Scan(ctx, dir, []string{folder})
	if err == nil && len(found.emptiedFolders(table)) > 0 {
		err = m.recordEmptied(ctx, caller, table, folder)
	}
	if err != nil && catalog.KindOf(err).IsRefusal() {
		return nil
	}
	return err
}

func (m *Manager) recordEmptied(ctx context.Context, caller catalog.Caller, table *hivetable.Table, folder string) error {
	permit, err := m.Catalog.PermitFor(ctx, caller, table.Reader.Ref.Name)
	if err != nil {
		return err
	}
	if err := permit.CheckWrite(catalog.Table, table.Entry.Name); err != nil {
		return err
	}
	return m.hold(ctx, caller, placeOf(table.Reader.Version), table.Entry.ID, func(ctx context.Context, c *Checkout) error {
		if c.Dir == nil || c.Table == nil {
			return nil
		}
		// Spark empties a partition before it overwrites it, and stages the new files further up.
		whole, err := c.Scan(ctx, c.Dir, Everything)
		if err != nil || whole.isStaging(folder) {
			return err
		}
		_, err = c.record(ctx, recording{folders: []string{folder}, unprompted: true, isIncidental: true})
		return err
	})
}
