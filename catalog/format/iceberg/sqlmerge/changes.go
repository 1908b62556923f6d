package sqlmerge

import (
	"context"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/rows"
)

// The table changed has each distinct row that a side has added or removed, once for every file that holds it.
const changedTable = "changed"

var changedColumns = []column{
	{name: "row_hash", primitive: "string"},
	{name: "key_hash", primitive: "string"},
	// cells has a digest of each column, if the table has a key.
	{name: "cells", primitive: "string", isList: true},
	// is_first is true for one of the row's files.
	{name: "is_first", primitive: "boolean"},

	// These count the row's copies in one file: towards each side's change, and in the target.
	{name: "file_path", primitive: "string"},
	{name: "source_weight", primitive: "long"},
	{name: "target_weight", primitive: "long"},
	{name: "live_here", primitive: "long"},

	// These count its copies in all files. The doomed are those that only the source removed, and the revivable those
	// that only the target did.
	{name: "live", primitive: "long"},
	{name: "source_added", primitive: "long"},
	{name: "source_removed", primitive: "long"},
	{name: "target_added", primitive: "long"},
	{name: "target_removed", primitive: "long"},
	{name: "doomed", primitive: "long"},
	{name: "revivable", primitive: "long"},
}

// changesQuery reads the files twice, so that only hashes are held for the rows that have not changed.
const changesQuery = `
WITH stored AS (SELECT *, {row hash} AS row_hash FROM ({versions})),
nets AS (
	SELECT row_hash, sum(source_weight) AS source_net, sum(target_weight) AS target_net, sum(live_here) AS live
	FROM stored GROUP BY row_hash HAVING sum(source_weight) <> 0 OR sum(target_weight) <> 0),
copies AS (
	SELECT row_hash, file_path, live, {any values},
		sum(source_weight) AS source_weight, sum(target_weight) AS target_weight, sum(live_here) AS live_here,
		greatest(source_net, 0) AS source_added, greatest(-source_net, 0) AS source_removed,
		greatest(target_net, 0) AS target_added, greatest(-target_net, 0) AS target_removed
	FROM stored JOIN nets USING (row_hash) GROUP BY row_hash, file_path, live, source_net, target_net)
SELECT row_hash, {key hash}, {cells}, row_number() OVER (PARTITION BY row_hash) = 1,
	file_path, source_weight, target_weight, live_here,
	live, source_added, source_removed, target_added, target_removed,
	greatest(source_removed - target_removed, 0), greatest(target_removed - source_removed, 0), {values}
FROM copies`

func (m *merge) hasKey() bool { return len(m.Delta.Key) > 0 }

// expand fills in a query's placeholders: those that all queries have, and further pairs of a name and its SQL.
func (m *merge) expand(query string, pairs ...string) string {
	return strings.NewReplacer(append(pairs,
		"{changed}", m.table(changedTable), "{verdicts}", m.table(verdictsTable),
		"{target}", m.table(versionName(targetVersion)),
		"{values}", m.values(), "{row hash}", m.rowHash(), "{order}", m.order(),
	)...).Replace(query)
}

func (m *merge) findChanges(ctx context.Context) error {
	var versions []string
	for _, version := range m.versions {
		weights, live := m.Delta.Versions[version].Weights, 0
		if version == targetVersion {
			live = 1
		}
		versions = append(versions, fmt.Sprintf(
			`SELECT "$path" AS file_path, %d AS source_weight, %d AS target_weight, %d AS live_here, %s FROM %s`,
			weights[rows.Source], weights[rows.Target], live, m.values(), m.table(versionName(version))))
	}
	key, cells := "row_hash", "CAST(NULL AS array(varchar))"
	if m.hasKey() {
		key, cells = m.keyHash(), digestsOf("", m.Delta.Fields)
	}
	query := m.expand(changesQuery, "{versions}", strings.Join(versions, "\nUNION ALL "),
		"{any values}", m.eachColumn("arbitrary({name}) AS {name}"), "{key hash}", key, "{cells}", cells)
	return m.fill(ctx, 0.5, changedTable, m.newTable(changedTable, m.withValues(changedColumns)), query)
}
