package metadata

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const useAddedVersion = `{"action":"set-current-view-version","view-version-id":-1}`

func versionJSON(schemaID int, sql string) string {
	return fmt.Sprintf(`{"version-id":1,"timestamp-ms":7,"schema-id":%d,"summary":{},"default-namespace":["sales"],`+
		`"representations":[{"type":"sql","sql":%q,"dialect":"spark"}],"x-new":1}`, schemaID, sql)
}

func addVersion(version string) string {
	return `{"action":"add-view-version","view-version":` + version + `}`
}

func replaceView(sql string) string { return addVersion(versionJSON(0, sql)) + "," + useAddedVersion }

func newTestView(t testing.TB) *View {
	var r NewViewRequest
	require.NoError(t, json.Unmarshal([]byte(`{"location":"s3://b/v","schema":`+nestedSchema+`,"view-version":`+versionJSON(5, "select 1")+`}`), &r))
	view, err := NewView(r, now)
	require.NoError(t, err)
	return view
}

func commitToView(base *View, requirements, updates string) (*View, error) {
	commit, err := ParseViewCommit(array(requirements), array(updates))
	if err != nil {
		return nil, err
	}
	return commit.Apply(base, now)
}

func mustCommitToView(t *testing.T, base *View, updates ...string) *View {
	t.Helper()
	before := base.Marshal()
	next, err := commitToView(base, `{"type":"assert-view-uuid","uuid":"`+base.UUID+`"}`, strings.Join(updates, ","))
	require.NoError(t, err)
	require.Equal(t, before, base.Marshal())
	requireStableView(t, next)
	return next
}

func requireStableView(t testing.TB, view *View) {
	t.Helper()
	again, err := ParseView(view.Marshal())
	require.NoError(t, err)
	require.Equal(t, string(view.Marshal()), string(again.Marshal()))
}

func TestNewView(t *testing.T) {
	view := newTestView(t)
	requireStableView(t, view)
	require.Equal(t, []int{1, 0, 40}, []int{view.CurrentVersionID, view.CurrentSchema().ID, view.CurrentSchema().HighestFieldID()})
	require.Equal(t, []ViewLogEntry{{TimestampMS: 7, VersionID: 1}}, view.Log)
	require.Contains(t, string(view.Marshal()), `],"x-new":1}`)
	_, err := NewView(NewViewRequest{}, now)
	require.ErrorIs(t, err, ErrInvalid)
}

func TestViewUpdates(t *testing.T) {
	base := newTestView(t)
	require.Same(t, base, mustCommitToView(t, base, replaceView("select 1"),
		`{"action":"upgrade-format-version","format-version":1}`, `{"action":"assign-uuid","uuid":"`+base.UUID+`"}`))

	second := mustCommitToView(t, base, addSchema(baseFields), addVersion(versionJSON(-1, "select 2")), useAddedVersion,
		`{"action":"set-location","location":"s3://b/w"}`, setProperty("a", "1"), setProperty("b", "2"), `{"action":"remove-properties","removals":["a"]}`)
	require.Equal(t, []any{2, 1, "s3://b/w", map[string]string{"b": "2"}}, []any{second.CurrentVersionID, second.CurrentSchema().ID, second.Location, second.Properties})

	back := mustCommitToView(t, second, replaceView("select 1"))
	require.Len(t, back.Versions, 2)
	require.Equal(t, ViewLogEntry{TimestampMS: nowMS, VersionID: 1}, back.Log[2])

	trimmed := mustCommitToView(t, back, setProperty(historySizeProperty, "2"), replaceView("select 3"))
	require.Equal(t, []int{2, 3}, []int{trimmed.Versions[0].ID, trimmed.Versions[1].ID})
	require.Equal(t, []ViewLogEntry{{TimestampMS: 7, VersionID: 3}}, trimmed.Log)

	trino := mustCommitToView(t, base, setProperty(dropDialectProperty, "true"), edited(t, replaceView("x"), "spark", "trino"))
	require.Equal(t, "trino", trino.CurrentVersion().Representations[0].Dialect)
}

func TestAddedVersionsCanBeEdited(t *testing.T) {
	commit, err := ParseViewCommit(nil, array(replaceView("select 2")))
	require.NoError(t, err)
	commit.AddedVersions()[0].DefaultNamespace = []string{"other"}
	next, err := commit.Apply(newTestView(t), now)
	require.NoError(t, err)
	require.Equal(t, []string{"other"}, next.CurrentVersion().DefaultNamespace)
}

var invalidViewUpdates = map[string]string{
	`{"action":"add-snapshot"}`:                                 "Unknown view update action",
	`{"action":"add-view-version"}`:                             "missing field: view-version",
	`{"action":"assign-uuid","uuid":"` + testUUID + `"}`:        "Cannot reassign uuid",
	`{"action":"upgrade-format-version","format-version":2}`:    "Unsupported format version",
	`{"action":"set-current-view-version","view-version-id":9}`: "unknown version: 9",
	useAddedVersion:                                                       "no view version has been added",
	addVersion(versionJSON(9, "x")):                                       "unknown schema: 9",
	setProperty(historySizeProperty, "0"):                                 "must be positive",
	strings.Replace(replaceView("x"), "spark", "trino", 1):                "loss of view dialects",
	strings.Replace(replaceView("x"), "sales", `a\u0000b`, 1):             "null character",
	strings.Replace(replaceView("x"), `"type":"sql"`, `"type":"plan"`, 1): `unknown representation type "plan"`,
	strings.Replace(replaceView("x"), `"spark"}`, `"spark"},{"type":"sql","sql":"y","dialect":"Spark"}`, 1): "Cannot add multiple queries for dialect spark",
}

func TestViewRefusals(t *testing.T) {
	base := newTestView(t)
	for updates, message := range invalidViewUpdates {
		_, err := commitToView(base, "", updates)
		requireRefusal(t, err, ErrInvalid, message)
	}
	_, err := commitToView(base, `{"type":"assert-view-uuid","uuid":"x"}`, "")
	requireRefusal(t, err, ErrConflict, "Requirement failed: view UUID does not match")
	_, err = commitToView(base, `{"type":"assert-create"}`, "")
	requireRefusal(t, err, ErrInvalid, "Unknown view requirement: assert-create")
	_, err = ParseView([]byte(edited(t, string(base.Marshal()), `"current-version-id":1`, `"current-version-id":2`)))
	requireRefusal(t, err, ErrInvalid, "Cannot find current version 2")
}

func TestAFilesUnknownRepresentationIsKept(t *testing.T) {
	const plan = `{"type":"plan","sql":[1.10]}`
	view, err := ParseView([]byte(edited(t, string(newTestView(t).Marshal()), `"representations":[`, `"representations":[`+plan+",")))
	require.NoError(t, err)
	require.Contains(t, string(mustCommitToView(t, view, setProperty("a", "b")).Marshal()), plan)
}
