package api

import (
	"time"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/export"
)

// maxSeconds keeps a number of seconds from overflowing as a duration.
const maxSeconds = 1 << 32

func (d *door) export(r *request) (client.Export, error) {
	var body client.ExportRequest
	if err := r.decode(&body); err != nil {
		return client.Export{}, err
	}
	interval := time.Duration(max(min(body.IntervalSeconds, maxSeconds), -1)) * time.Second
	return presentExport(d.Exports.Export(r.ctx, r.caller, export.Request{
		Settings: export.Settings(body.ExportSettings), Follow: body.Follow, Interval: interval, Keep: body.Keep, Background: body.Background,
	}))
}

func (d *door) listExports(r *request) (client.ExportPage, error) {
	page := client.ExportPage{Exports: []client.Export{}}
	at, size, err := r.page()
	if err != nil {
		return page, err
	}
	exports, err := d.Exports.List(r.ctx, r.caller, r.QueryParam("destination"), at.Number, size+1)
	if len(exports) > size {
		exports, page.NextPageToken = exports[:size], position{Number: exports[size-1].ID}.token()
	}
	for _, e := range exports {
		presented, _ := presentExport(e, nil)
		page.Exports = append(page.Exports, presented)
	}
	return page, err
}

func (d *door) getExport(r *request) (client.Export, error) {
	id, err := r.number("export")
	if err != nil {
		return client.Export{}, err
	}
	return presentExport(d.Exports.Get(r.ctx, r.caller, id))
}

func (d *door) deleteExport(r *request) (client.Export, error) {
	id, err := r.number("export")
	if err != nil {
		return client.Export{}, err
	}
	unregister, err := r.flag("unregister")
	if err != nil {
		return client.Export{}, err
	}
	return presentExport(d.Exports.Delete(r.ctx, r.caller, id, unregister))
}

func presentExport(e export.Export, err error) (client.Export, error) {
	presented := present.Export(e)
	if e.Err != nil {
		presented.Error = new(replyTo(e.Err))
	}
	return presented, err
}

func (d *door) listFollows(r *request) (client.FollowList, error) {
	follows, err := d.Exports.Follows(r.ctx, r.caller)
	list := client.FollowList{Follows: make([]client.Follow, len(follows))}
	for i, follow := range follows {
		list.Follows[i] = present.Follow(follow)
	}
	return list, err
}

func (d *door) unfollow(r *request) (client.Follow, error) {
	destination := r.QueryParam("destination")
	if destination == "" {
		return client.Follow{}, errMissing("destination")
	}
	follow, err := d.Exports.Unfollow(r.ctx, r.caller, destination)
	return present.Follow(follow), err
}
