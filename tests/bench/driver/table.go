package driver

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// table is an Iceberg table with one writer, who therefore knows its state without loading it.
type table struct {
	path, location string
	snapshots      int
	current        int64
	body           []byte
}

// freshName returns a name that no earlier run has used.
func freshName(kind string) string { return fmt.Sprintf("%s_%x", kind, rand.Uint64()) }

// appendSnapshots commits n appends at once, and returns the reply. Their manifest lists do not exist.
func (t *table) appendSnapshots(c *restClient, n int) ([]byte, error) {
	id, parent := t.current, "null"
	if id != 0 {
		parent = strconv.FormatInt(id, 10)
	}
	body := fmt.Appendf(t.body[:0], `{"requirements":[{"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":%s}],"updates":[`, parent)
	for sequence := t.snapshots + 1; sequence <= t.snapshots+n; sequence++ {
		body = append(body, `{"action":"add-snapshot","snapshot":{`...)
		if id != 0 {
			body = fmt.Appendf(body, `"parent-snapshot-id":%d,`, id)
		}
		id = rand.Int64() | 1
		body = fmt.Appendf(body, `"snapshot-id":%d,"sequence-number":%d,"timestamp-ms":%d,"schema-id":0,`+
			`"manifest-list":"%s/metadata/snap-%[1]d.avro","summary":{"operation":"append","added-data-files":"1",`+
			`"added-records":"1000","added-files-size":"100000","total-data-files":"%[2]d","total-records":"%[2]d000",`+
			`"total-files-size":"%[2]d00000"}}},{"action":"set-snapshot-ref","ref-name":"main","type":"branch","snapshot-id":%[1]d},`,
			id, sequence, time.Now().UnixMilli(), t.location)
	}
	body = append(body[:len(body)-1], "]}"...)
	t.body = body
	reply, err := c.post(t.path, t.body)
	if err != nil {
		return nil, err
	}
	if got := member(reply, `"current-snapshot-id"`); string(got) != strconv.FormatInt(id, 10) {
		return nil, fmt.Errorf("after a commit of snapshot %d the current one is %q", id, got)
	}
	t.current, t.snapshots = id, t.snapshots+n
	return reply, nil
}
