package deltalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
)

const (
	childName      = "delta-checkpoint"
	checkpointRows = 4096
)

var checkpointActions = []string{"add", "remove", "metaData", "protocol", "txn", "domainMetadata", "sidecar"}

func init() { childprocess.Serve(childName, emitCheckpoint) }

// emitCheckpoint spells a Parquet checkpoint as the lines of a commit. It runs in a child process.
func emitCheckpoint(host *childprocess.Host, location string) (bool, error) {
	remote, err := host.Open(location)
	if err != nil {
		return false, err
	}
	if err := emitRows(host, remote); err != nil {
		return false, unreadable("the checkpoint %s is damaged: %v", location, err)
	}
	return true, nil
}

func emitRows(host *childprocess.Host, remote *io.SectionReader) error {
	parquet, err := file.NewParquetReader(remote)
	if err != nil {
		return err
	}
	var columns []int
	for i := range parquet.MetaData().Schema.NumColumns() {
		// The parsed statistics and values repeat what others hold as text, in types that a commit lacks.
		path := parquet.MetaData().Schema.Column(i).ColumnPath()
		isAction := len(path) > 1 && slices.Contains(checkpointActions, path[0])
		if isAction && !strings.HasSuffix(path[1], "_parsed") || path.String() == "add.stats_parsed.numRecords" {
			columns = append(columns, i)
		}
	}
	if columns == nil {
		return errors.New("it has no actions")
	}
	properties := pqarrow.ArrowReadProperties{BatchSize: checkpointRows}
	reader, err := pqarrow.NewFileReader(parquet, properties, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	batches, err := reader.GetRecordReader(context.Background(), columns, nil)
	if err != nil {
		return err
	}
	for batches.Next() {
		var lines bytes.Buffer
		rows := array.RecordToStructArray(batches.RecordBatch())
		for i := range rows.Len() {
			if err := json.NewEncoder(&lines).Encode(withRowCount(valueAt(rows, i))); err != nil {
				return err
			}
		}
		if _, err := host.Write(lines.Bytes()); err != nil {
			return err
		} else if err := host.Emit(); err != nil {
			return err
		}
	}
	if err := batches.Err(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// withRowCount gives a file that has only parsed statistics its count of rows, which a deletion vector needs.
func withRowCount(row any) any {
	actions, _ := row.(map[string]any)
	add, _ := actions["add"].(map[string]any)
	parsed, _ := add["stats_parsed"].(map[string]any)
	if add["stats"] == nil && parsed["numRecords"] != nil {
		add["stats"] = fmt.Sprintf(`{"numRecords":%v}`, parsed["numRecords"])
	}
	delete(add, "stats_parsed")
	return row
}

// valueAt gives a map as an object, and leaves out the null fields of a struct.
func valueAt(values arrow.Array, i int) any {
	if values.IsNull(i) {
		return nil
	}
	object := map[string]any{}
	switch typed := values.(type) {
	case *array.Struct:
		for f, field := range typed.DataType().(*arrow.StructType).Fields() {
			if value := valueAt(typed.Field(f), i); value != nil {
				object[field.Name] = value
			}
		}
		return object
	case *array.Map:
		for at, end := typed.ValueOffsets(i); at < end; at++ {
			key, _ := valueAt(typed.Keys(), int(at)).(string)
			object[key] = valueAt(typed.Items(), int(at))
		}
		return object
	case array.ListLike:
		list := []any{}
		for at, end := typed.ValueOffsets(i); at < end; at++ {
			list = append(list, valueAt(typed.ListValues(), int(at)))
		}
		return list
	case *array.Binary: // some writers do not mark their strings
		return typed.ValueString(i)
	}
	return values.GetOneForMarshal(i)
}
