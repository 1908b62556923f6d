package ui

import (
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

func history(v *visit) (page, error) {
	shown := page{template: "history", Title: "History of " + shortRevision(v.Rev()), Section: "history"}
	listed := v.Refs()
	starts := []string{"rev", v.Rev()}
	if v.Field("all") != "" {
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
	data.Commit, err = get[client.Commit](v, "commit", "rev", v.Field("id"))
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

func (v *visit) refKind() (path, title string) {
	if v.Field("kind") == string(client.Tag) {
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
		Name: v.Field("name"), From: v.Field("from"), Note: client.Note{Message: v.Field("message")},
	})
	if len(ref.Notes) > 0 {
		return page{template: "created", Title: "Created " + ref.Name, Section: "refs", Data: ref}, nil
	}
	return page{redirect: address("/", "rev", ref.Name)}, err
}

const (
	// rowHeight is that of .graph li in the stylesheet.
	rowHeight = 48
	laneWidth = 16
	// Lanes past maxLanes are drawn over the last.
	maxLanes = 16
	colours  = 6
)

// graph is commits, newest first, each with its slice of the drawing.
type graph struct {
	Width int
	Rows  []graphRow
}

type graphRow struct {
	client.Commit
	Refs      []client.Ref
	X, Colour int
	Lines     []graphLine
}

type graphLine struct {
	Path   string
	Colour int
}

func laneX(lane int) int { return min(lane, maxLanes-1)*laneWidth + laneWidth/2 }

// line runs from one lane at the height top to another at bottom.
func line(from, top, to, bottom int) graphLine {
	middle := (top + bottom) / 2
	path := fmt.Sprintf("M%d %dC%d %d %d %d %d %d",
		laneX(from), top, laneX(from), middle, laneX(to), middle, laneX(to), bottom)
	return graphLine{path, max(from, to) % colours}
}

// drawGraph gives each line of first parents a lane of its own.
func drawGraph(commits []client.Commit, refs []client.Ref) (g graph) {
	var lanes []string // the commit that each leads to, or ""
	laneOf := func(id string) int {
		if lane := slices.Index(lanes, id); lane >= 0 {
			return lane
		} else if !slices.Contains(lanes, "") {
			lanes = append(lanes, "")
		}
		return slices.Index(lanes, "")
	}
	for _, commit := range commits {
		own := laneOf(commit.ID)
		row := graphRow{Commit: commit, X: laneX(own), Colour: own % colours}
		for lane, id := range lanes {
			if id == commit.ID {
				row.Lines, lanes[lane] = append(row.Lines, line(lane, 0, own, rowHeight/2)), ""
			} else if id != "" {
				row.Lines = append(row.Lines, line(lane, 0, lane, rowHeight))
			}
		}
		for i, parent := range commit.Parents {
			lane := own
			if i > 0 {
				lane = laneOf(parent)
			}
			row.Lines, lanes[lane] = append(row.Lines, line(own, rowHeight/2, lane, rowHeight)), parent
		}
		row.Refs = slices.DeleteFunc(slices.Clone(refs), func(ref client.Ref) bool { return ref.Head.ID != commit.ID })
		g.Rows = append(g.Rows, row)
	}
	g.Width = min(len(lanes), maxLanes) * laneWidth
	return g
}
