package access

import (
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const protected = "is protected"

func TestAProtectedBranchTakesOnlyMergesAndUndoing(t *testing.T) {
	l := start(t)
	l.admin.Branch("prod", "main")
	l.protect("PROD*", client.Exemption{Principal: "stream", Namespaces: "sales"})
	prod, stream := l.admin.REST("prod"), l.as("stream", "write * *")

	l.forbidden(change(prod, "sales.orders"), protected)
	l.forbidden(change(l.admin.REST("main"), "sales.orders@Prod"), protected)
	l.forbidden(prod.Do(http.MethodDelete, stack.TablePath("sales.orders"), nil), protected)
	l.forbidden(prod.Do(http.MethodPost, "/namespaces", object{"namespace": []string{"n"}}), protected)
	l.forbidden(post(l.admin, "table/drop", object{"table": "hr.pay", "branch": "prod"}), protected)
	l.forbidden(post(l.admin, "reset", object{"branch": "prod", "to": "prod~1"}), protected)
	l.forbidden(l.admin.Do(http.MethodDelete, "/api/v1/branches/prod", nil), protected)
	l.forbidden(post(l.admin, "branches", object{"name": "prod2", "ttl_seconds": 60}), protected)
	l.forbidden(post(stream, "branches", object{"name": "prod2"}), "lacks the right merge")
	require.Contains(t, l.ThriftAs("admin", "prod").Throws(ms.InvalidObject, "create_table", ms.Table{Database: "sales", Name: "h"}), protected)
	require.Equal(t, l.admin.Head("main").ID, l.admin.Head("prod").ID)

	change(stream.REST("prod"), "sales.orders").OK()
	l.forbidden(change(stream.REST("prod"), "hr.pay"), protected)
	change(l.admin.REST("main"), "hr.pay").OK()
	post(l.admin, "merge", object{"source": "main", "target": "prod"}).OK()
	post(l.admin, "revert", object{"commit": "prod", "branch": "prod"}).OK()
	post(l.admin, "restore", object{"all": true, "from": "main", "branch": "prod"}).OK()

	_, err := l.admin.API.Unprotect(t.Context(), "prod*")
	require.NoError(t, err)
	change(prod, "hr.pay").OK()

	var events []string
	for _, event := range stack.Collect(t, l.admin.API.Audit(t.Context())) {
		events = append(events, event.Actor+" "+event.Action+" "+event.Subject)
	}
	require.Equal(t, []string{"admin delete protection prod*", "admin merge branch prod"}, events[:2])
	require.True(t, slices.Contains(events, "admin set protection prod*") && slices.Contains(events, "admin create branch prod"), "%q", events)
}

func TestOthersExemptionsAreShownOnlyToThoseWhoMayProtectTheRefs(t *testing.T) {
	l := start(t)
	loads := client.Exemption{Principal: "loader", Namespaces: "hr"}
	streams := client.Exemption{Principal: "stream", Namespaces: "sales"}
	l.protect("main", loads, streams)
	l.protect("release/*", loads)
	seenBy := func(c *stack.Client) map[string][]client.Exemption {
		protections, err := c.API.Protections(t.Context())
		require.NoError(t, err)
		seen := map[string][]client.Exemption{}
		for _, protection := range protections {
			seen[protection.Refs] = append([]client.Exemption{}, protection.Exempt...)
		}
		return seen
	}

	type exemptions = map[string][]client.Exemption
	require.Equal(t, exemptions{"main": {}, "release/*": {}}, seenBy(l.as("ann", "read * *")))
	require.Equal(t, exemptions{"main": {streams}, "release/*": {}}, seenBy(l.as("stream", "write * *")))
	require.Equal(t, exemptions{"main": {}, "release/*": {loads}}, seenBy(l.as("releaser", "admin release/* *")))
	require.Equal(t, exemptions{"main": {loads, streams}, "release/*": {loads}}, seenBy(l.admin))
}

func TestProtectionNeedsNoAuthenticationAndSparesARetry(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	main := s.REST("main")
	main.CreateNamespace("sales")
	commit := main.CreateTable("sales.orders").NextAppend()
	main.Do(http.MethodPost, stack.TablePath("sales.orders"), commit).OK()
	post(s.Client, "branches", object{"name": "brief", "ttl_seconds": 600}).OK()
	require.Contains(t, string(post(s.Client, "protections", object{"refs": "*"}).Body), "time to live")
	post(s.Another().Client, "protections", object{"refs": "main"}).OK()

	require.Equal(t, http.StatusForbidden, change(main, "sales.orders").Status)
	main.Do(http.MethodPost, stack.TablePath("sales.orders"), commit).OK() // a refusal would make its client delete live files
}

func TestFilesWrittenOnAProtectedBranchAreReportedNotRecorded(t *testing.T) {
	l := start(t)
	thrift := l.ThriftAs("admin", "main")
	thrift.Do("create_table", ms.Table{Database: "hr", Name: "h"})
	folder := stack.LocalPath(stack.Ask[ms.Table](thrift, "get_table", "hr", "h").Storage.Location)
	require.NoError(t, os.WriteFile(folder+"/before", []byte("row"), 0o666))
	ann := l.as("ann", "read main sales", "write dev/* sales")
	require.NotContains(t, string(post(ann, "branches", object{"name": "dev/a"}).OK().Body), "notes")
	require.Equal(t, "Record new files of hr.h", l.admin.Head("dev/a").Message)

	l.protect("main")
	require.NoError(t, os.WriteFile(folder+"/after", []byte("row"), 0o666))
	require.Contains(t, string(post(l.admin, "tags", object{"name": "v1"}).OK().Body), protected)
	require.Equal(t, l.admin.Head("dev/a").ID, l.admin.Head("v1").ID)
	require.Contains(t, string(get(l.admin, "status").OK().Body), "hr.h")
	require.NotContains(t, string(get(ann, "status").OK().Body), "hr.h")
}

func TestAHiveTableIsReadOnlyToThoseWhoMayNotWriteIt(t *testing.T) {
	l := start(t)
	l.ThriftAs("admin", "main").Do("create_table", ms.Table{Database: "hr", Name: "h"})
	l.Principal("reader", "read * hr")
	l.Principal("stream", "write * hr")
	isWritable := func(principal string) bool {
		table := stack.Ask[ms.Table](l.ThriftAs(principal, "main"), "get_table", "hr", "h")
		require.Equal(t, table.Type == ms.ManagedTable, len(table.Storage.SerDe.Parameters) == 0)
		return table.Type == ms.ManagedTable
	}
	require.True(t, isWritable("admin"))
	require.False(t, isWritable("reader"))

	l.protect("main", client.Exemption{Principal: "stream", Namespaces: "hr"})
	require.False(t, isWritable("admin"))
	require.True(t, isWritable("stream"))

	readOnly := stack.Ask[ms.Table](l.ThriftAs("admin", "main"), "get_table", "hr", "h")
	l.ThriftAs("stream", "main").Do("alter_table", "hr", "h", readOnly)
	require.True(t, isWritable("stream"), "what was served is not stored")
}

func TestAnExportDoesNotUseItsCallersExemption(t *testing.T) {
	l := start(t)
	thrift := l.ThriftAs("admin", "main")
	table := ms.Table{Database: "hr", Name: "h"}
	table.Storage.Columns = []ms.Column{{Name: "c", Type: "string"}}
	table.Storage.SerDe.Library = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"
	thrift.Do("create_table", table)
	folder := stack.LocalPath(stack.Ask[ms.Table](thrift, "get_table", "hr", "h").Storage.Location)
	l.protect("main", client.Exemption{Principal: "admin", Namespaces: "hr"})
	require.NoError(t, os.WriteFile(folder+"/pending", []byte("row"), 0o666))
	head := l.admin.Head("main").ID

	reply := post(l.admin, "exports", object{"rev": "main", "to": l.Config.Files.Warehouse + "/exports"}).OK()
	require.Contains(t, string(reply.Body), protected)
	require.Equal(t, head, l.admin.Head("main").ID)
}
