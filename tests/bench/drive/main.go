// Drive measures a running Iceberg REST catalog or Hive metastore. See docs/performance.md.
//
//	go run ./tests/bench/drive -rest http://127.0.0.1:8181/iceberg -thrift thrift://127.0.0.1:9083 -pids 1234
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/tests/bench/driver"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "drive:", err)
		os.Exit(1)
	}
}

func run() error {
	var o driver.Options
	var target driver.Target
	o.Flags(flag.CommandLine)
	flag.BoolVar(&o.Reuse, "reuse", false, "read the tables that an earlier run created")
	flag.StringVar(&o.FloorDir, "floor-dir", os.TempDir(), "a folder on the warehouse's disk, for history's floor")
	flag.StringVar(&target.Name, "name", "server", "what the table calls the server")
	flag.StringVar(&target.Warehouse, "warehouse", "", "the REST catalog's warehouse setting")
	flag.StringVar(&target.Token, "token", "", "a bearer token for the REST catalog")
	flag.StringVar(&target.Thrift, "thrift", "", "a metastore, as thrift://HOST:PORT")
	rest := flag.String("rest", "", "a REST catalog's URL, or several with commas to spread the clients over")
	pids := flag.String("pids", "", "the servers' process ids, with commas, to report the memory of the largest")
	chosen := flag.String("workloads", "", "some of load,commit,history,get_table,partitions (default: all that the addresses allow)")
	flag.Parse()

	target.REST = list(*rest)
	for _, word := range list(*pids) {
		pid, err := strconv.Atoi(word)
		if err != nil {
			return fmt.Errorf("-pids: %w", err)
		}
		target.PIDs = append(target.PIDs, pid)
	}
	workloads := list(*chosen)
	if *chosen == "" && *rest != "" {
		workloads = append(workloads, driver.Load, driver.Commit, driver.History)
	}
	if *chosen == "" && target.Thrift != "" {
		workloads = append(workloads, driver.GetTable, driver.Partitions)
	}
	if len(workloads) == 0 {
		return errors.New("give -rest or -thrift; -help lists the flags")
	}
	var all []driver.Result
	var failures error
	for _, workload := range workloads {
		results, err := driver.Run(context.Background(), workload, target, o)
		all, failures = append(all, results...), errors.Join(failures, err)
	}
	driver.Print(os.Stdout, all)
	return errors.Join(failures, driver.Failures(all))
}

func list(words string) []string {
	return strings.FieldsFunc(words, func(r rune) bool { return r == ',' })
}
