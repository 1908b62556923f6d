package delta

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"
)

const (
	maxColumnID     = "delta.columnMapping.maxColumnId"
	commitTimes     = "delta.enableInCommitTimestamps"
	rowTracking     = "delta.rowTracking"
	highestRowID    = "rowIdHighWaterMark"
	restoreEngine   = "Tarn"
	restoreActivity = "RESTORE"
)

// ErrNoCommit means that no single commit leads from one state to the other.
var ErrNoCommit = errors.New("one Delta commit cannot make this change")

// Append adds rows that were written to another state, current, and reports whether they are valid here.
func (s *State) Append(written *Written, current *State) bool {
	if len(written.added.Files)+len(written.added.txns) == 0 && written.OnlyAppends {
		return true
	} else if !written.OnlyAppends || !sameMetadata(keepingCounters(s.Metadata, current.Metadata), current.Metadata) || !reflect.DeepEqual(s.Protocol, current.Protocol) {
		return false
	}
	maps.Copy(s.Files, written.added.Files)
	maps.Copy(s.txns, written.added.txns)
	return true
}

// Restore returns the commit that makes current's table read as goal, or nil if it does already.
// note says why, in the table's history.
func Restore(current, goal *State, note string, now time.Time) ([]byte, error) {
	if current.Metadata.ID != goal.Metadata.ID {
		return nil, ErrNoCommit
	}
	var lines bytes.Buffer
	write := func(kind string, value any) {
		_ = json.NewEncoder(&lines).Encode(map[string]any{kind: value}) // all of it was decoded from JSON
	}
	info := map[string]any{
		"timestamp": now.UnixMilli(), "operation": restoreActivity, "operationParameters": map[string]string{}, "readVersion": current.Version,
		"isolationLevel": "Serializable", "isBlindAppend": false, "engineInfo": restoreEngine, "userMetadata": note,
	}
	if goal.Metadata.Configuration[commitTimes] == "true" {
		info["inCommitTimestamp"] = now.UnixMilli()
	}
	write("commitInfo", info)
	empty := lines.Len()

	if !reflect.DeepEqual(current.Protocol, goal.Protocol) {
		write("protocol", goal.Protocol)
	}
	if metadata := keepingCounters(goal.Metadata, current.Metadata); !sameMetadata(metadata, current.Metadata) {
		write("metaData", metadata)
	}
	for _, app := range slices.Sorted(maps.Keys(goal.txns)) {
		if !reflect.DeepEqual(current.txns[app], goal.txns[app]) {
			write("txn", goal.txns[app])
		}
	}
	// Else a job that runs again would skip the batches that are undone.
	for _, app := range missingFrom(goal.txns, current.txns) {
		if current.txns[app].Version != NoVersion {
			write("txn", txn{app, NoVersion})
		}
	}
	for _, changed := range changedDomains(current.domains, goal.domains) {
		write("domainMetadata", changed)
	}
	for _, key := range missingFrom(goal.Files, current.Files) {
		write("remove", removal{plainFile(*current.Files[key]), now.UnixMilli(), true, true})
	}
	for _, key := range missingFrom(current.Files, goal.Files) {
		var add map[string]json.RawMessage
		if err := json.Unmarshal(goal.Files[key].raw, &add); err != nil {
			return nil, err
		}
		// A deletion vector needs the count of rows, which a checkpoint may hold in a parsed form alone.
		if goal.Files[key].DeletionVector != nil && add["stats"] == nil {
			return nil, ErrNoCommit
		}
		add["dataChange"] = json.RawMessage("true")
		write("add", add)
	}
	if lines.Len() == empty {
		return nil, nil
	}
	return lines.Bytes(), nil
}

type plainFile File

type removal struct {
	plainFile
	Time       int64 `json:"deletionTimestamp"`
	DataChange bool  `json:"dataChange"`
	IsExtended bool  `json:"extendedFileMetadata"`
}

// missingFrom returns, in order, the keys that only the second map has.
func missingFrom[V any](some, all map[string]*V) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool { return some[key] != nil })
}

// keepingCounters returns goal without its nulls, and so that no column id is given out twice.
func keepingCounters(goal, current *Metadata) *Metadata {
	kept := filled(goal)
	own, _ := strconv.Atoi(kept.Configuration[maxColumnID])
	if other, _ := strconv.Atoi(current.Configuration[maxColumnID]); own > 0 && other > own {
		kept.Configuration[maxColumnID] = current.Configuration[maxColumnID]
	}
	return kept
}

func filled(metadata *Metadata) *Metadata {
	m := *metadata
	m.Configuration, m.Format.Options = maps.Collect(maps.All(m.Configuration)), maps.Collect(maps.All(m.Format.Options))
	m.PartitionColumns = append([]string{}, m.PartitionColumns...)
	return &m
}

func sameMetadata(a, b *Metadata) bool { return reflect.DeepEqual(filled(a), filled(b)) }

func changedDomains(current, goal map[string]*domain) (changed []domain) {
	for _, name := range missingFrom(goal, current) {
		if name != rowTracking {
			changed = append(changed, domain{name, current[name].Configuration, true})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(goal)) {
		if old := current[name]; old == nil || *old != *goal[name] && (name != rowTracking || goal[name].rowIDs() > old.rowIDs()) {
			changed = append(changed, *goal[name])
		}
	}
	return changed
}

func (d *domain) rowIDs() int64 {
	var marks map[string]int64
	_ = json.Unmarshal([]byte(d.Configuration), &marks) // what cannot be read is no reason to keep it
	return marks[highestRowID]
}
