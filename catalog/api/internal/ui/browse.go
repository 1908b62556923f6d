package ui

import (
	"cmp"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func browse(v *visit) (page, error) {
	var data struct {
		Head client.Commit
		client.NamespacePage
		Tables []client.Entry
	}
	var err error
	data.Head, err = get[client.Commit](v, "commit", "rev", v.Rev())
	if err != nil {
		return v.unlessMainIsHidden(err)
	}
	namespace := v.Field("namespace")
	data.NamespacePage, err = get[client.NamespacePage](v, "namespaces",
		"rev", v.Rev(), "namespace", namespace, "limit", pageSize, "page_token", v.Field("namespaces"))
	if err != nil {
		return page{}, err
	}
	tables, err := getPage[client.TablePage](v, "tables", "rev", v.Rev(), "namespace", namespace)
	data.Tables = tables.Tables
	return page{
		template: "browse", Title: cmp.Or(namespace, "Tables"), Section: "tables", Data: data,
		next: tables.NextPageToken,
	}, err
}

// unlessMainIsHidden sends one who has chosen no revision, and may not read main, to the branches to choose from.
func (v *visit) unlessMainIsHidden(err error) (page, error) {
	if err != nil && problemOf(err).Type == "forbidden" && v.Field("rev") == "" {
		return page{redirect: "/ui/refs"}, nil
	}
	return page{}, err
}

// findings is one kind of a search's results.
type findings struct {
	client.SearchPage
	In, Heading string
}

var searchKinds = []findings{{In: "names", Heading: "By name"}, {In: "columns", Heading: "By column or comment"}}

func search(v *visit) (page, error) {
	text, in := v.Field("text"), v.Field("in")
	if text == "" {
		return page{redirect: address("/", "rev", v.Field("rev"), "namespace", v.Field("namespace"))}, nil
	}
	shown := page{template: "search", Title: "Search for " + text, Section: "tables"}
	var all []findings
	for _, kind := range searchKinds {
		if in != "" && in != kind.In {
			continue
		}
		var err error
		kind.SearchPage, err = getPage[client.SearchPage](v, "search",
			"rev", v.Rev(), "namespace", v.Field("namespace"), "text", text, "in", kind.In)
		if err != nil {
			return page{}, err
		}
		// A long search goes on by itself until it has something to show.
		if in != "" && len(kind.Matches)+kind.Unreadable == 0 && kind.NextPageToken != "" {
			shown.Refresh = v.Here("page", kind.NextPageToken)
		}
		all = append(all, kind)
	}
	shown.Data = all
	return shown, nil
}
