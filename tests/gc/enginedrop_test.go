package gc

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// dropAsTrino drops the table over Thrift. It returns the files that Trino then deletes, in its order.
func (l *lake) dropAsTrino(branch string) []string {
	thrift := l.Thrift(branch)
	served := stack.Ask[ms.Table](thrift, "get_table", "sales", "orders")
	doomed := slices.Concat(l.filesWith(".avro"), l.filesWith(".metadata.json"))
	doomed = slices.DeleteFunc(doomed, func(path string) bool { return strings.Contains(path, "guarded-metadata") })
	thrift.Do("drop_table", "sales", "orders", false)
	return append(doomed, stack.LocalPath(served.Parameters["metadata_location"]))
}

func (l *lake) remove(paths []string) {
	for _, path := range paths {
		require.NoError(l.t, os.Remove(path))
	}
}

func TestWhatAnEngineDeletesAfterADropIsPutBack(t *testing.T) {
	l := start(t)
	l.main.Append(`{"id":2}`)
	l.fork("dev")

	l.remove(l.dropAsTrino("dev"))

	l.main.Has(1, 2)
	l.Rows("main~1", orders).Has(1)
	l.Rows("dev~1", orders).Has(1, 2)
	l.isWhole()
}

func TestItIsPutBackWithNobodyAskingAndAfterARestart(t *testing.T) {
	l := start(t)
	doomed := l.dropAsTrino("main")
	l.Jobs.Stop()
	l.remove(doomed)

	later := l.Another()

	require.Eventually(t, func() bool {
		return !slices.ContainsFunc(doomed[:len(doomed)-1], func(path string) bool {
			_, err := os.Stat(path)
			return err != nil
		})
	}, time.Minute, 10*time.Millisecond)
	later.Rows("main~1", orders).Has(1)
}

func TestSpareCopiesBringNothingBackThatWasCollectedOrErased(t *testing.T) {
	t.Run("collected", func(t *testing.T) {
		l := start(t)
		l.dropAsTrino("main")
		require.NotEmpty(t, l.filesWith(".spare-"))
		l.age()
		require.Empty(t, l.filesWith("orders-"))
	})
	t.Run("erased", func(t *testing.T) {
		l := start(t)
		l.fork("dev")
		l.dropAsTrino("dev")
		l.Do(http.MethodPost, "/api/v1/erase", stack.Object{"table": orders, "confirm": true}).OK()
		require.Empty(t, l.filesWith(".spare-"))
		l.main.Has(1)
	})
}

func TestAServedCopyOfMetadataLivesAsLongAsItsVersion(t *testing.T) {
	l := start(t)
	served := func() string {
		return stack.LocalPath(stack.Ask[ms.Table](l.Thrift("main"), "get_table", "sales", "orders").Parameters["metadata_location"])
	}
	old := served()
	l.main.Append(`{"id":2}`)
	l.age()
	current := served()
	l.age()
	require.NoFileExists(t, old)
	require.FileExists(t, current)
}

func TestTheStorageOfAMaterializedViewLivesAsLongAsTheView(t *testing.T) {
	l := start(t)
	expired := l.main.Load().CurrentSnapshot().ManifestList
	storage := l.main.Append(`{"id":2}`).Load()
	folder := l.main.Folder()
	require.NoError(t, os.Remove(stack.LocalPath(expired)), "as Trino does at a refresh, while gc.enabled lets it")
	thrift := l.Thrift("main")
	thrift.Do("create_table", ms.Table{Database: "sales", Name: "v", Type: ms.VirtualView, Parameters: map[string]string{
		"presto_view": "true", "comment": "Presto Materialized View", "metadata_location": storage.MetadataLocation(),
	}})
	l.REST("main").Drop(orders)

	l.age()
	require.Len(t, l.filesWith(".parquet"), 2)
	served := stack.Ask[ms.Table](thrift, "get_table", "sales", "v").Parameters["metadata_location"]
	text, err := os.ReadFile(stack.LocalPath(served))
	require.NoError(t, err)
	require.Contains(t, string(text), `"location":"`+folder+`/tarn.writes/`, "Trino deletes it with the view")
}

func TestACollectionLeavesTheSpareCopiesOfLiveFiles(t *testing.T) {
	l := start(t)
	l.fork("dev")
	doomed := l.dropAsTrino("dev")
	l.try(atOnce)
	l.remove(doomed)
	l.main.Has(1)
}
