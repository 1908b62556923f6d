package stack

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

var firstActions = []string{
	`{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`,
	`{"metaData":{"id":"t","schemaString":` +
		`"{\"type\":\"struct\",\"fields\":[{\"name\":\"row\",\"type\":\"string\"}]}"}}`,
}

// Delta is a stand-in for an engine's handle on a Delta table on a local disk. Each data file holds one
// row. Like an engine, it reads each commit once, and so notices a log that does not just grow.
type Delta struct {
	Path string

	tb      testing.TB
	commits []string
	// live holds the names of the live files.
	live map[string]bool
}

// OpenDelta returns a handle on the table at a location, which need not have a log yet.
func OpenDelta(tb testing.TB, location string) *Delta {
	return &Delta{Path: LocalPath(location), tb: tb, live: map[string]bool{}}
}

// Definition is what Trino tells a metastore of the table.
func (d *Delta) Definition(database, name string) metastore.Table {
	return metastore.Table{
		Database: database, Name: name, Type: metastore.ManagedTable,
		Parameters: map[string]string{"spark.sql.sources.provider": "DELTA", "location": d.Path},
		Storage: metastore.Storage{
			Location: d.Path, Columns: []metastore.Column{{Name: "col", Type: "array<string>"}},
			SerDe: metastore.SerDe{Parameters: map[string]string{"path": d.Path}},
		},
	}
}

// CommitPath returns the file of a version.
func (d *Delta) CommitPath(version int) string {
	return fmt.Sprintf("%s/_delta_log/%020d.json", d.Path, version)
}

// Version returns the newest version.
func (d *Delta) Version() int {
	d.tb.Helper()
	for version := 0; ; version++ {
		text, err := os.ReadFile(d.CommitPath(version))
		if version < len(d.commits) {
			require.Equal(d.tb, d.commits[version], string(text), "version %d has changed under a client", version)
			continue
		}
		if os.IsNotExist(err) {
			return version - 1
		}
		require.NoError(d.tb, err)
		d.commits = append(d.commits, string(text))
		for line := range strings.Lines(string(text)) {
			var action struct{ Add, Remove *struct{ Path string } }
			require.NoError(d.tb, json.Unmarshal([]byte(line), &action))
			if action.Add != nil {
				d.live[action.Add.Path] = true
			} else if action.Remove != nil {
				delete(d.live, action.Remove.Path)
			}
		}
	}
}

// Rows returns the newest version's rows, in order.
func (d *Delta) Rows() []string {
	d.tb.Helper()
	d.Version()
	rows := []string{}
	for name := range d.live {
		location := d.Path + "/" + name
		if strings.HasPrefix(name, "file:") {
			location = LocalPath(name)
		}
		row, err := os.ReadFile(location)
		require.NoError(d.tb, err)
		rows = append(rows, string(row))
	}
	slices.Sort(rows)
	return rows
}

// Insert commits some rows.
func (d *Delta) Insert(rows ...string) { d.commit(nil, rows) }

// Overwrite commits some rows in place of all others.
func (d *Delta) Overwrite(rows ...string) {
	d.Version()
	d.commit(slices.Collect(maps.Keys(d.live)), rows)
}

func (d *Delta) commit(removed, rows []string) {
	d.tb.Helper()
	require.NoError(d.tb, os.MkdirAll(d.Path+"/_delta_log", 0o777))
	var lines []string
	version := d.Version() + 1
	if version == 0 {
		lines = slices.Clone(firstActions)
	}
	for _, name := range removed {
		lines = append(lines, fmt.Sprintf(`{"remove":{"path":%q}}`, name))
	}
	for _, row := range rows {
		name := "part-" + rand.Text()
		require.NoError(d.tb, os.WriteFile(d.Path+"/"+name, []byte(row), 0o666))
		lines = append(lines, fmt.Sprintf(`{"add":{"path":%q,"size":%d}}`, name, len(row)))
	}
	require.NoError(d.tb, os.WriteFile(d.CommitPath(version), []byte(strings.Join(lines, "\n")), 0o666))
}

// CleanLog writes a checkpoint as JSON, and deletes the commits before it. The handle is then of no more use.
func (d *Delta) CleanLog() {
	version, lines := d.Version(), slices.Clone(firstActions)
	for name := range d.live {
		lines = append(lines, fmt.Sprintf(`{"add":{"path":%q}}`, name))
	}
	checkpoint := strings.TrimSuffix(d.CommitPath(version), "json") + "checkpoint." + uuid.NewString() + ".json"
	require.NoError(d.tb, os.WriteFile(checkpoint, []byte(strings.Join(lines, "\n")), 0o666))
	for old := range version {
		require.NoError(d.tb, os.Remove(d.CommitPath(old)))
	}
}

// Vacuum deletes the data files that are not live.
func (d *Delta) Vacuum() {
	d.Version()
	entries, err := os.ReadDir(d.Path)
	require.NoError(d.tb, err)
	for _, entry := range entries {
		if !entry.IsDir() && !d.live[entry.Name()] {
			require.NoError(d.tb, os.Remove(d.Path+"/"+entry.Name()))
		}
	}
}
