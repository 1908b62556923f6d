package access

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const adminsOnly = "only an admin"

// metadataOf returns a table's metadata, to make another of.
func metadataOf(rest *stack.REST, table string) object {
	var loaded struct{ Metadata object }
	rest.Do(http.MethodGet, stack.TablePath(table), nil).Into(&loaded)
	return loaded.Metadata
}

// pointer writes a metadata file as a Thrift client does, and returns the table that it then sends.
func (l *lake) pointer(database, name, file string, metadata object) ms.Table {
	data, err := json.Marshal(metadata)
	require.NoError(l.t, err)
	require.NoError(l.t, os.MkdirAll(filepath.Dir(stack.LocalPath(file)), 0o777))
	require.NoError(l.t, os.WriteFile(stack.LocalPath(file), data, 0o666))
	return ms.Table{Database: database, Name: name, Parameters: map[string]string{"table_type": "ICEBERG", "metadata_location": file}}
}

// newPointer is pointer for a new table in a folder.
func (l *lake) newPointer(database, name, folder string) ms.Table {
	metadata := metadataOf(l.admin.REST("main"), "hr.pay")
	metadata["table-uuid"], metadata["location"] = uuid.NewString(), folder
	metadata["properties"] = object{"gc.enabled": "false"} // without the paths that hr.pay is served with
	return l.pointer(database, name, folder+"/metadata/00000-"+rand.Text()+".metadata.json", metadata)
}

func TestASecondLocationOfAHiveTableIsNoWayToChooseOne(t *testing.T) {
	l := start(t)
	l.Principal("ann", "write * sales")
	thrift, theirs := l.ThriftAs("ann", "main"), l.admin.REST("main").Load("hr.pay").Folder()
	own := stack.Ask[ms.Database](thrift, "get_database", "sales").Location + "/e"

	table := ms.Table{
		Database: "sales", Name: "e", Type: ms.ExternalTable, Parameters: map[string]string{"spark.sql.sources.provider": "parquet"},
		Storage: ms.Storage{Location: theirs, SerDe: ms.SerDe{Parameters: map[string]string{"path": own}}},
	}
	require.Contains(t, thrift.Throws(ms.InvalidObject, "create_table", table), adminsOnly)
	table.Storage.Location = own + "-__PLACEHOLDER__" // as Spark has it
	thrift.Do("create_table", table)
}

func TestAViewsLocationIsNoWayToChooseOne(t *testing.T) {
	l := start(t)
	l.Principal("ann", "write * sales")
	l.admin.REST("main").CreateView("hr.v", "SELECT 'secret'")
	var theirs stack.Table
	l.admin.REST("main").Do(http.MethodGet, stack.ViewPath("hr.v"), nil).Into(&theirs)
	thrift := l.ThriftAs("ann", "main")

	view := ms.Table{Database: "sales", Name: "v", Type: ms.VirtualView, Storage: ms.Storage{Location: theirs.Folder()}}
	thrift.Do("create_table", view)
	view.Parameters = map[string]string{"table_type": "ICEBERG-VIEW", "metadata_location": theirs.MetadataLocation}
	require.Contains(t, thrift.Throws(ms.InvalidOperation, "alter_table", "sales", "v", view), adminsOnly)
}

func TestATableThatMovesAwayKeepsItsFolderToItself(t *testing.T) {
	l := start(t)
	l.Principal("ann", "write * sales")
	admin, ann := l.ThriftAs("admin", "main"), l.ThriftAs("ann", "main")
	sales := stack.Ask[ms.Database](ann, "get_database", "sales").Location

	first := l.newPointer("sales", "i", sales+"/i")
	ann.Do("create_table", first)
	l.admin.REST("main").Rename("sales.i", "sales.swapped")
	ann.Do("create_table", l.newPointer("sales", "i", sales+"/i")) // as dbt does on each run
	l.admin.REST("main").Rename("sales.i", "hr.i")
	require.Contains(t, ann.Throws(ms.InvalidObject, "create_table", l.newPointer("sales", "i", sales+"/i")), adminsOnly)
	// This one has landed before, so its client must keep the file.
	require.Contains(t, ann.Throws(ms.Meta, "create_table", first), adminsOnly)

	external := ms.Table{Database: "sales", Name: "e", Type: ms.ExternalTable}
	admin.Do("create_table", external)
	moved := stack.Ask[ms.Table](admin, "get_table", "sales", "e")
	moved.Database = "hr"
	admin.Do("alter_table", "sales", "e", moved)
	for _, table := range []ms.Table{external, l.newPointer("sales", "e", sales+"/e")} {
		require.Contains(t, ann.Throws(ms.InvalidObject, "create_table", table), adminsOnly)
	}
}

func TestAFolderIsUsedWhereverItsTableKeepsItsMetadata(t *testing.T) {
	l := start(t)
	main := l.admin.REST("main")
	folder := main.Load("sales.orders").Folder() + "-" + strings.Repeat("0f", 16)
	body := object{"name": "old", "schema": stack.Schema(), "location": folder, "properties": object{"write.metadata.path": folder + "/meta"}}
	main.Do(http.MethodPost, "/namespaces/sales/tables", body).OK()
	main.Rename("sales.old", "hr.old")
	l.forbidden(l.as("ann", "write * sales").REST("main").Do(http.MethodPost, "/namespaces/sales/tables", body), adminsOnly)
}

func TestEveryFileThatAVersionAddsIsInItsOwnFolder(t *testing.T) {
	l := start(t)
	rest, theirs := l.as("ann", "write * sales").REST("main"), l.admin.REST("main").Load("hr.pay").Folder()
	commit := rest.Load("sales.orders").NextAppend()
	rest.Update("sales.orders", commit.Updates[0]).OK()

	l.forbidden(rest.Update("sales.orders", object{"action": "set-partition-statistics", "partition-statistics": object{
		"snapshot-id": commit.Snapshot.ID, "statistics-path": theirs + "/data/a.parquet", "file-size-in-bytes": 1,
	}}), adminsOnly)

	again := *commit.Snapshot
	again.ManifestList, again.SequenceNumber = theirs+"/metadata/snap.avro", 2
	l.forbidden(rest.Update("sales.orders",
		object{"action": "remove-snapshots", "snapshot-ids": []int64{again.ID}}, object{"action": "add-snapshot", "snapshot": again}), adminsOnly)
}

func TestAClientsMetadataFileHasANameThatVendedCredentialsCannotWrite(t *testing.T) {
	l := start(t)
	rest := l.as("ann", "write * sales").REST("main")
	orders := rest.Load("sales.orders")
	next := l.pointer("sales", "orders", orders.Folder()+"/data/next.parquet", metadataOf(rest, "sales.orders"))
	next.Parameters["previous_metadata_location"] = orders.MetadataLocation
	require.Contains(t, l.ThriftAs("ann", "main").Throws(ms.InvalidOperation, "alter_table", "sales", "orders", next), adminsOnly)
}
