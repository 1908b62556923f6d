package access

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format/hive"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// unrecorded makes the Hive table sales.h on a branch, and returns what writes a file there as an engine does.
func (l *lake) unrecorded(branch string) (write func(name string)) {
	thrift := l.ThriftAs("admin", branch)
	thrift.Do("create_table", ms.Table{Database: "sales", Name: "h"})
	folder := stack.LocalPath(stack.Ask[ms.Table](thrift, "get_table", "sales", "h").Storage.Location)
	return func(name string) { require.NoError(l.t, os.WriteFile(folder+"/"+name, []byte("row"), 0o666)) }
}

func TestARefusedRequestRecordsNothing(t *testing.T) {
	l := start(t)
	l.admin.Branch("dev", "main")
	write, reader := l.unrecorded("dev"), l.as("reader", "read * *")
	for name, send := range map[string]func() stack.Reply{
		"branch": func() stack.Reply { return post(reader, "branches", object{"name": "b", "from": "dev"}) },
		"delete": func() stack.Reply { return reader.Do(http.MethodDelete, "/api/v1/branches/dev", nil) },
		"drop":   func() stack.Reply { return post(reader, "table/drop", object{"table": "sales.h", "branch": "dev"}) },
	} {
		write(name)
		head := l.admin.Head("dev").ID
		l.forbidden(send(), "lacks the right")
		assert.Equal(t, head, l.admin.Head("dev").ID, name)
	}
}

func TestARetryIsNotToldAHiddenName(t *testing.T) {
	l := start(t)
	rest := l.as("ann", "write main sales").REST("main")
	orders := rest.Load("sales.orders")
	commit := orders.NextAppend()
	commit.Requirements = append(commit.Requirements, object{"type": "assert-table-uuid", "uuid": orders.Metadata.UUID})
	rest.Do(http.MethodPost, stack.TablePath("sales.orders"), commit).OK()
	l.admin.REST("main").Rename("sales.orders", "hr.secret")

	retry := string(rest.Do(http.MethodPost, stack.TablePath("sales.orders"), commit).Body)
	require.Contains(t, retry, "keep its files")
	require.NotContains(t, retry, "secret")
}

func TestStrayFilesOnAProtectedBranchDoNotShutOutItsReaders(t *testing.T) {
	l := start(t)
	write := l.unrecorded("main")
	l.admin.Branch("dev", "main")
	l.protect("main")
	write("stray")
	dev := l.ThriftAs("admin", "dev")
	renamed := stack.Ask[ms.Table](dev, "get_table", "sales", "h")
	renamed.Name = "renamed"
	dev.Do("alter_table", "sales", "h", renamed)
	post(l.admin, "merge", object{"source": "dev", "target": "main"}).OK()
	merged := l.admin.Head("main").ID

	l.Principal("ann", "read main sales")
	ann := l.ThriftAs("ann", "main")
	ann.Throws(ms.NoSuchObject, "get_table", "sales", "h")
	require.NoFileExists(t, stack.LocalPath(stack.Ask[ms.Table](ann, "get_table", "sales", "renamed").Storage.Location)+"/stray")
	require.Equal(t, merged, l.admin.Head("main").ID)
	require.True(t, slices.ContainsFunc(l.Files(), func(path string) bool { return strings.HasSuffix(path, "/stray") }), "it is set aside, not lost")
}

func TestEveryListedDatabaseCanBeListed(t *testing.T) {
	l := start(t)
	l.ThriftAs("admin", "main").Do("create_table", ms.Table{Database: "default", Name: "hidden"})
	l.Principal("ann", "read main sales")
	thrift := l.ThriftAs("ann", "main")
	require.Empty(t, stack.Ask[[]string](thrift, "get_all_tables", "default"))
	require.Empty(t, stack.Ask[[]string](thrift, "get_functions", "default", "*"))
	require.Len(t, stack.Ask[[]hive.Summary](thrift, "get_table_meta", "*", "*", []string{}), 1)
	thrift.Do("get_all_functions")
}
