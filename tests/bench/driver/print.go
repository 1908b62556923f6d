package driver

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// Print writes results as a table, and then the first error of each.
func Print(out io.Writer, results []Result) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "server\tworkload\tper second\tp50 ms\tp99 ms\terrors\tMB before\tMB peak")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%s\t%.1f\t%.2f\t%.2f\t%d\t%s\t%s\n", r.Server, r.Workload, r.PerSecond,
			r.P50.Seconds()*1000, r.P99.Seconds()*1000, r.Errors, megabytes(r.Before), megabytes(r.Peak))
	}
	_ = table.Flush()
	for _, r := range results {
		if r.Err != nil {
			fmt.Fprintf(out, "first error of %s on %s: %v\n", r.Workload, r.Server, r.Err)
		}
	}
}

func megabytes(bytes int64) string {
	if bytes == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f", float64(bytes)/1e6)
}
