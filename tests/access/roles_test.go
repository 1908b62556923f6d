package access

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

type object = stack.Object

func TestNoSpellingOfARevisionGetsRoundAGrant(t *testing.T) {
	l := start(t)
	l.admin.Branch("secret", "main")
	change(l.admin.REST("secret"), "sales.orders").OK()
	hidden := l.admin.Head("secret").ID
	post(l.admin, "merge", object{"source": "secret", "target": "main"}).OK()
	for range 20 {
		change(l.admin.REST("main"), "hr.pay").OK()
	}
	ann := l.as("ann", "read main sales", "read other/* hr")

	for _, revision := range []string{"main", "main~21", l.admin.Head("main~7").ID} {
		ann.REST(revision).Load("sales.orders")
		l.forbidden(ann.REST(revision).Do(http.MethodGet, stack.TablePath("hr.pay"), nil), "lacks the right read on the namespace hr")
		l.forbidden(ann.REST(revision).Do(http.MethodGet, stack.TablePath("hr.missing"), nil), "lacks the right read on the namespace hr")
	}
	for _, revision := range []string{"secret", hidden} {
		l.forbidden(ann.REST("main").Do(http.MethodGet, stack.TablePath("sales.orders@"+revision), nil), "lacks the right read")
		l.forbidden(ann.REST("main").Do(http.MethodGet, stack.TablePath("tarn.log("+revision+")"), nil), "lacks the right read")
		l.forbidden(get(ann, "diff?from=main&to="+revision), "lacks the right read")
	}
	l.forbidden(get(ann, "log?table=hr.pay"), "namespace hr")
	for _, path := range []string{"tables", "branches", "reflog", "diff?from=main~23&to=main", "diff?from=main~23&to=main&merge_base=true"} {
		listing := string(get(ann, path).OK().Body)
		require.NotContains(t, listing, `"name":"hr`, path)
		require.NotContains(t, listing, `"name":"secret`, path)
	}
	require.NotContains(t, string(ann.REST("main").Do(http.MethodGet, stack.TablePath("tarn.diff(main~3,main)"), nil).OK().Body), `"total-records":"1"`)
	require.Contains(t, string(l.admin.REST("main").Do(http.MethodGet, stack.TablePath("tarn.diff(main~3,main)"), nil).OK().Body), `"total-records":"1"`)

	thrift := l.ThriftAs("ann", "main")
	thrift.Do("set_ugi", "admin", []string{})
	require.Equal(t, []string{"default", "sales"}, stack.Ask[[]string](thrift, "get_all_databases"))
	require.Contains(t, thrift.Throws(ms.Meta, "get_table", "sales__secret", "orders"), "lacks the right read")
	thrift.Do("get_database", "default")
	thrift.Throws(ms.NoSuchObject, "get_database", "global_temp")
}

func TestNoRefOrMergeGetsRoundAGrant(t *testing.T) {
	l := start(t)
	ann := l.as("ann", "merge main sales", "merge dev/* sales", "merge mine/* *")
	l.forbidden(post(ann, "branches", object{"name": "mine/a"}), "cannot give the one the other's tables")
	l.admin.Branch("mine/a", "main~2")
	l.forbidden(post(ann, "reset", object{"branch": "mine/a", "to": "main"}), "cannot give")
	l.forbidden(post(ann, "merge", object{"source": "main", "target": "mine/a"}), "may not read")
	l.forbidden(post(ann, "cherry-pick", object{"commit": "main", "branch": "mine/a"}), "may not read")
	l.forbidden(post(ann, "restore", object{"all": true, "from": "main", "branch": "mine/a"}), "may not read")
	l.forbidden(post(ann, "restore", object{"name": "hr.pay", "from": "main", "branch": "mine/a"}), "lacks the right read")
	l.forbidden(post(ann, "revert", object{"commit": "main", "branch": "main"}), "may not read")

	ann.Branch("dev/a", "main")
	dev := ann.REST("dev/a")
	change(dev, "sales.orders").OK()
	l.forbidden(change(dev, "hr.pay"), "namespace hr")
	for from, to := range map[string]string{"hr.pay": "sales.pay", "sales.orders": "hr.orders"} {
		l.forbidden(dev.Do(http.MethodPost, "/tables/rename", object{"source": stack.Identifier(from), "destination": stack.Identifier(to)}), "namespace hr")
	}
	post(ann, "merge", object{"source": "dev/a", "target": "main"}).OK()
	require.Equal(t, []string{"ann", ""}, []string{l.admin.Head("main").Author, l.admin.Head("main").Meta["tarn.label"]})

	change(l.admin.REST("dev/a"), "hr.pay").OK()
	l.forbidden(post(ann, "merge", object{"source": "dev/a", "target": "main"}), "may not read")
	l.forbidden(post(ann, "reset", object{"branch": "dev/a", "to": "main"}), "every namespace")
	l.admin.Branch("dev/b", "main")
	l.forbidden(ann.Do(http.MethodDelete, "/api/v1/branches/dev%2Fb", nil), "did not create")
	ann.Do(http.MethodDelete, "/api/v1/branches/dev%2Fa", nil).OK()
}

