package operations

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

// Directories are the verbs of working directories.
type Directories struct{ core *Core }

// Status is the working directories of a branch that are not as recorded.
type Status struct {
	Branch      string
	Directories []format.DirectoryStatus
	Notes       []string
}

// Status changes nothing.
func (d Directories) Status(ctx context.Context, caller catalog.Caller, branch versioning.Revision) (Status, error) {
	reader, err := d.core.Catalog.ReadBranch(ctx, caller, branch)
	if err != nil {
		return Status{}, err
	}
	statuses, notes, err := d.core.Pending.Directories.Status(ctx, caller, reader)
	return Status{reader.Ref.Name, statuses, notes}, err
}

// Record commits the pending files of some tables or, given none, of all. See format.Directories for force.
func (d Directories) Record(
	ctx context.Context, caller catalog.Caller, branch versioning.Revision, names []catalog.Name, force bool,
) (Status, error) {
	reader, err := d.core.Catalog.ReadBranch(ctx, caller, branch)
	if err != nil {
		return Status{}, err
	}
	if _, err := d.core.Catalog.PermitFor(ctx, caller, reader.Ref.Name); err != nil {
		return Status{}, err
	}
	tables, err := d.named(ctx, reader, names)
	if err != nil {
		return Status{}, err
	}
	var ids []string
	for _, table := range tables {
		ids = append(ids, table.Entry.ID)
	}
	statuses, err := d.core.Pending.Directories.Record(ctx, caller, reader, force, ids...)
	return Status{Branch: reader.Ref.Name, Directories: statuses}, err
}

// Sync brings the directories of some tables or, given none, of all to a revision, and returns their names.
func (d Directories) Sync(
	ctx context.Context, caller catalog.Caller, rev versioning.Revision, names []catalog.Name, how format.Syncing,
) (synced []catalog.Name, err error) {
	reader, err := d.core.Catalog.Read(ctx, caller, rev)
	if err != nil {
		return nil, err
	}
	tables, err := d.named(ctx, reader, names)
	if len(names) == 0 {
		tables, err = d.core.Pending.Directories.Tables(ctx, reader)
	}
	if err != nil {
		return nil, err
	}
	var refusals []error
	for _, table := range tables {
		switch err := d.core.Pending.Directories.Sync(ctx, caller, table, how); {
		case err == nil:
			synced = append(synced, table.Entry.Name)
		case catalog.KindOf(err).IsRefusal():
			refusals = append(refusals, fmt.Errorf("%s: %w", table.Entry.Name, err))
		default:
			return nil, err
		}
	}
	if refusals != nil {
		return nil, fmt.Errorf("%d of %d tables are in place, but not:\n%w",
			len(synced), len(tables), errors.Join(refusals...))
	}
	return synced, nil
}

// named returns some tables, each of which must have a working directory.
func (d Directories) named(
	ctx context.Context, reader *catalog.Reader, names []catalog.Name,
) (tables []format.Version, err error) {
	for _, name := range names {
		entry, err := reader.GetTableOrView(ctx, name)
		if err != nil {
			return nil, err
		}
		table := format.Version{Reader: reader, Entry: entry}
		hasDirectory, err := d.core.Pending.Directories.Has(table)
		if err != nil {
			return nil, err
		}
		if !hasDirectory {
			return nil, catalog.Invalidf("%s is not an isolated Hive table, so it has no working directory", entry.Name)
		}
		tables = append(tables, table)
	}
	return tables, nil
}
