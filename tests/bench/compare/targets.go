package main

import (
	"fmt"
	"io"
	"math"
	"text/tabwriter"

	"github.com/tarn-catalog/tarn/tests/bench/driver"
)

// figures are NaN for what was not measured, and so is every ratio of them.
type figures []driver.Result

func (f figures) of(server, workload string, figure func(driver.Result) float64) float64 {
	for _, r := range f {
		if r.Server == server && r.Workload == workload && r.PerSecond > 0 {
			return figure(r)
		}
	}
	return math.NaN()
}

func (f figures) rate(server, workload string) float64 {
	return f.of(server, workload, func(r driver.Result) float64 { return r.PerSecond })
}

func (f figures) p50(server, workload string) float64 {
	return f.of(server, workload, func(r driver.Result) float64 { return r.P50.Seconds() })
}

// worstOfTarn returns the largest value of a figure in any of Tarn's rows.
func (f figures) worstOfTarn(figure func(driver.Result) float64) float64 {
	worst := math.NaN()
	for _, r := range f {
		if (r.Server == tarn || r.Server == twoTarns || r.Server == tarnOnS3) && (math.IsNaN(worst) || figure(r) > worst) {
			worst = figure(r)
		}
	}
	return worst
}

func printTargets(out io.Writer, f figures) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "figure\tvalue\ttarget\toutcome")
	row := func(name string, value float64, target string, met bool) {
		switch {
		case math.IsNaN(value):
			fmt.Fprintf(table, "%s\t-\t%s\tnot measured\n", name, target)
		case met:
			fmt.Fprintf(table, "%s\t%.2f\t%s\tmet\n", name, value, target)
		default:
			fmt.Fprintf(table, "%s\t%.2f\t%s\tMISSED\n", name, value, target)
		}
	}
	atLeast := func(name string, value, bound float64) { row(name, value, fmt.Sprint(">= ", bound), value >= bound) }
	atMost := func(name string, value, bound float64) { row(name, value, fmt.Sprint("<= ", bound), value <= bound) }
	against := func(ours, theirs, workload string) float64 { return f.rate(ours, workload) / f.rate(theirs, workload) }

	atLeast("load / read floor", f.rate(tarn, driver.Load)/f.rate(floor, readFloor), 0.6)
	atLeast("load / Nessie, both on MinIO", against(tarnOnS3, nessie, driver.Load), 3)
	atLeast("load / SeaweedFS", against(tarn, seaweedFS, driver.Load), 1)
	atLeast("commit / write floor", f.rate(tarn, driver.Commit)/f.rate(floor, writeFloor), 1)
	atLeast("commit / Nessie, both on MinIO", against(tarnOnS3, nessie, driver.Commit), 10)
	atLeast("commit / SeaweedFS", against(tarn, seaweedFS, driver.Commit), 2)
	atLeast("commit through two servers / one", against(twoTarns, tarn, driver.Commit), 0.7)
	atMost("time of a commit to a long history / its file", f.p50(tarn, driver.History)/f.p50(floor, driver.FileFloor), 3)
	atLeast("get_table / Hive Metastore", against(tarn, hiveServer, driver.GetTable), 5)
	atLeast("partitions / Hive Metastore", against(tarn, hiveServer, driver.Partitions), 5)
	atMost("Tarn's errors", f.worstOfTarn(func(r driver.Result) float64 { return float64(r.Errors) }), 0)
	// Without /proc there is no figure, rather than one of zero.
	megabytes := func(bytes int64) float64 {
		if bytes == 0 {
			return math.NaN()
		}
		return float64(bytes) / 1e6
	}
	atMost("Tarn's MB, idle after its start", f.of(tarn, driver.Load, func(r driver.Result) float64 { return megabytes(r.Before) }), 100)
	atMost("Tarn's MB at its peak", f.worstOfTarn(func(r driver.Result) float64 { return megabytes(r.Peak) }), 512)
	_ = table.Flush()
}
