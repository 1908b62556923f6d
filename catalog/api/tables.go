package api

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/preview"
)

const (
	defaultRows = 10
	maxRows     = 10_000
)

type finder interface {
	Find(context.Context, catalog.Name) (*catalog.Entry, error)
}

func checkTableName(name catalog.Name) error {
	if len(name) < 2 {
		return catalog.Errorf(catalog.Invalid, "invalid table name %q: expected NAMESPACE.TABLE", name.String())
	}
	return nil
}

// findTable returns the table or view with a name.
func findTable(ctx context.Context, in finder, name catalog.Name) (*catalog.Entry, error) {
	if err := checkTableName(name); err != nil {
		return nil, err
	}
	entry, err := in.Find(ctx, name)
	if entry == nil && err == nil {
		return nil, catalog.ErrMissing(catalog.Table, name)
	}
	return entry, err
}

// requestedTable returns the table or view that the query names, at the pinned commit if there is one.
func (d *door) requestedTable(r *request, pinned string) (*catalog.Reader, *catalog.Entry, error) {
	name, rev, err := nameAt(r.QueryParam("table"), r.QueryParam("rev"))
	if err != nil {
		return nil, nil, err
	}
	reader, err := d.readPage(r, pinned, rev)
	if err != nil {
		return nil, nil, err
	}
	entry, err := findTable(r.ctx, reader, name)
	return reader, entry, err
}

func (d *door) table(r *request) (client.Table, error) {
	reader, entry, err := d.requestedTable(r, "")
	if err != nil {
		return client.Table{}, err
	}
	if entry.Format == catalog.Hive {
		table, err := hivetable.Of(reader, entry)
		if err != nil {
			return client.Table{}, err
		}
		directory, _, err := d.Hive.Directories().Locate(r.ctx, table)
		return present.HiveTable(table, directory), err
	}
	file, err := d.Iceberg.Files().Of(r.ctx, entry)
	if err != nil {
		return client.Table{}, err
	}
	return present.Table(reader.Commit, entry, file), nil
}

func (d *door) rows(r *request) (client.Rows, error) {
	limit, err := r.limit(defaultRows, maxRows+1)
	if err != nil {
		return client.Rows{}, err
	}
	if limit > maxRows {
		return client.Rows{}, catalog.Errorf(catalog.Invalid, "invalid limit: Tarn shows %d rows at most, and an engine reads the rest", maxRows)
	}
	reader, entry, err := d.requestedTable(r, "")
	if err != nil {
		return client.Rows{}, err
	}
	if entry.Kind != catalog.Table {
		return client.Rows{}, catalog.Errorf(catalog.Invalid, "%s is a view: only an engine can run it", entry.Name)
	}
	if entry.Format == catalog.Hive {
		return client.Rows{}, catalog.Errorf(catalog.Invalid, "%s is a Hive table: only an engine can read it", entry.Name)
	}
	file, err := d.Iceberg.Files().Of(r.ctx, entry)
	if err != nil {
		return client.Rows{}, err
	}
	storage := fileaccess.New(d.Iceberg.Files(), r.caller, reader, entry.Name, file).ForReading()
	rows, err := preview.Rows(r.ctx, storage, file, limit)
	return present.Rows(reader.Commit, file, rows), err
}

func (d *door) snapshots(r *request) (client.SnapshotList, error) {
	limit, err := r.limit(defaultPageSize, maxPageSize)
	if err != nil {
		return client.SnapshotList{}, err
	}
	_, entry, err := d.requestedTable(r, "")
	if err != nil || entry.Format == catalog.Hive {
		return client.SnapshotList{Snapshots: []client.Snapshot{}}, err
	}
	file, err := d.Iceberg.Files().Of(r.ctx, entry)
	if err != nil {
		return client.SnapshotList{}, err
	}
	return present.Snapshots(file, limit), nil
}

func (d *door) drop(r *request) (client.Commit, error) {
	var body client.DropRequest
	if err := r.decode(&body); err != nil {
		return client.Commit{}, err
	}
	name, branch, err := nameAt(body.Table, body.Branch)
	if err != nil {
		return client.Commit{}, err
	}
	r.setNote(body.Note)
	if err := d.Hive.RecordTable(r.ctx, r.caller, branch, name); err != nil {
		return client.Commit{}, err
	}
	commit, err := d.Catalog.Write(r.ctx, r.caller, branch, func(ctx context.Context, w *catalog.Writer) error {
		entry, err := findTable(ctx, w, name)
		if err != nil {
			return err
		}
		return w.Drop(ctx, entry)
	})
	if err != nil {
		return client.Commit{}, err
	}
	return present.Commit(commit), nil
}
