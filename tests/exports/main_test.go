// Package exports tests exports from outside. A branch of the same server is their metastore, and a
// stand-in reads symlink tables through it as Trino does. Real engines and Glue are in tests/engines.
package exports

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	icebergcatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// patience ends a test that hangs. Nothing that works comes near it.
const patience = 2 * time.Minute

type lake struct {
	*stack.Server
	t *testing.T
	// branch is where tables are changed.
	branch string
	// to is the destination, gate the metastore's address for exports, and athena a client of that metastore.
	to     string
	gate   *stack.Gate
	athena *stack.Thrift
}

func start(t *testing.T) *lake {
	t.Parallel()
	l := &lake{Server: stack.Start(t, stack.Config{ExportPoll: 20 * time.Millisecond}), t: t, branch: "main"}
	l.Branch("athena", "main")
	l.to, l.gate, l.athena = "file://"+l.Config.Files.Warehouse+"/exports", stack.NewGate(t, l.ListenThrift("athena")), l.Thrift("athena")
	stack.Ask[[]string](l.athena, "get_all_databases") // the server closes a connection whose first call is late
	l.REST("main").CreateNamespace("sales")
	return l
}

var schema = iceberg.NewSchema(0,
	iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int32},
	iceberg.NestedField{ID: 2, Name: "region", Type: iceberg.PrimitiveTypes.String})

// create makes a table of sales, partitioned by region if asked.
func (l *lake) create(name string, partitioned bool, properties ...string) {
	l.t.Helper()
	spec, settings := iceberg.NewPartitionSpec(), iceberg.Properties{}
	if partitioned {
		spec = iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "region", Transform: iceberg.IdentityTransform{}})
	}
	for i := 0; i < len(properties); i += 2 {
		settings[properties[i]] = properties[i+1]
	}
	_, err := l.IcebergGo("main").CreateTable(l.t.Context(), table.Identifier{"sales", name}, schema,
		icebergcatalog.WithPartitionSpec(&spec), icebergcatalog.WithProperties(settings))
	require.NoError(l.t, err)
}

func (l *lake) load(name string) *table.Table {
	l.t.Helper()
	loaded, err := l.IcebergGo(l.branch).LoadTable(l.t.Context(), table.Identifier{"sales", name})
	require.NoError(l.t, err)
	return loaded
}

// insert takes rows spelled as ID/REGION, or ID for a NULL region.
func (l *lake) insert(name string, rows ...string) {
	l.t.Helper()
	into := l.load(name)
	var objects []string
	for _, row := range rows {
		id, region, hasRegion := strings.Cut(row, "/")
		object := fmt.Sprintf(`{%q: %s`, into.Schema().Field(0).Name, id)
		if hasRegion {
			object += fmt.Sprintf(`, "region": %q`, region)
		}
		objects = append(objects, object+"}")
	}
	l.mendNames(stack.AppendRows(l.t, into, "["+strings.Join(objects, ",")+"]"))
}

// mendNames puts data files where the manifests say. iceberg-go writes a local file under its unescaped name.
func (l *lake) mendNames(written *table.Table) {
	tasks, err := written.Scan().PlanFiles(l.t.Context())
	require.NoError(l.t, err)
	for _, task := range tasks {
		named := task.File.FilePath()
		path, err := url.PathUnescape(named)
		require.NoError(l.t, err)
		if path != named {
			data, err := os.ReadFile(stack.LocalPath(path))
			require.NoError(l.t, err)
			require.NoError(l.t, stack.WriteFile(named, data))
		}
	}
}

func (l *lake) change(name string, change func(*table.Transaction) error) {
	l.t.Helper()
	txn := l.load(name).NewTransaction()
	require.NoError(l.t, change(txn))
	_, err := txn.Commit(l.t.Context())
	require.NoError(l.t, err)
}

func (l *lake) deleteID(name string, id int32) {
	l.t.Helper()
	l.change(name, func(txn *table.Transaction) error {
		return txn.Delete(l.t.Context(), iceberg.EqualTo(iceberg.Reference("id"), id), nil)
	})
}

