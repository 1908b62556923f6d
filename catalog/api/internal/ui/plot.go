package ui

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// The area of a plot inside its picture, which templates/table.html gives a size.
const plotLeft, plotRight, plotTop, plotBottom = 110, 980, 12, 192

// plot is a table's rows over time, as steps.
type plot struct {
	Line, Area  string
	Points      []point
	Ticks       []tick
	First, Last client.Snapshot
}

type point struct {
	X, Y int
	client.Snapshot
}

type tick struct {
	Y    int
	Rows int64
}

// plotRows takes snapshots from the newest on, and returns nil if none has counted its rows.
func plotRows(snapshots []client.Snapshot) *plot {
	isUncounted := func(s client.Snapshot) bool { return s.Rows == nil || *s.Rows < 0 }
	counted := slices.DeleteFunc(slices.Clone(snapshots), isUncounted)
	if len(counted) == 0 {
		return nil
	}
	slices.Reverse(counted)
	p := &plot{First: counted[0], Last: counted[len(counted)-1]}
	most := 1.0
	for _, snapshot := range counted {
		most = max(most, float64(*snapshot.Rows))
	}
	step := roundStep(most / 4)
	steps := math.Ceil(most / step)
	y := func(rows float64) int { return plotBottom - int(rows/(steps*step)*(plotBottom-plotTop)) }
	for i := range int(steps) + 1 {
		p.Ticks = append(p.Ticks, tick{y(float64(i) * step), int64(float64(i) * step)})
	}
	var line strings.Builder
	x, span := plotLeft, p.Last.Time.Sub(p.First.Time).Seconds()
	fmt.Fprintf(&line, "M%d %d", x, y(float64(*p.First.Rows)))
	for _, snapshot := range counted {
		if span > 0 { // writers' clocks may disagree, but the line never turns back
			elapsed := snapshot.Time.Sub(p.First.Time).Seconds() / span
			x = min(plotRight, max(x, plotLeft+int(elapsed*(plotRight-plotLeft))))
		}
		at := point{x, y(float64(*snapshot.Rows)), snapshot}
		p.Points = append(p.Points, at)
		fmt.Fprintf(&line, "H%dV%d", at.X, at.Y)
	}
	p.Line = fmt.Sprintf("%sH%d", &line, plotRight)
	p.Area = fmt.Sprintf("%sV%dH%dZ", p.Line, plotBottom, plotLeft)
	return p
}

// roundStep returns the least of 1, 2, 5, 10, 20 and so on that is not below size.
func roundStep(size float64) float64 {
	for power := 1.0; ; power *= 10 {
		for _, digit := range []float64{1, 2, 5} {
			if digit*power >= size {
				return digit * power
			}
		}
	}
}
