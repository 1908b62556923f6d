package access

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const payColumns = "id long, pay string, note string"

func TestARowMergeShowsAndCopiesNoRowOfAnotherTeamsTable(t *testing.T) {
	l := start(t)
	salaries := l.admin.Rows("main", "hr.salaries").Create(payColumns)
	salaries.Append(fmt.Sprintf(`{"id":7,"pay":%q}, {"id":8,"pay":%[1]q}`, salary))
	tasks, err := salaries.Load().Scan().PlanFiles(t.Context())
	require.NoError(t, err)
	ann := l.as("ann", "merge * sales")
	notes := ann.Rows("main", "sales.notes").Create(payColumns, "tarn.merge.key", "id")
	ann.Branch("dev", "main")
	require.NoError(t, ann.Rows("dev", "sales.notes").TryChange(func(_ *table.Table, txn *table.Transaction) error {
		return txn.AddDataFiles(t.Context(), []iceberg.DataFile{tasks[0].File}, nil)
	}))
	notes.Append(`{"id":7,"pay":"a guess"}`)
	head, files := l.admin.Head("main").ID, l.Files()

	refused(t, get(ann, "diff/rows?table=sales.notes&from=main&to=dev"))
	for _, caller := range []*stack.Client{ann, l.admin} {
		// The row 7 conflicts, and to keep the target's would take a copy of the row 8.
		refused(t, mergeDev(caller))
		refused(t, get(caller, "merge/preview?source=dev&target=main"))
		refused(t, post(caller, "merge", object{"source": "dev", "target": "main", "prefer": object{"sales.notes": "target"}}))
	}
	require.Equal(t, head, l.admin.Head("main").ID)
	require.Equal(t, files, l.Files())
}

func TestAPreviewShowsNoRowOfATargetThatTheCallerMayNotRead(t *testing.T) {
	l := start(t)
	notes := l.admin.Rows("main", "sales.notes").Create(payColumns, "tarn.merge.key", "id")
	l.admin.Branch("dev", "main")
	notes.Append(fmt.Sprintf(`{"id":7,"pay":%q}`, salary))
	l.admin.Rows("dev", "sales.notes").Append(`{"id":7,"pay":"a guess"}`)
	tries := func(caller *stack.Client) []stack.Reply {
		return []stack.Reply{
			get(caller, "merge/preview?source=dev&target=main"),
			post(caller, "check-runs", object{"source": "dev"}),
		}
	}
	seesNothing := func(caller *stack.Client) {
		t.Helper()
		for _, reply := range append(tries(caller), post(caller, "merge", object{"source": "dev", "target": "main", "dry_run": true})) {
			require.Equal(t, http.StatusForbidden, reply.Status, "%s", reply.Body)
			require.NotContains(t, string(reply.Body), salary)
		}
	}

	seesNothing(l.as("ann", "write dev sales"))
	seesNothing(l.as("bob", "write dev sales", "read main hr"))
	reader := l.as("eve", "write dev sales", "read main sales")
	for _, reply := range tries(reader) {
		require.Contains(t, string(reply.Body), salary)
	}
	l.admin.REST("main").Rename("sales.notes", "hr.notes")
	seesNothing(reader)
}

func TestARowMergeThatRunsAgainStillKnowsTheSourcesFolders(t *testing.T) {
	l := start(t)
	token := l.Principal("ann", "merge * sales")
	ann, gated := l.WithToken(token), l.Gated()
	main := ann.Rows("main", "sales.notes").Create(payColumns, "tarn.merge.key", "id").Append(`{"id":1}, {"id":2}`)
	ann.Branch("dev", "main")
	location := main.Folder()
	moved := strings.TrimSuffix(location, path.Base(location)) + "notes-" + strings.Repeat("0f", 16)
	ann.REST("dev").Update("sales.notes", object{"action": "set-location", "location": moved}).OK()
	ann.Rows("dev", "sales.notes").Delete(1)
	main.Append(`{"id":3}`)
	main.Delete(2)

	finish := gated.HoldMerge(gated.WithToken(token).API, "dev", "main")
	main.Delete(1)

	require.NoError(t, finish())
	main.Has(3)
}
