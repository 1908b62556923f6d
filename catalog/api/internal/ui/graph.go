package ui

import (
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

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
