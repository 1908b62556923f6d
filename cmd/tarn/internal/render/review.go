package render

import (
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// ReviewLine sums up a merge request.
func (p *Printer) ReviewLine(r client.Review) {
	var remarks []string
	for _, status := range r.Statuses {
		if r.State == "open" && status.State != "success" {
			remarks = append(remarks, status.Name)
		}
	}
	remark := ""
	if len(remarks) > 0 {
		remark = ", waits for " + strings.Join(remarks, ", ")
	}
	if r.Auto && r.State == "open" {
		remark += ", merges itself"
	}
	p.Line("%s  %s  %s into %s, by %s%s", yellow.of(fmt.Sprint(r.ID)), outcome(r.State),
		bold.of(r.Source), bold.of(r.Target), r.Author, remark)
}

// Review prints a merge request with its statuses.
func (p *Printer) Review(r client.Review) {
	p.ReviewLine(r)
	p.Text("  ", r.Message)
	if r.SourceCommit != "" {
		p.Line("  source commit %s", shortID(r.SourceCommit))
	}
	var rows [][]span
	for _, status := range r.Statuses {
		rows = append(rows, []span{bold.of(status.Name), outcome(status.State), plain(status.Reporter),
			plain(status.Description), dim.of(status.URL)})
	}
	p.grid("  ", rows)
	if r.Commit != "" {
		p.Line("  merged as %s", shortID(r.Commit))
	}
	if r.Failure != "" {
		p.Line("  %s %s", red.of("not merged:"), r.Failure)
	}
}
