package api

import (
	"cmp"
	"math"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/gc"
)

func presentRetentions(all []gc.Retention, err error) (client.RetentionList, error) {
	retentions := each(all, func(own gc.Retention) client.Retention { return client.Retention(own) })
	return client.RetentionList{Retentions: retentions}, err
}

func (d *door) listRetentions(r *request, _ nothing) (client.RetentionList, error) {
	return presentRetentions(d.Collections.Retentions(r.ctx))
}

func (d *door) retain(r *request, body client.Retention) (client.RetentionList, error) {
	return presentRetentions(d.Collections.Retain(r.ctx, r.caller, gc.Retention(body)))
}

type retentionQuery struct {
	Refs string `query:"refs" required:"true" doc:"The pattern."`
}

func (d *door) unretain(r *request, q retentionQuery) (client.RetentionList, error) {
	return presentRetentions(d.Collections.Unretain(r.ctx, r.caller, q.Refs))
}

func (d *door) collect(r *request, body client.CollectRequest) (client.Collection, error) {
	report, err := d.Collections.Collect(r.ctx, r.caller, body)
	return report.Collection(), err
}

type collectionID struct {
	ID int64 `path:"id"`
}

func (d *door) getCollection(r *request, in collectionID) (client.Collection, error) {
	report, err := d.Collections.Report(r.ctx, r.caller, in.ID)
	return report.Collection(), err
}

func (d *door) getWaitingCollection(r *request, _ nothing) (client.WaitingCollection, error) {
	report, err := d.Collections.Waiting(r.ctx, r.caller)
	if report == nil {
		return client.WaitingCollection{}, err
	}
	return client.WaitingCollection{Collection: new(report.Collection())}, nil
}

func (d *door) listCollections(r *request, q Paging) (page client.CollectionPage, err error) {
	size := q.size()
	reports, err := d.Collections.Reports(r.ctx, r.caller, cmp.Or(q.At.Number, math.MaxInt64), size+1)
	if len(reports) > size {
		reports, page.NextPageToken = reports[:size], position{Number: reports[size-1].ID}.token()
	}
	page.Collections = each(reports, gc.Report.Collection)
	return page, err
}

func (d *door) erase(r *request, body client.EraseRequest) (client.Erasure, error) {
	name, err := plainName(body.Table)
	if err != nil {
		return client.Erasure{}, err
	}
	if body.Where != nil {
		return d.Collections.EraseRows(r.ctx, r.caller, name, *body.Where, body.Confirm)
	}
	return d.Collections.Erase(r.ctx, r.caller, name, body.Confirm)
}

type verifyQuery struct {
	Revision string `query:"rev" doc:"The default is the whole store, and the files of every ref."`
}

func (d *door) verify(r *request, q verifyQuery) (client.Verdict, error) {
	only, err := expectedRevision(q.Revision)
	if err != nil {
		return client.Verdict{}, err
	}
	return d.Collections.Verify(r.ctx, r.caller, only)
}
