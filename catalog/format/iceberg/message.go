package iceberg

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// engineKeys are the entries of a snapshot's summary that say which job wrote it.
var engineKeys = []string{
	"engine-name", "engine-version", "app-id", "spark.app.id", "trino_query_id", "trino_user", "flink.job-id",
}

const (
	maxEngineValue = 200
	maxNamesShown  = 20
)

// verbs are in order of importance: a commit is named after the first of its actions found here.
var verbs = []struct{ action, verb string }{
	{"add-schema", "Change the schema of"},
	{"set-current-schema", "Change the schema of"},
	{"set-default-spec", "Change the partitioning of"},
	{"set-default-sort-order", "Change the sort order of"},
	{"upgrade-format-version", "Upgrade the format of"},
	{"remove-snapshots", "Expire snapshots of"},
	{"set-snapshot-ref", "Move a snapshot reference of"},
	{"remove-snapshot-ref", "Remove a snapshot reference of"},
	{"set-statistics", "Record statistics of"},
	{"set-properties", "Change the properties of"},
	{"remove-properties", "Change the properties of"},
}

var operationVerbs = map[string]string{
	"append": "Append to", "overwrite": "Overwrite rows of", "delete": "Delete from", "replace": "Compact",
}

// describeCommits says what a request did, since the REST protocol carries no message.
func describeCommits(commits []tableCommit) (message string, meta map[string]string) {
	meta = map[string]string{}
	var lines []string
	for _, commit := range commits {
		if len(lines) < maxNamesShown {
			lines = append(lines, fmt.Sprintf("%s %s", commit.verb(), commit.name))
		}
		addEngineKeys(meta, commit.AddedSnapshots())
	}
	if len(commits) == 1 {
		return lines[0], meta
	}
	if len(commits) > len(lines) {
		lines = append(lines, fmt.Sprintf("and %d more", len(commits)-len(lines)))
	}
	return fmt.Sprintf("Change %d tables\n\n%s", len(commits), strings.Join(lines, "\n")), meta
}

func addEngineKeys(meta map[string]string, snapshots []*metadata.Snapshot) {
	for _, snapshot := range snapshots {
		for _, key := range engineKeys {
			value := snapshot.Summary[key]
			if value != "" && len(value) <= maxEngineValue && !strings.ContainsFunc(value, unicode.IsControl) {
				meta[key] = strings.ToValidUTF8(value, "?")
			}
		}
	}
}

// describeSwap says how a table changed, for a client that sends only the result.
func describeSwap(name catalog.Name, from, to *metadata.Table) (message string, meta map[string]string) {
	happened := map[string]bool{
		"set-current-schema":     from.CurrentSchemaID != to.CurrentSchemaID,
		"set-default-spec":       from.DefaultSpecID != to.DefaultSpecID,
		"set-default-sort-order": from.DefaultSortOrderID != to.DefaultSortOrderID,
		"upgrade-format-version": from.FormatVersion != to.FormatVersion,
		"remove-snapshots":       len(snapshotsOnlyIn(from, to)) > 0,
		"set-snapshot-ref":       !reflect.DeepEqual(from.Refs, to.Refs),
		"set-statistics":         len(from.Statistics) < len(to.Statistics),
		"set-properties":         !maps.Equal(from.Properties, to.Properties),
	}
	added, meta := snapshotsOnlyIn(to, from), map[string]string{}
	addEngineKeys(meta, added)
	verb := verbFor(added, func(action string) bool { return happened[action] })
	return fmt.Sprintf("%s %s", verb, name), meta
}

func (c tableCommit) verb() string {
	if c.Creates() {
		return "Create table"
	}
	return verbFor(c.AddedSnapshots(), func(action string) bool { return slices.Contains(c.Actions(), action) })
}

func verbFor(snapshots []*metadata.Snapshot, did func(action string) bool) string {
	if len(snapshots) > 0 {
		verb := operationVerbs[snapshots[0].Operation()]
		for _, snapshot := range snapshots {
			if verb == "" || operationVerbs[snapshot.Operation()] != verb {
				return operationVerbs["overwrite"]
			}
		}
		return verb
	}
	for _, known := range verbs {
		if did(known.action) {
			return known.verb
		}
	}
	return "Update"
}
