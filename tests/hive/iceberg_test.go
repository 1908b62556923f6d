package hive

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const stale = "The table has been modified. The parameter value for key 'metadata_location' is"

func readMetadata(t *testing.T, table ms.Table) (metadata stack.Object, parsed stack.Table) {
	data, err := os.ReadFile(stack.LocalPath(table.Parameters["metadata_location"]))
	require.NoError(t, err)
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	require.NoError(t, errors.Join(decoder.Decode(&metadata), json.Unmarshal(data, &parsed.Metadata)))
	return metadata, parsed
}

// next writes a table's next metadata file, as a Hive catalog does, and returns what it would send.
func next(t *testing.T, table ms.Table, change func(metadata stack.Object, parsed stack.Table)) ms.Table {
	metadata, parsed := readMetadata(t, table)
	change(metadata, parsed)
	previous := table.Parameters["metadata_location"]
	log, _ := metadata["metadata-log"].([]any)
	metadata["metadata-log"] = append(log, stack.Object{"metadata-file": previous, "timestamp-ms": metadata["last-updated-ms"]})
	data, err := json.Marshal(metadata)
	require.NoError(t, err)
	location := parsed.Metadata.Location + "/metadata/00001-" + uuid.NewString() + ".metadata.json"
	require.NoError(t, os.MkdirAll(filepath.Dir(stack.LocalPath(location)), 0o777))
	require.NoError(t, os.WriteFile(stack.LocalPath(location), data, 0o666))
	table.Parameters = map[string]string{"table_type": "ICEBERG", "metadata_location": location, "previous_metadata_location": previous}
	return table
}

func appending(id *int64) func(stack.Object, stack.Table) {
	return func(metadata stack.Object, parsed stack.Table) {
		snapshot := parsed.NextAppend().Snapshot
		snapshots, _ := metadata["snapshots"].([]any)
		*id, metadata["snapshots"], metadata["last-sequence-number"] = snapshot.ID, append(snapshots, snapshot), snapshot.SequenceNumber
		metadata["current-snapshot-id"], metadata["refs"] = snapshot.ID, stack.Object{"main": stack.Object{"type": "branch", "snapshot-id": snapshot.ID}}
		delete(metadata, "snapshot-log")
	}
}

func setting(properties stack.Object) func(stack.Object, stack.Table) {
	return func(metadata stack.Object, _ stack.Table) { metadata["properties"] = properties }
}

func TestAnIcebergTableIsOneTableBehindBothDoors(t *testing.T) {
	l := start(t)
	rest := l.REST("main")
	created := rest.CreateTable("sales.T")
	table := l.main.table("t")
	require.Equal(t, created.MetadataLocation, table.Parameters["previous_metadata_location"], "it is served from a copy")
	require.Equal(t, ms.Column{Name: "id", Type: "bigint"}, table.Storage.Columns[0])
	require.Equal(t, []string{"t"}, stack.Ask[[]string](l.main.Thrift, "get_table_names_by_filter", "sales", `hive_filter_field_params__table_type like "ICEBERG"`, all))

	var id int64
	sent := next(t, table, appending(&id))
	l.main.Do("alter_table", "sales", "t", sent)
	require.Equal(t, "Append to sales.T", l.Head("main").Message)
	later := rest.Append("sales.t")
	l.main.Do("alter_table", "sales", "t", sent) // its reply was lost
	require.Equal(t, []int64{later, id}, rest.Load("sales.t").Lineage())

	require.Contains(t, l.main.Throws(ms.Meta, "alter_table", "sales", "t", next(t, table, appending(&id))), stale)
	table.Name = "u"
	require.Contains(t, l.main.Throws(ms.Meta, "alter_table", "sales", "t", table), stale)
	expecting := ms.Fields{map[string]string{"expected_parameter_key": "metadata_location", "expected_parameter_value": created.MetadataLocation}}
	require.Contains(t, l.main.Throws(ms.Meta, "alter_table_with_environment_context", "sales", "t", next(t, l.main.table("t"), appending(&id)), expecting), stale)
	l.main.rename("t", "u")
	require.Len(t, rest.Load("sales.u").Lineage(), 2)
}

func TestRacingDoorsLoseNoAppend(t *testing.T) {
	const writers, appends = 4, 8
	l := start(t)
	l.REST("main").CreateTable("sales.t")
	servers := []*stack.Server{l.Server, l.Another()}
	var mu sync.Mutex
	var acknowledged []int64
	var group sync.WaitGroup
	for i := range 2 * writers {
		rest, thrift := servers[i/2%2].REST("main"), &engine{servers[i/2%2].Thrift("main"), t}
		group.Go(func() {
			for done := 0; done < appends; {
				var id int64
				var err error
				if i%2 == 0 {
					id, err = rest.TryAppend("sales.t")
				} else if err = thrift.Call(t.Context(), "alter_table", nil, "sales", "t", next(t, thrift.table("t"), appending(&id))); err != nil && strings.Contains(err.Error(), stale) {
					continue
				}
				if !assert.NoError(t, err) {
					return
				}
				mu.Lock()
				acknowledged, done = append(acknowledged, id), done+1
				mu.Unlock()
			}
		})
	}
	group.Wait()
	require.ElementsMatch(t, acknowledged, l.REST("main").Load("sales.t").Lineage())
}

