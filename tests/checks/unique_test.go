package checks

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func (l *lake) parquetFiles() []string {
	return slices.DeleteFunc(l.Files(), func(path string) bool { return !strings.HasSuffix(path, ".parquet") })
}

func TestUniqueJudgesOnlyTheRowsThatAChangeBrings(t *testing.T) {
	for _, mode := range []string{"copy-on-write", "merge-on-read"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			l := startWith(t, stack.Config{}, "name: once, tables: sales, unique: [key, amount]", plainColumns, "write.delete.mode", mode)
			l.main.Append(`{"id":2,"key":"b","amount":1},{"id":3,"key":"b","amount":1},{"id":4,"key":"c","amount":1}`)
			_, err := l.API.RunChecks(t.Context(), client.TrialRequest{Source: "main"})
			failure(t, err, "in 2 of 4 rows, the key (key, amount) is also that of another row")

			l.etl.Append(`{"id":5,"key":"c","amount":1},{"id":6,"key":"c","amount":2},{"id":7,"key":"c"},{"id":8,"key":"c"}`)
			result := l.stopped("etl", "in 1 of 4 rows")
			require.Len(t, result.Samples, 1)
			require.Equal(t, "5", *result.Samples[0]["id"])

			// The old duplicates are carried along or lie beside it, and the key of the deleted row is free.
			l.fork("tidy").Delete(4)
			l.merge("tidy")
			l.merge("etl")
			_, err = l.API.Revert(t.Context(), client.RevertRequest{Commit: "main~1", Branch: "main"})
			failure(t, err, "in 1 of 1 row")
		})
	}
}

func TestUniqueTakesTheTablesKeyAndReadsOnlyFilesThatCanClash(t *testing.T) {
	l := start(t, "name: once, tables: sales, unique: {}, direct: true")
	require.ErrorContains(t, l.main.TryAppend(`{"id":2}`), "the table has no key")
	old := l.parquetFiles()
	l.REST("main").Update(orders, stack.SetProperties("tarn.merge.key", "id")).OK()
	require.ErrorContains(t, l.main.TryAppend(`{"id":1}`), "the key (id) is also")
	for _, path := range old {
		require.NoError(t, os.Remove(path))
	}
	l.main.Append(`{"id":2},{"id":3}`)
	require.ErrorContains(t, l.main.TryAppend(`{"id":0},{"id":4}`), "it could not be run")
}

func TestUniqueSeesWhatTheBranchGetsMeanwhile(t *testing.T) {
	l := start(t, "")
	questions := l.hook("timeout: 5m\nname: once, tables: sales, unique: key")
	l.etl.Append(`{"id":2,"key":"k"}`)
	done := later(t.Context(), l.API.Merge, etlIntoMain)
	asked := receive(t, questions)
	l.main.Append(`{"id":3,"key":"k"}`)
	asked.answer <- yes
	failure(t, receive(t, done).err, "the key (key) is also")
}

func TestUniqueLandsOnABusyBranch(t *testing.T) {
	l := start(t, "name: once, tables: sales, unique: key")
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for i := 100; ; i++ {
			select {
			case <-stop:
				return
			default: // its bounds meet every new key, and it may lose to a merge
				_ = l.main.TryAppend(fmt.Sprintf(`{"id":%[1]d,"key":"a%[1]d"},{"id":-%[1]d,"key":"z%[1]d"}`, i))
			}
		}
	}()
	defer func() { close(stop); <-stopped }()
	for i := 2; i < 5; i++ {
		l.etl.Append(fmt.Sprintf(`{"id":%[1]d,"key":"m%[1]d"}`, i))
		require.Equal(t, "passed", l.merge("etl").Checks.Outcome)
	}
}
