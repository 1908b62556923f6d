package api

import (
	"cmp"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

type statusQuery struct {
	Branch versioning.Revision `query:"branch" doc:"The default is main."`
}

func (d *door) status(r *request, q statusQuery) (client.Status, error) {
	status, err := d.Directories.Status(r.ctx, r.caller, q.Branch)
	return presentStatus(status), err
}

func (d *door) record(r *request, body client.RecordRequest) (client.Status, error) {
	branch, branchErr := optionalRevision(body.Branch)
	tables, tablesErr := parseAll(body.Tables, plainName)
	if err := cmp.Or(branchErr, tablesErr); err != nil {
		return client.Status{}, err
	}
	status, err := d.Directories.Record(r.ctx, r.caller, branch, tables, body.Force)
	return presentStatus(status), err
}

func (d *door) sync(r *request, body client.SyncRequest) (result client.SyncResult, err error) {
	rev, revErr := optionalRevision(body.Revision)
	tables, tablesErr := parseAll(body.Tables, plainName)
	if err := cmp.Or(revErr, tablesErr); err != nil {
		return result, err
	}
	how := format.Syncing{Discard: body.Discard, AnySize: body.AnySize}
	synced, err := d.Directories.Sync(r.ctx, r.caller, rev, tables, how)
	result.Tables = each(synced, func(n catalog.Name) client.Entry { return presentEntry(catalog.Table, n) })
	return result, err
}

func (d *door) adopt(r *request, body client.AdoptRequest) (client.ModeResult, error) {
	name, err := plainName(body.Table)
	if err != nil {
		return client.ModeResult{}, err
	}
	notes, err := d.Tables.Adopt(r.ctx, r.caller, name, body.AnySize)
	return client.ModeResult{Entry: presentEntry(catalog.Table, name), Notes: append([]string{}, notes...)}, err
}

func (d *door) share(r *request, body client.ShareRequest) (client.ModeResult, error) {
	name, err := plainName(body.Table)
	if err != nil {
		return client.ModeResult{}, err
	}
	notes, err := d.Tables.Share(r.ctx, r.caller, name)
	return client.ModeResult{Entry: presentEntry(catalog.Table, name), Notes: append([]string{}, notes...)}, err
}

func presentStatus(all operations.Status) client.Status {
	described := client.Status{Branch: all.Branch, Directories: []client.Directory{}, Notes: all.Notes}
	for _, status := range all.Directories {
		directory := client.Directory{
			Entry: presentEntry(catalog.Table, status.Table), Location: status.Path,
			Added: status.Added, Removed: status.Removed, Rewritten: status.Rewritten,
			Busy: append([]string{}, status.Busy...), Warnings: status.Warnings,
		}
		if status.Commit != nil {
			directory.Commit = new(presentCommit(status.Commit))
		}
		if status.Problem != nil {
			directory.Problem = status.Problem.Error()
		}
		described.Directories = append(described.Directories, directory)
	}
	return described
}
