package driver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	snapshotsPerBatch = 500
	// commitsPerRound keeps the table near the size that was asked for.
	commitsPerRound = 20
)

// history has one client append to a table with many snapshots. After each round it writes the
// last reply, which is the metadata file and its location, to as many new files.
func history(ctx context.Context, target Target, o Options) ([]Result, error) {
	clients, err := connectREST(target, o.Namespace, 1)
	if err != nil {
		return nil, err
	}
	defer clients.close()
	c := clients[0]
	t, err := c.create(freshName("history"))
	if err != nil {
		return nil, err
	}
	var reply []byte
	for t.snapshots < o.Snapshots {
		if reply, err = t.appendSnapshots(c, min(snapshotsPerBatch, o.Snapshots-t.snapshots)); err != nil {
			return nil, err
		}
	}
	if kept := bytes.Count(reply, []byte(`"manifest-list"`)); kept != o.Snapshots {
		return nil, fmt.Errorf("the table has %d of its %d snapshots", kept, o.Snapshots)
	}
	dir, err := os.MkdirTemp(o.FloorDir, "floor-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	var commits, floors []Result
	for range 1 + o.Rounds {
		commits = append(commits, repeat(ctx, func() error {
			latest, err := t.appendSnapshots(c, 1)
			if err == nil {
				reply = latest
			}
			return err
		}))
		floors = append(floors, repeat(ctx, func() error { return writeDurably(dir, reply) }))
	}
	committed, floor := medians(commits[1:]), medians(floors[1:])
	committed.addErrors(commits[0])
	floor.Server, floor.Workload = "floor", FileFloor
	return []Result{committed, floor}, ctx.Err()
}

func repeat(ctx context.Context, call func() error) Result {
	calls := 0
	return round(ctx, 1, time.Hour, func(int) error {
		if calls++; calls > commitsPerRound {
			return errSpent
		}
		return call()
	})
}

func writeDurably(dir string, data []byte) error {
	file, err := os.Create(filepath.Join(dir, freshName("file")))
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
