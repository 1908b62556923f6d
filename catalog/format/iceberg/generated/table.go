package generated

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	formatVersion = 2

	metadataName = "00000-state.metadata.json"
	listName     = "state-list.avro"
	manifestName = "state-manifest.avro"
	dataName     = "state.parquet"
)

func isOwn(name string) bool {
	return slices.Contains([]string{metadataName, listName, manifestName, dataName}, name)
}

// table is a table in the making.
type table struct {
	name, folder string
	time         time.Time
	files        map[string][]byte
	metadata     *metadata.Table
}

// asRecords spells rows as Arrow reads them from JSON.
func asRecords(columns []catalog.StateColumn, rows []catalog.StateRow) []map[string]any {
	records := make([]map[string]any, len(rows))
	for i, row := range rows {
		records[i] = make(map[string]any, len(columns))
		for j, value := range row {
			switch typed := value.(type) {
			case time.Time:
				value = nil
				if !typed.IsZero() {
					value = typed.UTC().Format("2006-01-02T15:04:05.999999Z")
				}
			case map[string]string:
				pairs := []map[string]string{}
				for _, key := range slices.Sorted(maps.Keys(typed)) {
					pairs = append(pairs, map[string]string{"key": key, "value": typed[key]})
				}
				value = pairs
			}
			records[i][columns[j].Name] = value
		}
	}
	return records
}

// schemaOf numbers the columns first, and then what is nested in them, as a new table does.
func schemaOf(columns []catalog.StateColumn) (*iceberg.Schema, error) {
	text, fields, next := iceberg.PrimitiveTypes.String, make([]iceberg.NestedField, len(columns)), len(columns)
	for i, column := range columns {
		switch column.Type {
		case List:
			next++
			fields[i].Type = &iceberg.ListType{ElementID: next, Element: text}
		case Map:
			next += 2
			fields[i].Type = &iceberg.MapType{KeyID: next - 1, KeyType: text, ValueID: next, ValueType: text}
		default:
			field := fmt.Appendf(nil, `{"id":1,"name":"x","required":false,"type":%q}`, column.Type)
			if err := json.Unmarshal(field, &fields[i]); err != nil {
				return nil, err
			}
		}
		fields[i].ID, fields[i].Name = i+1, column.Name
	}
	return iceberg.NewSchema(0, fields...), nil
}

func (t *table) fill(columns []catalog.StateColumn, records []byte, count int) error {
	schema, err := schemaOf(columns)
	if err != nil {
		return err
	}
	request := metadata.NewTableRequest{Location: t.folder, Properties: map[string]string{"gc.enabled": "false"}}
	described, err := json.Marshal(schema)
	if err := errors.Join(err, json.Unmarshal(described, &request.Schema)); err != nil {
		return err
	}
	t.metadata, err = metadata.NewTable(request, t.time)
	if err != nil {
		return err
	}
	// Clients refuse a table whose UUID has changed when they refresh it.
	t.metadata.UUID = uuid.NewSHA1(uuid.NameSpaceURL, []byte("tarn:"+t.name)).String()
	if count == 0 {
		return nil
	}
	snapshot, written, err := Append{
		Table: t.metadata, Schema: schema, Spec: *iceberg.UnpartitionedSpec, Records: records,
		DataPath: t.folder + "/" + dataName, ManifestPath: t.folder + "/" + manifestName,
		ListPath: t.folder + "/" + listName,
	}.Build(t.time)
	if err != nil {
		return err
	}
	t.files = written
	t.metadata.Snapshots, t.metadata.LastSequenceNumber = []*metadata.Snapshot{snapshot}, snapshot.SequenceNumber
	t.metadata.Refs[metadata.MainBranch] = metadata.Ref{SnapshotID: snapshot.ID, Type: "branch"}
	t.metadata.Succeed(nil, "", t.time)
	return t.metadata.Validate()
}

func (t *table) write(ctx context.Context, store *files.Store) (*metafile.File, error) {
	file := &metafile.File{Location: t.folder + "/" + metadataName, Table: t.metadata, JSON: t.metadata.Marshal()}
	t.files[file.Location] = file.JSON
	group, ctx := parallel.New(ctx, len(t.files))
	for location, content := range t.files {
		group.Go(func() error { return store.Write(ctx, location, content) })
	}
	return file, group.Wait()
}
