package api

import (
	"cmp"
	"math"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/gc"
)

func (d *door) listRetentions(r *request) (client.RetentionList, error) {
	all, err := d.Collections.Retentions(r.ctx)
	return client.RetentionList{Retentions: each(all, func(own gc.Retention) client.Retention { return client.Retention(own) })}, err
}

func (d *door) retain(r *request) (client.RetentionList, error) {
	body := client.Retention{Seconds: -1} // leaving it out must not mean that nothing is kept
	if err := r.decode(&body); err != nil {
		return client.RetentionList{}, err
	} else if err := d.Collections.Retain(r.ctx, r.caller, gc.Retention(body)); err != nil {
		return client.RetentionList{}, err
	}
	return d.listRetentions(r)
}

func (d *door) unretain(r *request) (client.RetentionList, error) {
	if err := d.Collections.Unretain(r.ctx, r.caller, r.QueryParam("refs")); err != nil {
		return client.RetentionList{}, err
	}
	return d.listRetentions(r)
}

func presentCollection(r gc.Report) client.Collection {
	described := client.Collection{
		ID: r.ID, State: r.State, DryRun: r.Options.DryRun, Author: r.Author, Erases: r.Erases, StartedAt: r.StartedAt, Stage: r.Stage, Error: r.Error,
		ExpiredSnapshots: r.ExpiredSnapshots, ExpiredCommits: r.ExpiredCommits, ManifestsRead: r.Manifests, PrunedNodes: r.PrunedNodes,
		Listed: client.Amount(r.Listed), Deleted: client.Amount(r.Deleted), Waiting: client.Amount(r.Waiting), Notes: append([]string{}, r.Notes...),
		Tables: each(r.Tables, func(t gc.TableGarbage) client.Garbage {
			return client.Garbage{Table: t.Table, Deleted: client.Amount(t.Deleted), Waiting: client.Amount(t.Waiting)}
		}),
	}
	if !r.FinishedAt.IsZero() {
		described.FinishedAt = &r.FinishedAt
	}
	return described
}

func (d *door) collect(r *request) (client.Collection, error) {
	var body client.CollectRequest
	if err := r.decode(&body); err != nil {
		return client.Collection{}, err
	}
	options := gc.Options{
		DryRun: body.DryRun, KeepSeconds: body.KeepSeconds, GraceSeconds: body.GraceSeconds,
		IsConfirmed: body.Confirm, TakeOver: body.TakeOver,
	}
	report, err := d.Collections.Collect(r.ctx, r.caller, options, body.Background)
	return presentCollection(report), err
}

func (d *door) getCollection(r *request) (client.Collection, error) {
	id, err := r.number("collection")
	if err != nil {
		return client.Collection{}, err
	}
	report, err := d.Collections.Report(r.ctx, r.caller, id)
	return presentCollection(report), err
}

func (d *door) listCollections(r *request) (page client.CollectionPage, err error) {
	at, size, err := r.page()
	if err != nil {
		return page, err
	}
	reports, err := d.Collections.Reports(r.ctx, r.caller, cmp.Or(at.Number, math.MaxInt64), size+1)
	if len(reports) > size {
		reports, page.NextPageToken = reports[:size], position{Number: reports[size-1].ID}.token()
	}
	page.Collections = each(reports, presentCollection)
	return page, err
}

func (d *door) erase(r *request) (client.Erasure, error) {
	var body client.EraseRequest
	if err := r.decode(&body); err != nil {
		return client.Erasure{}, err
	}
	name, err := plainName(body.Table)
	if err != nil {
		return client.Erasure{}, err
	}
	erasure, err := d.Collections.Erase(r.ctx, r.caller, name, body.Confirm)
	described := client.Erasure{Table: erasure.Table.String(), Pins: each(erasure.Pins, func(pin gc.Pin) client.Pin { return client.Pin(pin) })}
	if erasure.Report != nil {
		described.Collection = new(presentCollection(*erasure.Report))
	}
	return described, err
}

func (d *door) verify(r *request) (client.Verdict, error) {
	only, err := expectedRevision(r.QueryParam("rev"))
	if err != nil {
		return client.Verdict{}, err
	}
	v, err := d.Collections.Verify(r.ctx, r.caller, only)
	return client.Verdict{
		Revisions: v.Revisions, Objects: v.Objects, Files: v.Files, ProblemCount: v.ProblemCount, Notes: append([]string{}, v.Notes...),
		Problems: each(v.Problems, func(p gc.Problem) client.Problem { return client.Problem(p) }),
	}, err
}
