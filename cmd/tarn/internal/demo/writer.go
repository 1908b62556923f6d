package demo

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/generated"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/storage/files"
)

const maxManifestBytes = 1 << 20

type object = map[string]any

// writer is an Iceberg REST client for the shop on one branch.
type writer struct {
	http           *http.Client
	server, branch string
	files          *files.Store
}

func (w writer) call(ctx context.Context, method, path string, body any) ([]byte, error) {
	sent, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	address := w.server + "/iceberg/" + w.branch + "/v1/namespaces" + path
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(sent))
	if err != nil {
		return nil, err
	}
	request.Header.Set(client.AuthorHeader, author)
	reply, err := w.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, reply.Status, text)
	}
	return text, err
}

func (w writer) post(ctx context.Context, path string, body object) error {
	_, err := w.call(ctx, http.MethodPost, path, body)
	return err
}

// commit requires nothing, since Tarn refuses a snapshot that was not built on the table's current one.
func (w writer) commit(ctx context.Context, name string, updates ...object) error {
	return w.post(ctx, tables+"/"+name, object{"requirements": []object{}, "updates": updates})
}

// load begins an append to a table as it is now.
func (w writer) load(ctx context.Context, name string) (next generated.Append, err error) {
	text, err := w.call(ctx, http.MethodGet, tables+"/"+name, nil)
	if err != nil {
		return next, err
	}
	var whole struct{ Metadata json.RawMessage }
	var layout struct {
		Metadata struct {
			Schemas []*iceberg.Schema
			Specs   []iceberg.PartitionSpec `json:"partition-specs"`
		}
	}
	if err := errors.Join(json.Unmarshal(text, &whole), json.Unmarshal(text, &layout)); err != nil {
		return next, err
	}
	next.Table, err = metadata.ParseTable(whole.Metadata)
	if err != nil {
		return next, err
	}
	next.Schema, next.Spec = layout.Metadata.Schemas[next.Table.CurrentSchemaID], layout.Metadata.Specs[0]
	parent := next.Table.CurrentSnapshot()
	if parent == nil {
		return next, nil
	}
	list, err := w.files.Read(ctx, parent.ManifestList, maxManifestBytes)
	if err == nil {
		next.Manifests, err = iceberg.ReadManifestList(bytes.NewReader(list))
	}
	return next, err
}

// append commits rows as one data file, in the partition that has the given values.
func (w writer) append(ctx context.Context, name string, rows []row, partition ...any) error {
	next, err := w.load(ctx, name)
	if err != nil {
		return err
	}
	return w.write(ctx, name, next, rows, partition)
}

// rewrite commits rows in place of all that a table without partitions has, as a copy-on-write update does.
func (w writer) rewrite(ctx context.Context, name string, rows []row) error {
	next, err := w.load(ctx, name)
	if err != nil {
		return err
	}
	for _, manifest := range next.Manifests {
		content, err := w.files.Read(ctx, manifest.FilePath(), maxManifestBytes)
		if err != nil {
			return err
		}
		live, err := iceberg.ReadManifest(manifest, bytes.NewReader(content), true)
		if err != nil {
			return err
		}
		next.Replaced = append(next.Replaced, live...)
	}
	next.Manifests = nil
	return w.write(ctx, name, next, rows, nil)
}

func (w writer) write(ctx context.Context, name string, next generated.Append, rows []row, partition []any) error {
	records := make([]object, len(rows))
	for i, values := range rows {
		records[i] = object{}
		for j, value := range values {
			records[i][next.Schema.Field(j).Name] = value
		}
	}
	next.Records, _ = json.Marshal(records) // numbers and strings cannot fail
	next.Partition = map[int]any{}
	for i, value := range partition {
		next.Partition[next.Spec.Field(i).FieldID] = value
	}
	id, folder := rand.Text(), next.Table.Properties["write.metadata.path"]
	next.DataPath = next.Table.Properties["write.data.path"] + "/" + id + ".parquet"
	next.ManifestPath, next.ListPath = folder+"/"+id+"-m0.avro", folder+"/snap-"+id+".avro"
	s, written, err := next.Build(time.Now())
	if err != nil {
		return err
	}
	for location, content := range written {
		if err := w.files.Write(ctx, location, content); err != nil {
			return err
		}
	}
	snapshot := object{
		"snapshot-id": s.ID, "sequence-number": s.SequenceNumber, "timestamp-ms": s.TimestampMS,
		"schema-id": s.SchemaID, "manifest-list": s.ManifestList, "summary": s.Summary,
	}
	if s.ParentID != nil {
		snapshot["parent-snapshot-id"] = s.ParentID
	}
	return w.commit(ctx, name, object{"action": "add-snapshot", "snapshot": snapshot},
		object{"action": "set-snapshot-ref", "ref-name": metadata.MainBranch, "type": "branch", "snapshot-id": s.ID})
}
