package deltalog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

const (
	engineName = "Tarn"

	rowTracking  = "delta.rowTracking"
	clustering   = "delta.clustering"
	highestRowID = "rowIdHighWaterMark"
)

// ErrNoCommit means that no single commit that Delta's protocol allows leads from one state to the other.
var ErrNoCommit = errors.New("one Delta commit cannot make this change")

// Append adds rows that were written to another state, current, and reports whether they are valid here.
func (s *State) Append(written *Written, current *State) bool {
	if !written.OnlyAppends {
		return false
	}
	if len(written.added.Files)+len(written.added.txns) == 0 {
		return true
	}
	definition := keepingCounters(s.Metadata, current.Metadata)
	if !sameMetadata(definition, current.Metadata) || !current.Protocol.covers(s.Protocol) {
		return false
	}
	maps.Copy(s.Files, written.added.Files)
	maps.Copy(s.txns, written.added.txns)
	return true
}

// restore is the commit that takes current to goal, in the making.
type restore struct {
	current, goal *State
	// protocol is the one that holds afterwards.
	protocol *Protocol
	now      time.Time
	actions  []map[string]any
}

// Restore returns the commit that makes current's table read as goal, or nil if it does already.
// note says why, in the table's history.
func Restore(current, goal *State, note string, now time.Time) ([]byte, error) {
	return commitBetween(current, goal, note, func(map[string]any) {}, now)
}

// commitBetween lets describe change the commit's information.
func commitBetween(current, goal *State, note string, describe func(map[string]any), now time.Time) ([]byte, error) {
	if current.Metadata.ID != goal.Metadata.ID {
		return nil, ErrNoCommit
	}
	protocol, err := higherProtocol(current.Protocol, goal.Protocol)
	if err != nil {
		return nil, err
	}
	r := &restore{current: current, goal: goal, protocol: protocol, now: now}
	r.restoreStreams()
	err = cmp.Or(r.restoreDefinition(), r.restoreDomains(), r.checkRowIDs(), r.removeFiles(), r.addFiles())
	if err != nil || len(r.actions) == 0 {
		return nil, err
	}
	if err := cmp.Or(current.Protocol.checkWritable(), protocol.checkWritable()); err != nil {
		return nil, err
	}
	var lines bytes.Buffer
	info := r.commitInfo(note)
	describe(info)
	for _, action := range slices.Insert(r.actions, 0, map[string]any{"commitInfo": info}) {
		if err := json.NewEncoder(&lines).Encode(action); err != nil {
			return nil, err
		}
	}
	return lines.Bytes(), nil
}

func (r *restore) write(kind string, value any) {
	r.actions = append(r.actions, map[string]any{kind: value})
}

// nextCommitInfo describes a commit of Tarn's that follows this version.
func (s *State) nextCommitInfo(operation, note string, isBlindAppend bool, now time.Time) map[string]any {
	return map[string]any{
		"timestamp": now.UnixMilli(), "operation": operation, "operationParameters": map[string]string{},
		"readVersion": s.Version, "isolationLevel": "Serializable", "isBlindAppend": isBlindAppend,
		"engineInfo": engineName, "userMetadata": note,
	}
}

func (r *restore) commitInfo(note string) map[string]any {
	info := r.current.nextCommitInfo("RESTORE", note, false, r.now)
	if r.goal.Metadata.isSet(commitTimes) {
		info["inCommitTimestamp"] = max(r.now.UnixMilli(), r.current.commitTime+1)
	}
	if r.goal.Metadata.isSet("delta.enableRowTracking") {
		info["tags"] = map[string]string{"delta.rowTracking.preserved": "true"}
	}
	return info
}

func (r *restore) restoreDefinition() error {
	// That commit's timestamp would have to follow the time of the last one's file, which a copy changes.
	if r.goal.Metadata.isSet(commitTimes) && !r.current.Metadata.isSet(commitTimes) {
		return noCommit("it would enable in-commit timestamps")
	}
	if r.protocol != r.current.Protocol {
		r.write("protocol", r.protocol)
	}
	metadata := keepingCounters(r.goal.Metadata, r.current.Metadata)
	if !sameMetadata(metadata, r.current.Metadata) {
		r.write("metaData", metadata)
	}
	return nil
}

func (r *restore) restoreStreams() {
	current, goal := r.current.txns, r.goal.txns
	for _, app := range slices.Sorted(maps.Keys(goal)) {
		if !reflect.DeepEqual(current[app], goal[app]) {
			r.write("txn", goal[app])
		}
	}
	// Else a job that runs again would skip the batches that are undone.
	for _, app := range missingFrom(goal, current) {
		if current[app].Version != NoVersion {
			r.write("txn", txn{app, NoVersion})
		}
	}
}

func (r *restore) restoreDomains() error {
	for _, changed := range changedDomains(r.current.domains, r.goal.domains) {
		if strings.HasPrefix(changed.Name, "delta.") && changed.Name != rowTracking && changed.Name != clustering {
			return noCommit("it would change the domain %.100q, which Tarn does not know", changed.Name)
		}
		r.write("domainMetadata", changed)
	}
	return nil
}

// checkRowIDs refuses to give a file other row ids than the log has given it.
func (r *restore) checkRowIDs() error {
	given := map[string]*int64{}
	for _, file := range r.current.Files {
		name, _ := file.Name()
		given[name] = file.BaseRowID
	}
	for _, file := range r.goal.Files {
		name, _ := file.Name()
		id, isLive := given[name]
		if isLive && file.BaseRowID != nil && (id == nil || *id != *file.BaseRowID) {
			return noCommit("%s would get other row ids", name)
		}
	}
	return nil
}

func (r *restore) removeFiles() error {
	for _, key := range missingFrom(r.goal.Files, r.current.Files) {
		if r.current.Metadata.isSet("delta.appendOnly") || r.goal.Metadata.isSet("delta.appendOnly") {
			return noCommit("the table is append-only")
		}
		r.write("remove", removal{plainFile(*r.current.Files[key]), r.now.UnixMilli(), true, true})
	}
	return nil
}

func (r *restore) addFiles() error {
	tracksRows := r.protocol.supports("rowTracking") && !r.goal.Metadata.isSet("delta.rowTrackingSuspended")
	isClustered := r.protocol.supports("clustering")
	for _, key := range missingFrom(r.current.Files, r.goal.Files) {
		file := r.goal.Files[key]
		var add map[string]json.RawMessage
		if err := json.Unmarshal(file.raw, &add); err != nil {
			return err
		}
		// A checkpoint may hold the statistics in a parsed form alone.
		if add["stats"] == nil && (file.DeletionVector != nil || isClustered) {
			return noCommit("%s has no statistics", file.Path)
		}
		if tracksRows && file.BaseRowID == nil {
			return noCommit("%s has no row ids", file.Path)
		}
		// A file from a longer log is new to this one.
		if version := r.current.Version + 1; file.RowVersion != nil && *file.RowVersion > version {
			add["defaultRowCommitVersion"], _ = json.Marshal(version) // a number cannot fail
		}
		add["dataChange"] = json.RawMessage("true")
		r.write("add", add)
	}
	return nil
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

func changedDomains(current, goal map[string]*domain) (changed []domain) {
	for _, name := range missingFrom(goal, current) {
		if name != rowTracking {
			changed = append(changed, domain{name, current[name].Configuration, true})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(goal)) {
		old := current[name]
		if old == nil || *old != *goal[name] && (name != rowTracking || goal[name].rowIDs() > old.rowIDs()) {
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
