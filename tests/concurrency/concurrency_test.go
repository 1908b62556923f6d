// Package concurrency tests what clients see while many of them work at once.
package concurrency

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const writers = 32

func TestMain(m *testing.M) { pgtest.Main(m) }

// fleet is the servers of one database. Clients are spread over them by their number.
type fleet []*stack.Server

func (f fleet) server(client int) *stack.Server { return f[client%len(f)] }

func onOneAndTwoServers(t *testing.T, test func(*testing.T, fleet)) {
	for _, count := range []int{1, 2} {
		t.Run(fmt.Sprintf("servers=%d", count), func(t *testing.T) {
			t.Parallel()
			servers := fleet{stack.New(t)}
			for len(servers) < count {
				servers = append(servers, servers[0].Another())
			}
			servers[0].REST("main").CreateNamespace("db")
			test(t, servers)
		})
	}
}

func TestWritersOnTheirOwnTablesGetNoError(t *testing.T) {
	onOneAndTwoServers(t, func(t *testing.T, servers fleet) {
		const appends = 8
		acknowledged := make([][]int64, writers)
		var group errgroup.Group
		for i := range writers {
			rest, name := servers.server(i).REST("main"), fmt.Sprintf("t%d", i)
			group.Go(func() error {
				err := succeed(rest.Try(http.MethodPost, "/namespaces/db/tables", stack.Object{"name": name, "schema": stack.Schema()}))
				for n := 0; n < appends && err == nil; n++ {
					var table stack.Table
					if table, err = rest.TryLoad("db." + name); err == nil {
						commit := table.NextAppend() // sent once: a conflict would be an error too
						err = succeed(rest.Try(http.MethodPost, stack.TablePath("db."+name), commit))
						acknowledged[i] = slices.Insert(acknowledged[i], 0, commit.Snapshot.ID)
					}
				}
				return err
			})
		}
		require.NoError(t, group.Wait())

		for i := range writers {
			require.Equal(t, acknowledged[i], servers.server(i+1).REST("main").Load(fmt.Sprintf("db.t%d", i)).Lineage())
		}
		const setUp = 2
		log := stack.Collect(t, servers[0].API.Log(t.Context(), client.LogQuery{}))
		require.Len(t, log, setUp+writers*(1+appends), "each request is a commit of its own")
	})
}

func TestWritersOnOneTableLoseNoAppend(t *testing.T) {
	onOneAndTwoServers(t, func(t *testing.T, servers fleet) {
		const appends = 2
		servers[0].REST("main").CreateTable("db.t")
		acknowledged := make([]int64, writers*appends)
		var group errgroup.Group
		for i := range writers {
			rest := servers.server(i).REST("main")
			group.Go(func() (err error) {
				for n := 0; n < appends && err == nil; n++ {
					acknowledged[i*appends+n], err = rest.TryAppend("db.t")
				}
				return err
			})
		}
		require.NoError(t, group.Wait())

		for _, server := range servers {
			table := server.REST("main").Load("db.t")
			require.ElementsMatch(t, acknowledged, table.Lineage())
			require.Len(t, table.Metadata.Snapshots, len(acknowledged), "a refused append left a snapshot")
		}
	})
}

// Commits without requirements are applied again on the server when they lose a race.
func TestWritersOfOneTablesPropertiesNeverConflict(t *testing.T) {
	onOneAndTwoServers(t, func(t *testing.T, servers fleet) {
		servers[0].REST("main").CreateTable("db.t")
		var group errgroup.Group
		for i := range writers {
			rest := servers.server(i).REST("main")
			commit := stack.Commit{Updates: []stack.Object{stack.SetProperties(fmt.Sprint("writer", i), "here")}}
			group.Go(func() error { return succeed(rest.Try(http.MethodPost, stack.TablePath("db.t"), commit)) })
		}
		require.NoError(t, group.Wait())
		properties := servers[0].REST("main").Load("db.t").Metadata.Properties
		for i := range writers {
			require.Contains(t, properties, fmt.Sprint("writer", i))
		}
	})
}

func TestNoTableOutlivesItsNamespace(t *testing.T) {
	onOneAndTwoServers(t, func(t *testing.T, servers fleet) {
		creator, dropper := servers.server(0).REST("main"), servers.server(1).REST("main")
		for round := range 20 {
			namespace := fmt.Sprint("ns", round)
			creator.CreateNamespace(namespace)
			var created, dropped error
			var both sync.WaitGroup
			both.Go(func() {
				created = succeed(creator.Try(http.MethodPost, stack.NamespacePath(namespace)+"/tables", stack.Object{"name": "t", "schema": stack.Schema()}))
			})
			both.Go(func() { dropped = succeed(dropper.Try(http.MethodDelete, stack.NamespacePath(namespace), nil)) })
			both.Wait()
			if created == nil {
				require.ErrorContains(t, dropped, "NamespaceNotEmptyException")
			} else {
				require.ErrorContains(t, created, "NoSuchNamespaceException")
				require.NoError(t, dropped)
			}
		}
	})
}

func succeed(reply stack.Reply, err error) error {
	if err != nil {
		return err
	}
	return reply.Err()
}
