// Compare measures Postgres, Tarn and its peers in one run, and holds the ratios to their targets.
// Start it with `tests/run bench`, which installs what it needs. See docs/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tarn-catalog/tarn/tests/bench/driver"
)

// The parts of a run. Each is also its name in the table.
const (
	floor      = "floor"
	tarn       = "tarn"
	twoTarns   = "tarn-two"
	tarnOnS3   = "tarn-minio"
	nessie     = "nessie"
	seaweedFS  = "seaweedfs"
	hiveServer = "hive"
)

const allWorkloads = "load,commit,history,get_table,partitions"

var parts = []struct {
	name string
	run  func(*part) error
}{
	{floor, runFloors}, {tarn, runTarn}, {twoTarns, runTwoTarns}, {tarnOnS3, runTarnOnS3},
	{nessie, runNessie}, {seaweedFS, runSeaweedFS}, {hiveServer, runHive},
}

// suite is what the parts share.
type suite struct {
	options   driver.Options
	jvmWarmUp time.Duration
	workloads []string
	database  *postgres
	results   []driver.Result
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var s suite
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	s.options.Flags(flag.CommandLine)
	flag.DurationVar(&s.jvmWarmUp, "jvm-warmup", 30*time.Second, "length of each workload's warm-up on a JVM")
	chosen := flag.String("parts", strings.Join(names, ","), "what to run")
	workloads := flag.String("workloads", allWorkloads, "what to measure")
	parent := flag.String("dir", os.TempDir(), "a folder on the disk to measure, which any user can enter")
	flag.Parse()
	s.workloads = strings.Split(*workloads, ",")
	for _, name := range s.workloads {
		if !slices.Contains(strings.Split(allWorkloads, ","), name) {
			return fmt.Errorf("no workload %q: choose from %s", name, allWorkloads)
		}
	}
	wanted := strings.Split(*chosen, ",")
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return fmt.Errorf("no part %q: choose from %v", name, names)
		}
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp(*parent, "tarn-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if s.database, err = startPostgres(ctx, dir); err != nil {
		return err
	}
	defer s.database.stop()

	var failures error
	for _, p := range parts {
		if slices.Contains(wanted, p.name) && ctx.Err() == nil {
			if err := s.runPart(ctx, dir, p.name, p.run); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", p.name, err))
			}
		}
	}
	driver.Print(os.Stdout, s.results)
	fmt.Println()
	printTargets(os.Stdout, s.results)
	return errors.Join(failures, driver.Failures(s.results))
}
