package deltalog

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	addA    = `{"add":{"path":"a"}}`
	addB    = `{"add":{"path":"b"}}`
	removeA = `{"remove":{"path":"a"}}`
)

func withFeatures(names ...string) string {
	return fmt.Sprintf(`{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["%s"]}}`,
		strings.Join(names, `","`))
}

func withProperties(pairs string) string {
	return `{"metaData":{"id":"t","configuration":{` + pairs + `}}}`
}

func withIdentity(step int, mark string) string {
	schema := fmt.Sprintf(`{"type":"struct","fields":[{"name":"id","type":"long","nullable":false,`+
		`"metadata":{"delta.identity.start":1,"delta.identity.step":%d%s}}]}`, step, mark)
	return fmt.Sprintf(`{"metaData":{"id":"t","schemaString":%q}}`, schema)
}

// undo returns the commit that undoes later, and the state after it, which must need no further commit.
func undo(t *testing.T, first, later string) (string, *State) {
	t.Helper()
	goal := stateOf(t, first)
	commit, err := Restore(stateOf(t, first, later), goal, "", time.UnixMilli(1000))
	require.NoError(t, err)
	restored := stateOf(t, first, later, string(commit))
	again, err := Restore(restored, goal, "", time.Now())
	require.NoError(t, err)
	require.Nil(t, again)
	return string(commit), restored
}

func TestRestoreNeverLowersTheProtocol(t *testing.T) {
	first, raised := protocol+metadata+addA, withFeatures("appendOnly", "invariants", "changeDataFeed")
	_, restored := undo(t, first, raised+addB)
	require.Equal(t, stateOf(t, first, raised).Protocol, restored.Protocol)
	require.True(t, stateOf(t, first).Append(&Written{OnlyAppends: true, added: stateOf(t, first, addB)}, restored))

	commit, err := Restore(stateOf(t, first), stateOf(t, first, raised), "", time.Now())
	require.NoError(t, err)
	require.Equal(t, restored.Protocol, stateOf(t, first, string(commit)).Protocol)
}

func TestRestoreKeepsTheHighWaterMarkOfAnIdentityColumn(t *testing.T) {
	mark := func(value int64) string { return fmt.Sprintf(`,"delta.identity.highWaterMark":%d`, value) }
	const large = 1<<60 + 1
	for _, c := range []struct {
		step            int
		goal, now, want string
	}{
		{1, mark(3), mark(large), mark(large)},
		{1, "", mark(5), mark(5)},
		{1, mark(9), mark(5), mark(9)},
		{-1, mark(-3), mark(-8), mark(-8)},
	} {
		_, restored := undo(t, protocol+withIdentity(c.step, c.goal), withIdentity(c.step, c.now)+addB)
		require.Contains(t, restored.Metadata.Schema, c.want[1:])
	}
}

func TestRestoreKeepsCommitTimestampsInOrder(t *testing.T) {
	enabledAt := func(version string) string {
		return withProperties(`"delta.enableInCommitTimestamps":"TRUE",` +
			`"delta.inCommitTimestampEnablementVersion":"` + version + `"`)
	}
	commit, restored := undo(t, withFeatures("inCommitTimestamp")+enabledAt("0"),
		`{"commitInfo":{"inCommitTimestamp":5000}}`+enabledAt("1")+addB)
	var first struct {
		CommitInfo struct{ InCommitTimestamp int64 }
	}
	require.NoError(t, json.NewDecoder(strings.NewReader(commit)).Decode(&first))
	require.EqualValues(t, 5001, first.CommitInfo.InCommitTimestamp)
	require.Equal(t, "1", restored.Metadata.Configuration["delta.inCommitTimestampEnablementVersion"])
}

func TestRemovalsCarryTheirRowIDs(t *testing.T) {
	commit, _ := undo(t, withFeatures("rowTracking", "domainMetadata")+metadata,
		`{"add":{"path":"b","baseRowId":0,"defaultRowCommitVersion":1}}`)
	require.Contains(t, commit, `"baseRowId":0,"defaultRowCommitVersion":1`)
}

func TestNoCommitIsWrittenThatTheProtocolForbids(t *testing.T) {
	plain, tracked := protocol+metadata+addA, withFeatures("appendOnly", "invariants", "rowTracking", "domainMetadata")
	for name, commits := range map[string][2]string{
		"unknown writer feature": {withFeatures("somethingNew") + metadata, addB},
		"newer writer version":   {plain, `{"protocol":{"minReaderVersion":1,"minWriterVersion":8}}` + addB},
		"protocols that diverge": {withFeatures("invariants") + metadata, withFeatures("appendOnly") + addB},
		"append-only table":      {protocol + withProperties(`"delta.appendOnly":"true"`), addB},
		"unknown system domain":  {plain, `{"domainMetadata":{"domain":"delta.new","configuration":"{}"}}`},
		"file without row ids":   {plain, tracked + removeA},
		"other row ids":          {tracked + metadata + `{"add":{"path":"a","baseRowId":7}}`, addA},
		"clustering since":       {plain, withFeatures("appendOnly", "invariants", "clustering") + addB},
		"timestamps enabled anew": {
			withFeatures("inCommitTimestamp") + withProperties(`"delta.enableInCommitTimestamps":"true"`), metadata,
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Restore(stateOf(t, commits[:]...), stateOf(t, commits[0]), "", time.Now())
			require.ErrorIs(t, err, ErrNoCommit)
		})
	}
}

func TestATagsLastCommitKeepsTimestampsInOrder(t *testing.T) {
	state := stateOf(t, `{"commitInfo":{"inCommitTimestamp":5000}}`+withFeatures("inCommitTimestamp")+
		withProperties(`"delta.enableInCommitTimestamps":"TRUE"`))
	require.Contains(t, string(ReadOnly(state, time.UnixMilli(1000))), `"inCommitTimestamp":5001`)
}
