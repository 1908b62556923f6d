package ui

import (
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

func history(v *visit) (page, error) {
	shown := page{template: "history", Title: "History of " + shortRevision(v.rev()), Section: "history"}
	listed := view{visit: v}.Refs()
	starts := []string{"rev", v.rev()}
	if v.field("all") != "" {
		shown.Title = "History of all branches"
		for _, branch := range listed["Branches"].Refs {
			starts = append(starts, "rev", branch.Name)
		}
	}
	found, err := getPage[client.LogPage](v, "graph", starts...)
	if err != nil {
		return v.unlessMainIsHidden(err)
	}
	shown.next = found.NextPageToken
	branches := listed["Branches"]
	shown.Data = struct {
		Graph       graph
		HasMoreRefs bool
	}{drawGraph(found.Commits, slices.Concat(branches.Refs, listed["Tags"].Refs)), branches.NextPageToken != ""}
	return shown, nil
}

func commit(v *visit) (page, error) {
	var data struct {
		client.Commit
		Changes part[client.DiffPage]
	}
	var err error
	data.Commit, err = get[client.Commit](v, "commit", "rev", v.field("id"))
	if err != nil {
		return page{}, err
	}
	if len(data.Parents) > 0 {
		data.Changes = partOf(getPage[client.DiffPage](v, "diff", "from", data.Parents[0], "to", data.ID))
	}
	return page{
		template: "commit", Title: words.Subject(data.Message), Section: "history", Data: data,
		next: data.Changes.Value.NextPageToken,
	}, nil
}
