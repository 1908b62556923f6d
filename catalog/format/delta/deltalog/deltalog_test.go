package deltalog

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	protocol = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`
	metadata = `{"metaData":{"id":"t","configuration":{"delta.columnMapping.maxColumnId":"2"}}}`
)

// logOf stores commits, each given as its lines.
func logOf(t *testing.T, commits ...string) (*files.Store, Log) {
	storage, err := files.Open(t.Context(), files.Config{Warehouse: t.TempDir()})
	require.NoError(t, err)
	log := Log{}
	for version, commit := range commits {
		name := CommitName(int64(version))
		log[name] = storage.Warehouse() + "/" + name
		require.NoError(t, storage.Write(t.Context(), log[name], []byte(commit)))
	}
	return storage, log
}

func stateOf(t *testing.T, commits ...string) *State {
	storage, log := logOf(t, commits...)
	state, err := Read(t.Context(), storage, log)
	require.NoError(t, err)
	return state
}

func TestTheSegmentStartsAtTheNewestWholeCheckpoint(t *testing.T) {
	log := Log{}
	for _, name := range []string{
		"2.json", "3.json", "4.json", "2.checkpoint.0000000001.0000000002.parquet", "2.checkpoint.0000000002.0000000002.parquet",
		"4.checkpoint.0000000002.0000000002.parquet", "5.checkpoint.parquet", "4.crc",
	} {
		log[LogFolder+strings.Repeat("0", 19)+name] = name
	}
	names, err := log.Segment()
	require.NoError(t, err)
	require.Len(t, names, 4)
	require.Equal(t, []string{CommitName(3), CommitName(4)}, names[2:])

	delete(log, names[0])
	_, err = log.Segment()
	require.ErrorContains(t, err, "lacks version 0")
}

func TestRestoreUndoesAllButTheCounters(t *testing.T) {
	first := protocol + metadata + `{"add":{"path":"a%20b","stats":"{}","tags":{"x":"y"}}}{"txn":{"appId":"old","version":1}}`
	later := strings.Replace(metadata, `"2"`, `"3","new":"1"`, 1) + `{"txn":{"appId":"old","version":2}}{"txn":{"appId":"new","version":7}}` +
		`{"add":{"path":"a b","deletionVector":{"storageType":"i","pathOrInlineDv":"x"}}}{"remove":{"path":"a%20b"}}{"add":{"path":"c"}}`
	goal := stateOf(t, first)
	commit, err := Restore(stateOf(t, first, later), goal, "", time.Now())
	require.NoError(t, err)

	restored := stateOf(t, first, later, string(commit))
	require.Equal(t, []string{"a b"}, restored.Names())
	require.JSONEq(t, `{"path":"a%20b","stats":"{}","tags":{"x":"y"},"dataChange":true}`, string(restored.Files["a b"].raw))
	require.Equal(t, map[string]string{maxColumnID: "3"}, restored.Metadata.Configuration)
	require.Equal(t, map[string]*txn{"old": {"old", 1}, "new": {"new", NoVersion}}, restored.txns)

	again, err := Restore(restored, goal, "", time.Now())
	require.NoError(t, err)
	require.Nil(t, again)
}

func TestOnlyABlindAppendCountsAsOne(t *testing.T) {
	for info, isAppend := range map[string]bool{
		`{"isBlindAppend":true}`: true, `"anything"`: true,
		`{"isBlindAppend":false}`: false, `{"operation":"MERGE"}`: false, `{"operationParameters":{"mode":"Overwrite"}}`: false,
	} {
		storage, log := logOf(t, `{"commitInfo":`+info+`}{"add":{"path":"a"}}`)
		written, err := ReadWritten(t.Context(), storage, log, []string{CommitName(0)})
		require.NoError(t, err)
		require.Equal(t, isAppend, written.OnlyAppends, info)
	}
}

func TestAnUnknownReaderFeatureIsRefused(t *testing.T) {
	storage, log := logOf(t, metadata+`{"protocol":{"minReaderVersion":3,"readerFeatures":["catalogManaged"]}}`)
	_, err := Read(t.Context(), storage, log)
	require.ErrorContains(t, err, "catalogManaged")
}
