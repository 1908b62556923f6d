// Package driver puts load on an Iceberg REST catalog or a Hive metastore, and measures it.
// It shares the machine with the server, so it speaks both protocols on bare connections.
package driver

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"time"
)

// The workloads.
const (
	Load       = "load"
	Commit     = "commit"
	History    = "history"
	GetTable   = "get_table"
	Partitions = "partitions"
	// FileFloor is the second row that History gives.
	FileFloor = "durable_file"
)

var workloads = map[string]func(context.Context, Target, Options) ([]Result, error){
	Load: load, Commit: commit, History: history, GetTable: getTable, Partitions: partitions,
}

// Target is a server, or several that share their state.
type Target struct {
	Name string
	// REST has the URLs that /v1/config is under. Clients are spread over them.
	REST []string
	// Warehouse is the setting of that name, and Token a bearer token. Both are optional.
	Warehouse, Token string
	// Thrift is thrift://HOST:PORT.
	Thrift string
	// PIDs are the processes whose memory is reported.
	PIDs []int
}

// Options size the workloads.
type Options struct {
	Clients, Rounds                           int
	Round, WarmUp                             time.Duration
	Tables, HiveTables, Snapshots, Partitions int
	// Namespace holds all that the workloads create.
	Namespace string
	// Reuse skips creating the tables that Load, GetTable and Partitions read.
	Reuse bool
	// FloorDir is where History writes its own files. It belongs on the warehouse's disk.
	FloorDir string
}

// Flags declares the options, with the defaults that docs/performance.md describes.
func (o *Options) Flags(flags *flag.FlagSet) {
	flags.IntVar(&o.Clients, "clients", 32, "connections for load, commit and get_table")
	flags.IntVar(&o.Rounds, "rounds", 5, "measured rounds")
	flags.DurationVar(&o.Round, "round", 3*time.Second, "length of a round")
	flags.DurationVar(&o.WarmUp, "warmup", 3*time.Second, "length of each workload's warm-up")
	flags.IntVar(&o.Tables, "tables", 10_000, "tables for load")
	flags.IntVar(&o.HiveTables, "hive-tables", 200, "tables for get_table")
	flags.IntVar(&o.Snapshots, "snapshots", 10_000, "snapshots for history")
	flags.IntVar(&o.Partitions, "partitions", 10_000, "partitions for partitions")
	flags.StringVar(&o.Namespace, "namespace", "bench", "the namespace to create tables in")
}

// Run prepares one workload, warms it up and measures it. What it creates stays in the catalog.
func Run(ctx context.Context, workload string, target Target, o Options) ([]Result, error) {
	run, ok := workloads[workload]
	if !ok {
		return nil, fmt.Errorf("no workload %q: choose from %v", workload, slices.Sorted(maps.Keys(workloads)))
	}
	if min(o.Clients, o.Rounds, o.Tables, o.HiveTables, o.Snapshots, o.Partitions) < 1 || o.Round <= 0 {
		return nil, fmt.Errorf("counts and the length of a round must be positive")
	}
	resetPeak(target.PIDs)
	before := memory(target.PIDs, "VmRSS")
	results, err := run(ctx, target, o)
	if err != nil {
		return nil, fmt.Errorf("%s on %s: %w", workload, target.Name, err)
	}
	first := &results[0]
	first.Server, first.Workload = target.Name, workload
	first.Before, first.Peak = before, memory(target.PIDs, "VmHWM")
	return results, nil
}
