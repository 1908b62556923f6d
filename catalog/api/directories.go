package api

import (
	"errors"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/internal/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/workdir"
)

func (d *door) readBranch(r *request, text string) (*catalog.Reader, error) {
	branch, err := optionalRevision(text)
	if err != nil {
		return nil, err
	}
	return d.Catalog.ReadBranch(r.ctx, branch)
}

func (d *door) status(r *request) (client.Status, error) {
	branch, err := d.readBranch(r, r.QueryParam("branch"))
	if err != nil {
		return client.Status{}, err
	}
	statuses, err := d.Hive.Directories().Status(r.ctx, branch)
	if err == nil {
		err = d.Hive.Directories().FlagProtected(r.ctx, branch, statuses)
	}
	if err != nil {
		return client.Status{}, err
	}
	status := present.Status(branch.Ref.Name, statuses)
	status.Notes, err = d.Hive.InheritedWrites(r.ctx, branch)
	return status, err
}

func (d *door) record(r *request) (client.Status, error) {
	var body client.RecordRequest
	if err := r.decode(&body); err != nil {
		return client.Status{}, err
	}
	branch, err := d.readBranch(r, body.Branch)
	if err != nil {
		return client.Status{}, err
	}
	if _, err := d.Catalog.PermitFor(r.ctx, branch.Ref.Name); err != nil {
		return client.Status{}, err
	}
	tables, err := isolatedTables(r, branch, body.Tables)
	if err != nil {
		return client.Status{}, err
	}
	var ids []string
	for _, table := range tables {
		ids = append(ids, table.Entry.ID)
	}
	r.setNote(body.Note)
	record := d.Hive.Directories().Record
	if body.Force {
		record = d.Hive.Directories().ForceRecord
	}
	statuses, err := record(r.ctx, branch, ids...)
	return present.Status(branch.Ref.Name, statuses), err
}

func (d *door) sync(r *request) (client.SyncResult, error) {
	result := client.SyncResult{Tables: []client.Entry{}}
	var body client.SyncRequest
	if err := r.decode(&body); err != nil {
		return result, err
	}
	rev, err := optionalRevision(body.Revision)
	if err != nil {
		return result, err
	}
	how := workdir.Syncing{Discard: body.Discard, AnySize: body.AnySize}
	reader, err := d.Catalog.Read(r.ctx, rev)
	if err != nil {
		return result, err
	}
	tables, err := isolatedTables(r, reader, body.Tables)
	if err == nil && len(tables) == 0 {
		tables, err = hivetable.AllIsolated(r.ctx, reader, nil)
	}
	if err != nil {
		return result, err
	}
	var refusals []error
	for _, table := range tables {
		switch err := d.Hive.Directories().Sync(r.ctx, table, how); {
		case err == nil:
			result.Tables = append(result.Tables, present.Entry(catalog.Table, table.Entry.Name))
		case catalog.KindOf(err).IsRefusal():
			refusals = append(refusals, fmt.Errorf("%s: %w", table.Entry.Name, err))
		default:
			return result, err
		}
	}
	if refusals != nil {
		return result, fmt.Errorf("%d of %d tables are in place, but not:\n%w", len(result.Tables), len(tables), errors.Join(refusals...))
	}
	return result, nil
}

func (d *door) adopt(r *request) (client.ModeResult, error) {
	var body client.AdoptRequest
	if err := r.decode(&body); err != nil {
		return client.ModeResult{}, err
	}
	return d.changeMode(r, body.ShareRequest, func(name catalog.Name) ([]string, error) { return d.Hive.Adopt(r.ctx, name, body.AnySize) })
}

func (d *door) share(r *request) (client.ModeResult, error) {
	var body client.ShareRequest
	if err := r.decode(&body); err != nil {
		return client.ModeResult{}, err
	}
	return d.changeMode(r, body, func(name catalog.Name) ([]string, error) { return d.Hive.Share(r.ctx, name) })
}

func (d *door) changeMode(r *request, body client.ShareRequest, change func(catalog.Name) ([]string, error)) (client.ModeResult, error) {
	name, err := plainName(body.Table)
	if err != nil {
		return client.ModeResult{}, err
	}
	r.setNote(body.Note)
	notes, err := change(name)
	return client.ModeResult{Entry: present.Entry(catalog.Table, name), Notes: append([]string{}, notes...)}, err
}

// isolatedTables returns the named tables, each of which must have a working directory.
func isolatedTables(r *request, reader *catalog.Reader, names []string) (tables []*hivetable.Table, err error) {
	for _, text := range names {
		name, err := plainName(text)
		if err != nil {
			return nil, err
		}
		entry, err := findTable(r.ctx, reader, name)
		if err != nil {
			return nil, err
		}
		table, err := hivetable.Of(reader, entry)
		if err != nil {
			return nil, err
		} else if !table.IsIsolated() {
			return nil, catalog.Errorf(catalog.Invalid, "%s is not an isolated Hive table, so it has no working directory", entry.Name)
		}
		tables = append(tables, table)
	}
	return tables, nil
}
