package access

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const hidden = "layoffs"

func TestHistoryNamesNoTableOfAnotherNamespace(t *testing.T) {
	for _, refs := range []string{"*", "ma*"} {
		t.Run(refs, func(t *testing.T) {
			l := start(t)
			admin := l.admin.REST("main")
			admin.CreateTable("hr." + hidden)
			admin.Rename("hr."+hidden, "sales.moved")
			both := stack.Transaction(
				admin.Load("sales.orders").NextAppend().To("sales.orders"), admin.Load("hr.pay").NextAppend().To("hr.pay"))
			admin.Do(http.MethodPost, "/transactions/commit", both).OK()
			l.admin.Branch("many", "main")
			l.admin.REST("many").CreateTable("hr." + hidden)
			post(l.admin, "merge", object{"source": "many", "target": "main", "message": hidden, "meta": object{"why": hidden}}).OK()
			l.admin.Tag("mark", "main")
			ann := l.as("ann", "write "+refs+" sales")

			for _, path := range []string{
				"log", "log?table=sales.moved", "log?table=sales.orders", "graph?rev=main&rev=many", "commit?rev=main~1",
				"commit?rev=" + l.admin.Head("main").ID, "branches", "branches/main", "tags", "reflog?ref=main",
			} {
				assert.NotRegexp(t, hidden+`|\bhr\b`, string(get(ann, path).OK().Body), path)
			}
			assert.NotRegexp(t, hidden, string(post(ann, "branches", object{"name": "mate"}).OK().Body))
			assert.Contains(t, string(get(ann, "log?meta=why="+hidden).OK().Body), `"commits":[]`)
			assert.NotRegexp(t, hidden, ann.Rows("main", "tarn.branches").Read("head_message"))
			messages := strings.Join(ann.Rows("main", "tarn.log").Read("message"), "\n")
			assert.NotRegexp(t, hidden+`|\bhr\b`, messages)

			// What she may read is as it was, and so is all of it for one who reads everything.
			assert.Contains(t, messages, "Create table sales.orders")
			assert.Len(t, stack.Collect(t, ann.API.Log(t.Context(), client.LogQuery{})), strings.Count(messages, "\n")+1)
			assert.Contains(t, string(get(l.as("bob", "read * sales", "read * hr"), "log").OK().Body), "Create table hr."+hidden)
		})
	}
}

func TestAnUndoQuotesNoMessageOfAnotherNamespace(t *testing.T) {
	l := start(t)
	l.admin.Rows("main", "sales.notes").Create("id long").Append(`{"id":1}`)
	first := l.admin.Head("main").ID
	l.admin.Branch("dev", "main")
	l.admin.Rows("dev", "sales.notes").Delete(1)
	l.admin.REST("dev").CreateTable("hr." + hidden)
	post(l.admin, "merge", object{"source": "dev", "target": "main", "message": hidden}).OK()
	mixed := l.admin.Head("main").ID
	l.admin.REST("main").Drop("hr." + hidden)
	ann := l.as("ann", "merge * sales")

	assert.NotContains(t, string(post(ann, "revert", object{"commit": first, "branch": "main"}).Body), hidden)
	assert.NotContains(t, string(post(ann, "revert", object{"commit": mixed, "branch": "main"}).OK().Body), hidden)
}

func TestAMergeRequestSaysNothingToThoseWhoCannotReadItsChanges(t *testing.T) {
	l := start(t)
	ann, bob := l.as("ann", "merge * sales"), l.as("bob", "read * hr")
	for _, end := range []string{"", "merge", "close"} {
		for table, title := range map[string]string{"hr.pay": hidden, "sales.orders": "discounts"} {
			branch := table[:2] + end
			l.admin.Branch(branch, "main")
			change(l.admin.REST(branch), table).OK()
			request, err := l.admin.API.OpenReview(t.Context(), client.NewReview{Source: branch, Target: "main", Message: title})
			require.NoError(t, err)
			path := fmt.Sprint("merge-requests/", request.ID)
			status := object{"name": "ci", "state": "success", "commit": request.SourceCommit, "description": title, "url": "https://ci/" + title}
			post(l.admin, path+"/statuses", status).OK()
			if end != "" {
				post(l.admin, path+"/"+end, object{}).OK()
			}

			insider, outsider := ann, bob
			if title == hidden {
				insider, outsider = bob, ann
			}
			assert.Contains(t, string(get(insider, path).OK().Body), `"message":"`+title, branch)
			assert.NotContains(t, string(get(outsider, path).OK().Body), title, branch)
			assert.NotContains(t, string(get(outsider, "merge-requests").OK().Body), title, branch)
		}
	}
}

func TestCheckRunsQuoteNothingOfAnotherNamespace(t *testing.T) {
	l := start(t)
	_, err := l.admin.API.ApplyChecks(t.Context(), client.ChecksFile{YAML: "checks: [{name: ci, tables: sales.*, status: {}}]"})
	require.NoError(t, err)
	l.admin.Branch("dev", "main")
	change(l.admin.REST("dev"), "sales.orders").OK()
	change(l.admin.REST("dev"), "hr.pay").OK()
	request, err := l.admin.API.OpenReview(t.Context(), client.NewReview{Source: "dev", Target: "main"})
	require.NoError(t, err)
	path := fmt.Sprint("merge-requests/", request.ID)
	post(l.admin, path+"/statuses", object{"name": "ci", "state": "success", "commit": request.SourceCommit, "description": hidden}).OK()
	post(l.admin, path+"/merge", object{}).OK()
	post(l.admin, "revert", object{"commit": "main", "branch": "main", "override_checks": hidden}).OK()

	require.Equal(t, 2, strings.Count(string(get(l.admin, "check-runs").OK().Body), hidden))
	require.NotContains(t, string(get(l.as("ann", "read * sales"), "check-runs").OK().Body), hidden)
}