// request asks to export main and register it, after some changes.
func (l *lake) request(changes ...func(*client.ExportRequest)) client.ExportRequest {
	request := client.ExportRequest{ExportSettings: client.ExportSettings{Revision: "main", To: l.to, HMS: "thrift://" + l.gate.Address}}
	for _, change := range changes {
		change(&request)
	}
	return request
}

func materialize(r *client.ExportRequest)  { r.Materialize = true }
func unregistered(r *client.ExportRequest) { r.HMS = "" }
func background(r *client.ExportRequest)   { r.Background = true }

func (l *lake) export(changes ...func(*client.ExportRequest)) client.Export {
	l.t.Helper()
	export, err := l.API.Export(l.t.Context(), l.request(changes...))
	require.NoError(l.t, err)
	return export
}

func (l *lake) refused(text string, changes ...func(*client.ExportRequest)) (message string) {
	l.t.Helper()
	_, err := l.API.Export(l.t.Context(), l.request(changes...))
	require.ErrorContains(l.t, err, text)
	return err.Error()
}

func (l *lake) exports() []client.Export {
	return stack.Collect(l.t, l.API.Exports(l.t.Context(), l.to))
}

func (l *lake) delete(export client.Export, unregister bool) error {
	_, err := l.API.DeleteExport(l.t.Context(), export.ID, unregister)
	return err
}

// exported returns the paths of the files at the destination.
func (l *lake) exported() []string {
	return slices.DeleteFunc(l.Files(), func(path string) bool { return !strings.HasPrefix(path, stack.LocalPath(l.to)+"/") })
}

func (l *lake) registered(name string) ms.Table {
	l.t.Helper()
	return stack.Ask[ms.Table](l.athena, "get_table", "sales", name)
}

// eachLink visits every line of a registered table's manifests, with its partition's values.
func (l *lake) eachLink(name string, visit func(path string, values []string)) {
	l.t.Helper()
	registered := l.registered(name)
	partitions := []ms.Partition{{Storage: registered.Storage}}
	if len(registered.PartitionKeys) > 0 {
		partitions = stack.Ask[[]ms.Partition](l.athena, "get_partitions", "sales", name, int16(-1))
	}
	for _, partition := range partitions {
		manifests, err := filepath.Glob(strings.NewReplacer("[", `\[`, `\`, `\\`).Replace(stack.LocalPath(partition.Storage.Location)) + "/*")
		require.NoError(l.t, err)
		require.Len(l.t, manifests, 1, partition.Storage.Location)
		text, err := os.ReadFile(manifests[0])
		require.NoError(l.t, err)
		for line := range strings.Lines(string(text)) {
			visit(stack.LocalPath(strings.TrimSuffix(line, "\n")), partition.Values)
		}
	}
}

// sees reads an Iceberg table's export, matching columns by name.
func (l *lake) sees(name string, want ...string) {
	l.t.Helper()
	var rows []string
	idColumn := l.registered(name).Storage.Columns[0].Name
	l.eachLink(name, func(path string, values []string) {
		file, err := os.Open(path)
		require.NoError(l.t, err)
		defer file.Close()
		data, err := pqarrow.ReadTable(l.t.Context(), file, nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
		require.NoError(l.t, err)
		for batches := array.NewTableReader(data, 0); batches.Next(); {
			batch := batches.RecordBatch()
			for i := range int(batch.NumRows()) {
				value := func(column string) string {
					if at := batch.Schema().FieldIndices(column); at != nil && !batch.Column(at[0]).IsNull(i) {
						return batch.Column(at[0]).ValueStr(i)
					}
					return "__HIVE_DEFAULT_PARTITION__"
				}
				region := value("region")
				if values != nil {
					region = values[0]
				}
				rows = append(rows, strings.TrimSuffix(value(idColumn)+"/"+region, "/__HIVE_DEFAULT_PARTITION__"))
			}
		}
	})
	require.ElementsMatch(l.t, want, rows)
}

func (l *lake) eventually(what string, holds func() bool) {
	l.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(l.t, time.Now().Before(deadline), what)
	}
}
