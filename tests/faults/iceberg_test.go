//go:build faults

package faults

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/assert"

	api "github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// idKey is where a snapshot's summary has the id of its write. An Iceberg table's ledger is its lineage.
const idKey = "write"

func tablePath(revision, table string) string {
	return "/iceberg/v1/" + revision + stack.TablePath(namespace+"."+table)
}

// call makes a request over HTTP, and says what its reply allows a client to conclude.
func (c *client) call(op *operation, method, path string, body, result any) bool {
	reply, err := c.server.Try(method, path, body, api.AuthorHeader, op.id)
	switch {
	case err != nil:
		op.outcome, op.problem = unknown, err.Error()
		return false
	case reply.Err() == nil:
		op.outcome = acknowledged
		return result == nil || assert.NoError(c.t, json.Unmarshal(reply.Body, result))
	case reply.Status == http.StatusConflict && op.kind.isConditional():
		op.outcome = conflicted
	case reply.Header.Get("Retry-After") != "":
		op.outcome = refused
	case reply.Status >= http.StatusInternalServerError:
		op.outcome = unknown
	default:
		op.outcome = refused
		c.t.Errorf("%s %s was a good request, and got %v", method, path, reply.Err())
	}
	op.problem = reply.Err().Error()
	return false
}

// callAside is call for a request that is no part of main's history.
func (c *client) callAside(method, path string, body, result any) bool {
	return c.call(&operation{id: "aside"}, method, path, body, result)
}

func ledgerOf(table stack.Table) (ids []string) {
	writes := map[int64]string{}
	for _, snapshot := range table.Metadata.Snapshots {
		writes[snapshot.ID] = snapshot.Summary[idKey]
	}
	for _, snapshot := range slices.Backward(table.Lineage()) {
		ids = append(ids, writes[snapshot])
	}
	return ids
}

func (c *client) load(l ledger, name string) (table stack.Table, read operation) {
	read = c.record(operation{kind: reading, ledger: l.name}, func(op *operation) {
		c.call(op, http.MethodGet, tablePath("main", name), nil, &table)
		op.seen = ledgerOf(table)
	})
	return table, read
}

// compareAtHead reads all of a ledger's tables at one commit, where they must agree.
func (c *client) compareAtHead(l ledger) {
	head, err := c.server.API.Resolve(c.t.Context(), "main")
	var first, second stack.Table
	if err == nil && c.callAside(http.MethodGet, tablePath(head.ID, l.tables[0]), nil, &first) &&
		c.callAside(http.MethodGet, tablePath(head.ID, l.tables[1]), nil, &second) {
		assert.Equal(c.t, ledgerOf(first), ledgerOf(second), "commit %s has half of a change to %s", head.ID, l.name)
	}
}

// commit appends to all of a ledger's tables in one request.
func (c *client) commit(kind kind, l ledger) {
	write := operation{kind: kind, ledger: l.name, id: c.newID()}
	var commits []stack.Commit
	for i, name := range l.tables {
		table, read := c.load(l, name)
		if read.outcome != acknowledged || i > 0 && !slices.Equal(read.seen, write.seen) {
			return
		}
		write.seen, commits = read.seen, append(commits, c.prepareAppend(table, write.id).To(namespace+"."+name))
	}
	c.record(write, func(op *operation) {
		if kind == appending {
			c.call(op, http.MethodPost, tablePath("main", l.tables[0]), commits[0], nil)
		} else {
			c.call(op, http.MethodPost, "/iceberg/v1/main/transactions/commit", stack.Transaction(commits...), nil)
		}
	})
}

// merge appends to a ledger's tables one by one on a new branch, and merges that into whatever main has become.
func (c *client) merge(l ledger) {
	id := c.newID()
	if !c.callAside(http.MethodPost, "/api/v1/branches", api.NewRef{Name: id, From: "main"}, nil) {
		return
	}
	defer c.callAside(http.MethodDelete, "/api/v1/branches/"+id, nil, nil)
	for _, name := range l.tables {
		var table stack.Table
		if !c.callAside(http.MethodGet, tablePath(id, name), nil, &table) || !c.callAside(http.MethodPost, tablePath(id, name), c.prepareAppend(table, id), nil) {
			return
		}
	}
	c.record(operation{kind: merging, ledger: l.name, id: id}, func(op *operation) {
		c.call(op, http.MethodPost, "/api/v1/merge", api.MergeRequest{Source: id, Target: "main"}, nil)
	})
}

func (c *client) prepareAppend(table stack.Table, id string) stack.Commit {
	commit := table.NextAppend()
	commit.Snapshot.Summary[idKey] = id
	assert.NoError(c.t, c.writeFiles(table, commit.Snapshot))
	return commit
}

// writeFiles stores a data file, its manifest, and a list of that and the parent's manifests.
func (c *client) writeFiles(table stack.Table, snapshot *stack.Snapshot) error {
	stem := fmt.Sprintf("s3://%s/%s/%d", clientBucket, table.Metadata.UUID, snapshot.ID)
	snapshot.ManifestList = stem + "-list.avro"
	row := []byte("no one reads this")
	file, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, stem+".parquet", iceberg.ParquetFile, nil, nil, nil, 1, int64(len(row)))
	if err != nil {
		return err
	}
	// Its bounds clear it, so that a merge need not compare it with other appends.
	bounds := map[int][]byte{1: binary.LittleEndian.AppendUint64(nil, uint64(snapshot.ID))}
	file.LowerBoundValues(bounds).UpperBoundValues(bounds).NullValueCounts(map[int]int64{1: 0})
	var manifest, list bytes.Buffer
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	entries := []iceberg.ManifestEntry{iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &snapshot.ID, nil, nil, file.Build())}
	added, err := iceberg.WriteManifest(stem+".avro", &manifest, 2, *iceberg.UnpartitionedSpec, schema, snapshot.ID, entries)
	if err != nil {
		return err
	}
	earlier, err := c.manifestsOf(table, snapshot.Parent)
	if err != nil {
		return err
	}
	err = iceberg.WriteManifestList(2, &list, snapshot.ID, snapshot.Parent, &snapshot.SequenceNumber, 0, append(earlier, added))
	return errors.Join(err, c.store.put(stem+".parquet", row), c.store.put(stem+".avro", manifest.Bytes()), c.store.put(snapshot.ManifestList, list.Bytes()))
}

func (c *client) manifestsOf(table stack.Table, id *int64) ([]iceberg.ManifestFile, error) {
	i := slices.IndexFunc(table.Metadata.Snapshots, func(s stack.Snapshot) bool { return id != nil && s.ID == *id })
	if i < 0 {
		return nil, nil
	}
	list, err := c.store.get(table.Metadata.Snapshots[i].ManifestList)
	if err != nil {
		return nil, err
	}
	return iceberg.ReadManifestList(bytes.NewReader(list))
}
