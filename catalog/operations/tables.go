package operations

import (
	"context"
	"iter"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/search"
	"github.com/tarn-catalog/tarn/versioning"
)

// Tables are the verbs of tables and views, of any format.
type Tables struct{ core *Core }

// opened is a table or view that was found, with the way to its files.
type opened struct {
	format.Version
	format format.Format
	guard  *fileaccess.Guard
}

func (t Tables) open(ctx context.Context, caller catalog.Caller, at catalog.Address) (opened, error) {
	reader, err := t.core.Catalog.Read(ctx, caller, at.Revision)
	if err != nil {
		return opened{}, err
	}
	entry, err := reader.GetTableOrView(ctx, at.Name)
	if err != nil {
		return opened{}, err
	}
	guard := t.core.FileAccess.Guard(caller, reader, entry.Name)
	return opened{format.Version{Reader: reader, Entry: entry}, t.core.Formats.Of(entry), guard}, nil
}

// List yields what the caller may see of the tables, views and functions in a scope, and says at which commit.
func (t Tables) List(
	ctx context.Context, caller catalog.Caller, rev versioning.Revision, scope catalog.Scope,
) (iter.Seq2[*catalog.Listed, error], versioning.CommitID, error) {
	reader, err := t.core.Catalog.Read(ctx, caller, rev)
	if err != nil {
		return nil, versioning.CommitID{}, err
	}
	return reader.List(ctx, scope), reader.Commit.ID, nil
}

// Namespaces is List for namespaces.
func (t Tables) Namespaces(
	ctx context.Context, caller catalog.Caller, rev versioning.Revision, scope catalog.Scope,
) (iter.Seq2[*catalog.Entry, error], versioning.CommitID, error) {
	reader, err := t.core.Catalog.Read(ctx, caller, rev)
	if err != nil {
		return nil, versioning.CommitID{}, err
	}
	return reader.Namespaces(ctx, scope), reader.Commit.ID, nil
}

// Search finds tables and views that the caller may see, and says at which commit.
func (t Tables) Search(
	ctx context.Context, caller catalog.Caller, rev versioning.Revision, query search.Query,
) (search.Result, versioning.CommitID, error) {
	reader, err := t.core.Catalog.Read(ctx, caller, rev)
	if err != nil {
		return search.Result{}, versioning.CommitID{}, err
	}
	found, err := search.Search(ctx, t.core.Formats, reader, query)
	return found, reader.Commit.ID, err
}

// Describe describes a table or view. withHealth reads its manifests too.
func (t Tables) Describe(
	ctx context.Context, caller catalog.Caller, at catalog.Address, withHealth bool,
) (client.Table, error) {
	table, err := t.open(ctx, caller, at)
	if err != nil {
		return client.Table{}, err
	}
	described, err := table.format.Describe(ctx, table.Version)
	entry := table.Entry
	described.Entry = client.Entry{Kind: string(entry.Kind), Name: entry.Name.String(), Path: entry.Name}
	described.ID, described.Format, described.Commit = entry.ID, entry.Format, table.Reader.Commit.ID.String()
	if err == nil && withHealth {
		described.Health, err = t.healthOf(ctx, caller, table.Version)
	}
	return described, err
}

// Head returns up to limit rows.
func (t Tables) Head(ctx context.Context, caller catalog.Caller, at catalog.Address, limit int) (client.Rows, error) {
	table, err := t.open(ctx, caller, at)
	if err != nil {
		return client.Rows{}, err
	}
	if table.Entry.Kind != catalog.Table {
		return client.Rows{}, catalog.Invalidf("%s is a view: only an engine can run it", table.Entry.Name)
	}
	rows, err := table.format.Head(ctx, table.Version, table.guard, limit)
	rows.Commit = table.Reader.Commit.ID.String()
	return rows, err
}

// Snapshots returns up to limit of a table's own versions, newest first.
func (t Tables) Snapshots(
	ctx context.Context, caller catalog.Caller, at catalog.Address, limit int,
) (client.SnapshotList, error) {
	table, err := t.open(ctx, caller, at)
	if err != nil {
		return client.SnapshotList{}, err
	}
	return table.format.Snapshots(ctx, table.Version, limit)
}

// PartitionPage is some partitions of a table at a commit. Next is the key of the one that follows, if any.
type PartitionPage struct {
	Partitions []client.Partition
	Commit     versioning.CommitID
	Next       []byte
}

// Partitions returns up to limit partitions from a key on.
func (t Tables) Partitions(
	ctx context.Context, caller catalog.Caller, at catalog.Address, from []byte, limit int,
) (PartitionPage, error) {
	table, err := t.open(ctx, caller, at)
	if err != nil {
		return PartitionPage{}, err
	}
	partitions, next, err := table.format.Partitions(ctx, table.Version, table.guard, from, limit)
	return PartitionPage{partitions, table.Reader.Commit.ID, next}, err
}

// Drop drops a table or view from a branch. It deletes no file: history and other branches need them.
func (t Tables) Drop(ctx context.Context, caller catalog.Caller, at catalog.Address) (*versioning.Commit, error) {
	permit, err := t.core.Catalog.PermitFor(ctx, caller, at.Revision.Start())
	if err != nil {
		return nil, err
	}
	table, err := t.open(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	if err := permit.CheckWrite(table.Entry.Kind, table.Entry.Name); err != nil {
		return nil, err
	}
	if err := t.core.Pending.Directories.PrepareDrop(ctx, caller, table.Version); err != nil {
		return nil, err
	}
	return t.core.Catalog.Write(ctx, caller, at.Revision, func(ctx context.Context, w *catalog.Writer) error {
		entry, err := w.GetTableOrView(ctx, at.Name)
		if err != nil {
			return err
		}
		return w.Drop(ctx, entry)
	})
}

// Adopt makes the files of a table on main Tarn's own. With anySize it copies them however large they are.
func (t Tables) Adopt(ctx context.Context, caller catalog.Caller, name catalog.Name, anySize bool) ([]string, error) {
	table, err := t.onMain(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	return t.core.Formats.Of(table.Entry).Adopt(ctx, caller, table, anySize)
}

// Share is the reverse of Adopt. Both return notes for the user.
func (t Tables) Share(ctx context.Context, caller catalog.Caller, name catalog.Name) ([]string, error) {
	table, err := t.onMain(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	return t.core.Formats.Of(table.Entry).Share(ctx, caller, table)
}

func (t Tables) onMain(ctx context.Context, caller catalog.Caller, name catalog.Name) (format.Version, error) {
	if err := caller.RequireAdmin("change whose a table's files are"); err != nil {
		return format.Version{}, err
	}
	main, err := t.core.Catalog.Read(ctx, caller, versioning.Revision{})
	if err != nil {
		return format.Version{}, err
	}
	entry, err := main.Get(ctx, catalog.Table, name)
	return format.Version{Reader: main, Entry: entry}, err
}