func TestGuardsOnSharedFilesHoldOverThrift(t *testing.T) {
	l := start(t)
	rest := l.REST("main")
	rest.CreateTable("sales.t")
	served := func() string {
		_, parsed := readMetadata(t, l.main.table("t"))
		return parsed.Metadata.Properties["gc.enabled"]
	}
	l.main.Do("alter_table", "sales", "t", next(t, l.main.table("t"), setting(stack.Object{})))
	require.Equal(t, "false", served())
	deleting := next(t, l.main.table("t"), setting(stack.Object{"write.metadata.delete-after-commit.enabled": "true"}))
	require.Contains(t, l.main.Throws(ms.InvalidOperation, "alter_table", "sales", "t", deleting), "delete-after-commit")

	l.main.Do("alter_table", "sales", "t", next(t, l.main.table("t"), setting(stack.Object{"gc.enabled": "true"})))
	rest.Append("sales.t")
	require.Equal(t, "false", served())

	l.branch("dev")
	expire := func(gc string) ms.Table {
		return next(t, l.main.table("t"), func(metadata stack.Object, _ stack.Table) {
			metadata["snapshots"], metadata["refs"], metadata["snapshot-log"], metadata["current-snapshot-id"] = []any{}, stack.Object{}, []any{}, -1
			metadata["properties"] = stack.Object{"gc.enabled": gc}
		})
	}
	require.Contains(t, l.main.Throws(ms.InvalidOperation, "alter_table", "sales", "t", expire("true")), "gc.enabled is on")
	l.main.Do("alter_table", "sales", "t", expire("false"))
	require.Empty(t, rest.Load("sales.t").Metadata.Snapshots)
	require.Len(t, rest.Load("sales.t@dev").Metadata.Snapshots, 1)
}

// Trino's remove_orphan_files and DROP TABLE clear out the location.
func TestALocationIsNotServedOnceACommitHasFilesThere(t *testing.T) {
	l := start(t)
	l.REST("main").CreateTable("sales.t")
	before := l.Head("main").ID
	dev := l.branch("dev")
	tag := l.tag("v1")
	first := l.main.table("t")
	require.Equal(t, first, l.main.table("t"), "or an engine takes it for another's commit")

	sent := next(t, first, appending(new(int64)))
	l.main.Do("alter_table", "sales", "t", sent)
	require.NoDirExists(t, stack.LocalPath(first.Storage.Location), "a drop may have read it before the commit")
	after := l.main.table("t")
	l.Do(http.MethodPost, "/api/v1/reset", stack.Object{"branch": "main", "to": before}).OK()

	for _, table := range []ms.Table{after, l.main.table("t"), dev.table("t"), tag.table("t")} {
		_, served := readMetadata(t, table)
		require.NoDirExists(t, stack.LocalPath(served.Metadata.Location))
	}

	like := next(t, l.main.table("t"), func(stack.Object, stack.Table) {})
	metadata, _ := readMetadata(t, like)
	metadata["metadata-log"], metadata["table-uuid"], like.Name = []any{}, uuid.NewString(), "like"
	data, err := json.Marshal(metadata)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(stack.LocalPath(like.Parameters["metadata_location"]), data, 0o666))
	require.Contains(t, l.main.Throws(ms.InvalidObject, "create_table", like), "location of another table")
}

// A loaded backup does not know of the commits that followed it.
func TestARegisteredTableIsServedAFolderThatIsNew(t *testing.T) {
	l := start(t)
	rest := l.REST("main")
	created := rest.CreateTable("sales.t")
	table := l.main.table("t")
	_, before := readMetadata(t, table)

	rest.Do(http.MethodPost, "/namespaces/sales/register", stack.Object{"name": "twin", "metadata-location": table.Parameters["metadata_location"]}).OK()

	_, after := readMetadata(t, l.main.table("t"))
	require.NotEqual(t, before.Metadata.Location, after.Metadata.Location)
	require.Equal(t, created.MetadataLocation, rest.Load("sales.twin").MetadataLocation, "not the copy, which a drop deletes")
}

func TestAMaterializedViewIsRefusedTheLocationThatAnotherIsServed(t *testing.T) {
	l := start(t)
	l.REST("main").CreateTable("sales.t")
	inStandIn := next(t, l.main.table("t"), func(metadata stack.Object, _ stack.Table) {})
	view := ms.Table{Database: "sales", Name: "v", Type: ms.VirtualView, Parameters: map[string]string{
		"comment": "Presto Materialized View", "metadata_location": inStandIn.Parameters["metadata_location"],
	}}
	require.Contains(t, l.main.Throws(ms.InvalidObject, "create_table", view), "without a location")
}

func TestACreateThatIsSentAgainSucceeds(t *testing.T) {
	l := start(t)
	old := l.REST("main").CreateTable("sales.t")
	table := l.main.table("t")
	l.REST("main").Drop("sales.t")

	table.Parameters["metadata_location"] = old.MetadataLocation
	l.main.Do("create_table", table)
	l.main.Do("create_table", table) // its reply was lost
	require.Equal(t, old.MetadataLocation, l.REST("main").Load("sales.t").MetadataLocation)
}
