package api

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/format"
)

func (d *door) status(r *request) (client.Status, error) {
	branch, err := optionalRevision(r.QueryParam("branch"))
	if err != nil {
		return client.Status{}, err
	}
	status, err := d.Directories.Status(r.ctx, r.caller, branch)
	return present.Status(status), err
}

func (d *door) record(r *request) (client.Status, error) {
	var body client.RecordRequest
	if err := r.decode(&body); err != nil {
		return client.Status{}, err
	}
	branch, err := optionalRevision(body.Branch)
	if err != nil {
		return client.Status{}, err
	}
	tables, err := parseAll(body.Tables, plainName)
	if err != nil {
		return client.Status{}, err
	}
	r.setNote(body.Note)
	status, err := d.Directories.Record(r.ctx, r.caller, branch, tables, body.Force)
	return present.Status(status), err
}

func (d *door) sync(r *request) (result client.SyncResult, err error) {
	var body client.SyncRequest
	if err := r.decode(&body); err != nil {
		return result, err
	}
	rev, err := optionalRevision(body.Revision)
	if err != nil {
		return result, err
	}
	tables, err := parseAll(body.Tables, plainName)
	if err != nil {
		return result, err
	}
	how := format.Syncing{Discard: body.Discard, AnySize: body.AnySize}
	synced, err := d.Directories.Sync(r.ctx, r.caller, rev, tables, how)
	result.Tables = each(synced, func(name catalog.Name) client.Entry { return present.Entry(catalog.Table, name) })
	return result, err
}

func (d *door) adopt(r *request) (client.ModeResult, error) {
	var body client.AdoptRequest
	if err := r.decode(&body); err != nil {
		return client.ModeResult{}, err
	}
	return d.changeMode(r, body.ShareRequest, func(name catalog.Name) ([]string, error) { return d.Tables.Adopt(r.ctx, r.caller, name, body.AnySize) })
}

func (d *door) share(r *request) (client.ModeResult, error) {
	var body client.ShareRequest
	if err := r.decode(&body); err != nil {
		return client.ModeResult{}, err
	}
	return d.changeMode(r, body, func(name catalog.Name) ([]string, error) { return d.Tables.Share(r.ctx, r.caller, name) })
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
