package stack

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// Table is the part of a loaded table that tests look at.
type Table struct {
	MetadataLocation string `json:"metadata-location"`
	Metadata         struct {
		UUID               string            `json:"table-uuid"`
		FormatVersion      int               `json:"format-version"`
		Location           string            `json:"location"`
		Properties         map[string]string `json:"properties"`
		LastSequenceNumber int64             `json:"last-sequence-number"`
		NextRowID          int64             `json:"next-row-id"`
		Snapshots          []Snapshot        `json:"snapshots"`
		Refs               map[string]struct {
			SnapshotID *int64 `json:"snapshot-id"`
		} `json:"refs"`
	} `json:"metadata"`
}

// Folder returns the table's real location, of which engines are served an empty subfolder.
func (t Table) Folder() string { return folderOf(t.Metadata.Location) }

// AsStored undoes what serving does to a table that has no write paths of its own.
func (t Table) AsStored() Table {
	t.Metadata.Location = t.Folder()
	t.Metadata.Properties = maps.Clone(t.Metadata.Properties)
	delete(t.Metadata.Properties, "write.data.path")
	delete(t.Metadata.Properties, "write.metadata.path")
	return t
}

func folderOf(served string) string { return strings.TrimSuffix(served, "/tarn.empty") }

// Snapshot is an Iceberg snapshot.
type Snapshot struct {
	ID             int64             `json:"snapshot-id"`
	Parent         *int64            `json:"parent-snapshot-id,omitempty"`
	SequenceNumber int64             `json:"sequence-number"`
	TimestampMS    int64             `json:"timestamp-ms"`
	ManifestList   string            `json:"manifest-list"`
	Summary        map[string]string `json:"summary"`
	FirstRowID     *int64            `json:"first-row-id,omitempty"`
	AddedRows      *int64            `json:"added-rows,omitempty"`
}

// Lineage returns the ids of the current snapshot and its ancestors, newest first.
func (t Table) Lineage() (ids []int64) {
	parents := map[int64]*int64{}
	for _, snapshot := range t.Metadata.Snapshots {
		parents[snapshot.ID] = snapshot.Parent
	}
	for id := t.Metadata.Refs["main"].SnapshotID; id != nil; id = parents[*id] {
		ids = append(ids, *id)
	}
	return ids
}

// Commit is the body of a commit to one table.
type Commit struct {
	Identifier   Object   `json:"identifier,omitempty"`
	Requirements []Object `json:"requirements"`
	Updates      []Object `json:"updates"`
	// Snapshot is the one that the updates add, if any.
	Snapshot *Snapshot `json:"-"`
}

// NextAppend returns the commit that appends a snapshot to the table as it was loaded. The snapshot's
// manifest list does not exist: use IcebergGo where files are read.
func (t Table) NextAppend() Commit {
	id, parent := rand.Int64(), t.Metadata.Refs["main"].SnapshotID
	snapshot := &Snapshot{
		ID: id, Parent: parent, TimestampMS: time.Now().UnixMilli(), Summary: map[string]string{"operation": "append"},
		ManifestList: fmt.Sprintf("%s/metadata/snap-%d.avro", t.Folder(), id),
	}
	if t.Metadata.FormatVersion >= 2 {
		snapshot.SequenceNumber = t.Metadata.LastSequenceNumber + 1
	}
	if t.Metadata.FormatVersion >= 3 {
		snapshot.FirstRowID, snapshot.AddedRows = new(t.Metadata.NextRowID), new(int64(1))
	}
	return Commit{
		Snapshot:     snapshot,
		Requirements: []Object{{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": parent}},
		Updates: []Object{
			{"action": "add-snapshot", "snapshot": snapshot},
			{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": id},
		},
	}
}

// To names the commit's table in its body, as a transaction needs.
func (c Commit) To(name string) Commit {
	c.Identifier = Identifier(name)
	return c
}

// Transaction is the body of a commit to several tables.
func Transaction(commits ...Commit) Object { return Object{"table-changes": commits} }

// SetProperties is the update that sets properties, given as keys and values in turn.
func SetProperties(properties ...string) Object {
	return Object{"action": "set-properties", "updates": pairs(properties)}
}

// TryAppend appends a snapshot as an engine does, starting over after each conflict, and returns its id.
func (r *REST) TryAppend(name string) (int64, error) {
	for {
		table, err := r.TryLoad(name)
		if err != nil {
			return 0, err
		}
		commit := table.NextAppend()
		reply, err := r.Try(http.MethodPost, TablePath(name), commit)
		if err != nil {
			return 0, err
		}
		if reply.Status != http.StatusConflict {
			return commit.Snapshot.ID, reply.Err()
		}
	}
}

// Append is TryAppend for an append that must succeed.
func (r *REST) Append(name string) int64 {
	r.client.tb.Helper()
	id, err := r.TryAppend(name)
	require.NoError(r.client.tb, err)
	return id
}
