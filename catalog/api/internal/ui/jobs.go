package ui

import "github.com/tarn-catalog/tarn/catalog/api/client"

func exports(v *visit) (page, error) {
	var data struct {
		client.ExportPage
		client.FollowList
	}
	var err error
	data.ExportPage, err = getPage[client.ExportPage](v, "exports")
	if err == nil {
		data.FollowList, err = get[client.FollowList](v, "follows")
	}
	return page{template: "exports", Title: "Exports", Section: "exports", Data: data, next: data.NextPageToken}, err
}

func export(v *visit) (page, error) {
	found, err := get[client.Export](v, v.itemPath("exports"))
	return page{template: "export", Title: "Export " + v.Field("id"), Section: "exports", Data: found}, err
}

func collections(v *visit) (page, error) {
	found, err := getPage[client.CollectionPage](v, "collections")
	return page{
		template: "collections", Title: "Garbage collection", Section: "collections",
		Data: found.Collections, next: found.NextPageToken,
	}, err
}

// WaitingCollection is shown on every page. If it cannot be had, the page is still of use.
func (v *visit) WaitingCollection() *client.Collection {
	if v.Identity == nil {
		return nil
	}
	waiting, _ := get[client.WaitingCollection](v, "waiting-collection")
	return waiting.Collection
}

func collection(v *visit) (page, error) {
	found, err := get[client.Collection](v, v.itemPath("collections"))
	return page{template: "collection", Title: "Collection " + v.Field("id"), Section: "collections", Data: found}, err
}