func TestOnlyAnAdminPointsAtFilesThatCouldBeAnotherTables(t *testing.T) {
	l := start(t)
	var pay, old stack.Table
	main := l.admin.REST("main")
	main.Do(http.MethodGet, stack.TablePath("hr.pay"), nil).Into(&pay)
	main.CreateTable("sales.old")
	main.Do(http.MethodGet, stack.TablePath("sales.old"), nil).Into(&old)
	main.Rename("sales.old", "hr.old")
	rest, thrift := l.as("ann", "write * sales").REST("main"), l.ThriftAs("ann", "main")
	const refusal = "only an admin"

	create := func(location string) stack.Reply {
		return rest.Do(http.MethodPost, "/namespaces/sales/tables", object{"name": "n", "schema": stack.Schema(), "location": location})
	}
	sales := old.Folder()[:strings.LastIndex(old.Folder(), "/")]
	for _, location := range []string{pay.Folder(), old.Folder(), old.Folder() + "/data", sales} {
		l.forbidden(create(location), refusal)
		l.forbidden(rest.Update("sales.orders", object{"action": "set-location", "location": location}), refusal)
		l.forbidden(rest.Update("sales.orders", stack.SetProperties("write.data.path", location)), refusal)
	}
	create(sales + "/n-" + strings.Repeat("0f", 16)).OK()
	l.forbidden(rest.Do(http.MethodPost, "/namespaces/sales/properties", object{"updates": object{"location": pay.Folder()}}), refusal)
	l.forbidden(rest.Update("sales.orders", object{"action": "add-snapshot", "snapshot": object{
		"snapshot-id": 1, "sequence-number": 1, "timestamp-ms": 1, "summary": object{"operation": "append"}, "manifest-list": pay.Folder() + "/metadata/snap.avro",
	}}), refusal)

	table := ms.Table{Database: "sales", Name: "h", PartitionKeys: []ms.Column{{Name: "p", Type: "int"}}}
	thrift.Do("create_table", table)
	there := ms.Storage{Location: pay.Folder()}
	require.Contains(t, thrift.Throws(ms.InvalidObject, "add_partition", ms.Partition{Database: "sales", Table: "h", Values: []string{"1"}, Storage: there}), refusal)
	require.Contains(t, thrift.Throws(ms.InvalidObject, "create_table", ms.Table{Database: "sales", Name: "e", Storage: there}), refusal)
	pointer := map[string]string{"table_type": "ICEBERG", "metadata_location": pay.MetadataLocation}
	require.Contains(t, thrift.Throws(ms.InvalidObject, "create_table", ms.Table{Database: "sales", Name: "i", Parameters: pointer}), refusal)
	table.Database = "hr"
	require.Contains(t, thrift.Throws(ms.InvalidOperation, "alter_table", "sales", "h", table), "namespace hr")
}

func TestAHiddenBranchStillKeepsItsFiles(t *testing.T) {
	l := start(t)
	l.admin.Branch("secret", "main")
	l.Principal("ann", "write main sales")
	l.ThriftAs("ann", "main").Do("drop_table", "sales", "orders", true)
	require.FileExists(t, stack.LocalPath(l.admin.REST("secret").Load("sales.orders").MetadataLocation))
}

func TestARoleChangesAtOnceOnEveryServer(t *testing.T) {
	l := start(t)
	ann := l.Another().WithToken(l.Principal("ann", "read main team_*.eu"))
	for _, name := range []string{"team_a.eu.x", "team_a.us"} {
		l.admin.REST("main").CreateNamespace(name)
	}
	var listed struct{ Namespaces [][]string }
	ann.REST("main").Do(http.MethodGet, "/namespaces?parent=team_a", nil).Into(&listed)
	require.Equal(t, [][]string{{"team_a", "eu"}}, listed.Namespaces)

	_, err := l.admin.API.ChangeRole(t.Context(), "ann", client.RoleChange{RemoveMembers: []string{"anne"}})
	require.ErrorContains(t, err, "does not have anne")
	_, err = l.admin.API.ChangeRole(t.Context(), "ann", client.RoleChange{RemoveMembers: []string{"ann"}})
	require.NoError(t, err)
	l.forbidden(get(ann, "tables"), "ann lacks")
}
