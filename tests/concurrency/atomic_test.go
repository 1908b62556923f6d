package concurrency

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// pair is two tables that always change together.
type pair [2]string

var (
	committed = pair{"db.orders", "db.items"}
	merged    = pair{"db.debits", "db.credits"}
)

func TestReadersNeverSeeHalfOfACommitOrMerge(t *testing.T) {
	onOneAndTwoServers(t, func(t *testing.T, servers fleet) {
		const rounds, readers = 25, 2
		main := servers[0].REST("main")
		for _, name := range append(committed[:], merged[:]...) {
			main.CreateTable(name)
		}
		servers[0].Branch("dev", "main")
		dev := servers.server(1).REST("dev")

		// A writer goes on only once a reader is under way, so that reads and writes overlap.
		reading := make(chan struct{})
		writing, stop := context.WithCancel(t.Context())
		defer stop()
		readGroup, ctx := errgroup.WithContext(writing)
		for i := range readers {
			server := servers.server(i)
			rest := server.REST("main")
			readGroup.Go(func() error {
				for ctx.Err() == nil {
					select {
					case reading <- struct{}{}:
					default:
					}
					head, err := server.API.Resolve(t.Context(), "main")
					if err == nil {
						err = checkPairs(rest, head.ID)
					}
					if err != nil {
						return err
					}
				}
				return nil
			})
		}
		var writeGroup errgroup.Group
		repeat := func(write func() error) {
			writeGroup.Go(func() (err error) {
				for n := 0; n < rounds && err == nil; n++ {
					select {
					case <-reading:
						err = write()
					case <-ctx.Done():
						return nil // a reader has failed, and says why
					}
				}
				return err
			})
		}
		repeat(func() error { return appendTogether(main, committed) })
		repeat(func() error {
			for _, name := range merged {
				if _, err := dev.TryAppend(name); err != nil {
					return err
				}
			}
			_, err := servers.server(1).API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main"})
			return err
		})
		written := writeGroup.Wait()
		stop()
		require.NoError(t, readGroup.Wait())
		require.NoError(t, written)

		for _, name := range append(committed[:], merged[:]...) {
			require.Len(t, main.Load(name).Lineage(), rounds, name)
		}
		// The readers sampled the commits. No other shows half of a change either.
		log := stack.Collect(t, servers[0].API.Log(t.Context(), client.LogQuery{}))
		for _, commit := range log[:2*rounds] {
			require.NoError(t, checkPairs(main, commit.ID))
		}
	})
}

func appendTogether(rest *stack.REST, tables pair) error {
	var commits []stack.Commit
	for _, name := range tables {
		table, err := rest.TryLoad(name)
		if err != nil {
			return err
		}
		commits = append(commits, table.NextAppend().To(name))
	}
	return succeed(rest.Try(http.MethodPost, "/transactions/commit", stack.Transaction(commits...)))
}

func checkPairs(rest *stack.REST, commit string) error {
	for _, tables := range []pair{committed, merged} {
		var appends [2]int
		for i, name := range tables {
			table, err := rest.TryLoad(name + "@" + commit)
			if err != nil {
				return err
			}
			appends[i] = len(table.Lineage())
		}
		if appends[0] != appends[1] {
			return fmt.Errorf("at commit %s, the tables %v have had %v appends", commit, tables, appends)
		}
	}
	return nil
}
