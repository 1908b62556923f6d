package ui

import "github.com/tarn-catalog/tarn/catalog/api/client"

func (v *visit) refKind() (path, title string) {
	if v.field("kind") == string(client.Tag) {
		return "tags", "Tags"
	}
	return "branches", "Branches"
}

func refs(v *visit) (page, error) {
	path, title := v.refKind()
	found, err := getPage[client.RefPage](v, path)
	return page{template: "refs", Title: title, Section: "refs", Data: found.Refs, next: found.NextPageToken}, err
}

func createRef(v *visit) (page, error) {
	path, _ := v.refKind()
	ref, err := post[client.Ref](v, path, client.NewRef{
		Name: v.field("name"), From: v.field("from"), Note: client.Note{Message: v.field("message")},
	})
	if len(ref.Notes) > 0 {
		return page{template: "created", Title: "Created " + ref.Name, Section: "refs", Data: ref}, nil
	}
	return page{redirect: address("/", "rev", ref.Name)}, err
}
