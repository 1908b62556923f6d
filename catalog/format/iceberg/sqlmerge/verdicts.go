package sqlmerge

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// The table verdicts has a row for each key, or without a key for each distinct row. Its words are those of the
// verdicts in catalog/rows, with combine for cells that merge and subsumed for cells that the target has already.
const verdictsTable = "verdicts"

var verdictColumns = []column{
	{name: "key_hash", primitive: "string"},
	// The finding is what the rules say, and the verdict what the user's preference makes of that.
	{name: "finding", primitive: "string"},
	{name: "verdict", primitive: "string"},
	{name: "is_consistent", primitive: "boolean"},
	{name: "both_added", primitive: "long"},
	{name: "rows_coming", primitive: "long"},
	{name: "rows_leaving", primitive: "long"},
	{name: "base_hash", primitive: "string"},
	{name: "source_hash", primitive: "string"},
	{name: "target_hash", primitive: "string"},
	// These number columns from 1: those that the sides disagree on, and those that a combined row has from the source.
	{name: "differing", primitive: "long", isList: true},
	{name: "from_source", primitive: "long", isList: true},
	// is_insert means that the rows which come stand for none that the source removed.
	{name: "is_insert", primitive: "boolean"},
}

// conflictFindings are in the order in which one is chosen to stand for all, and conflictKinds has their kinds.
var (
	conflictFindings = []string{"keyNotUnique", "cellsDiffer", "insertsDiffer", "removedAndChanged", "equalRows"}
	conflictKinds    = []rows.ConflictKind{
		rows.KeyNotUnique, rows.CellsDiffer, rows.InsertsDiffer, rows.RemovedAndChanged, rows.EqualRows,
	}
)

const conflictsInSQL = `('keyNotUnique', 'cellsDiffer', 'insertsDiffer', 'removedAndChanged', 'equalRows')`

// How many stored rows a verdict brings to the target and takes from it. Both hold for one row, and for a key's sums.
const (
	comingSQL = `CASE verdict WHEN 'apply' THEN source_added WHEN 'restore' THEN source_added + revivable
		WHEN 'once' THEN greatest(source_added - target_added, 0) ELSE 0 END`
	leavingSQL = `CASE WHEN verdict IN ('apply', 'once') THEN doomed WHEN verdict = 'restore' THEN doomed + target_added
		WHEN verdict = 'combine' THEN target_added ELSE 0 END`
)

const verdictsQuery = `
WITH sums AS (
	SELECT key_hash, sum(source_added) AS source_added, sum(source_removed) AS source_removed,
		sum(target_added) AS target_added, sum(target_removed) AS target_removed,
		sum(doomed) AS doomed, sum(revivable) AS revivable, bool_and(live >= target_added + doomed) AS is_consistent,
		bool_and(source_added = target_added) AS added_alike,
		bool_and(source_removed = target_removed) AS removed_alike,
		coalesce(min(IF(source_removed > 0, row_hash)), min(IF(target_removed > 0, row_hash))) AS base_hash,
		min(IF(source_added > 0, row_hash)) AS source_hash, min(IF(target_added > 0, row_hash)) AS target_hash,
		arbitrary(IF(source_removed > 0, cells)) AS base_cells,
		arbitrary(IF(source_added > 0, cells)) AS source_cells, arbitrary(IF(target_added > 0, cells)) AS target_cells
	FROM {changed} WHERE is_first GROUP BY key_hash),
compared AS (
	SELECT *, greatest(source_added, source_removed, target_added, target_removed) > 1 AS repeats,
		filter(sequence(1, {columns}), i -> source_cells[i] <> target_cells[i] AND
			(base_cells IS NULL OR source_cells[i] <> base_cells[i] AND target_cells[i] <> base_cells[i])) AS differing,
		filter(sequence(1, {columns}),
			i -> source_cells[i] <> target_cells[i] AND source_cells[i] <> base_cells[i]) AS from_source
	FROM sums),
findings AS (SELECT *, {finding} AS finding FROM compared),
judged AS (SELECT *, IF(finding IN {conflicts}, {preferred}, finding) AS verdict FROM findings)
SELECT key_hash, finding, verdict, is_consistent, least(source_added, target_added),
	{coming} + IF(verdict = 'combine', 1, 0), {leaving}, base_hash, source_hash, target_hash,
	IF(finding IN ('cellsDiffer', 'insertsDiffer'), differing), IF(verdict = 'combine', from_source),
	verdict IN ('apply', 'once') AND source_removed = 0
FROM judged`

const findingByKey = `CASE
	WHEN source_added + source_removed = 0 THEN IF(repeats AND %t, 'keyNotUnique', 'keep')
	WHEN target_added + target_removed = 0 THEN IF(repeats AND %t, 'keyNotUnique', 'apply')
	WHEN source_removed + target_added = 0 OR source_added + target_removed = 0 THEN 'apply'
	WHEN added_alike AND removed_alike THEN 'keep'
	WHEN repeats OR NOT removed_alike THEN 'keyNotUnique'
	WHEN source_removed = 0 THEN 'insertsDiffer'
	WHEN source_added = 0 OR target_added = 0 THEN 'removedAndChanged'
	WHEN cardinality(differing) > 0 THEN 'cellsDiffer'
	WHEN cardinality(from_source) = 0 THEN 'subsumed'
	ELSE 'combine' END`

const findingWithoutKey = `IF(least(source_added, target_added) > 0 AND NOT %t, 'equalRows', 'apply')`

var preferredSQL = map[client.Side]string{
	"":            "finding",
	client.Both:   "'apply'",
	client.Source: "IF(finding = 'equalRows', 'once', 'restore')",
	client.Target: "IF(finding = 'equalRows', 'once', 'keep')",
}

func (m *merge) judge(ctx context.Context) error {
	finding := fmt.Sprintf(findingWithoutKey, m.Options.KeepsEqualRows)
	if m.hasKey() {
		finding = fmt.Sprintf(findingByKey, m.Options.DoubtsKey && m.Options.IsWhole, m.Options.DoubtsKey)
	}
	query := m.expand(verdictsQuery, "{finding}", finding, "{preferred}", preferredSQL[m.Options.Prefer],
		"{conflicts}", conflictsInSQL, "{coming}", comingSQL, "{leaving}", leavingSQL,
		"{columns}", fmt.Sprint(len(m.Delta.Fields)))
	return m.fill(ctx, 0.1, verdictsTable, m.newTable(verdictsTable, m.fieldsOf(verdictColumns)), query)
}

const summaryQuery = `
SELECT finding, bool_and(is_consistent), sum(greatest(both_added, 1)), sum(both_added),
	sum(rows_coming), sum(rows_leaving)
FROM {verdicts} GROUP BY finding`

// summarize adds up the verdicts. The sides clash if the result is not the target with the source's files.
func (m *merge) summarize(ctx context.Context) (merged rows.Merged, clashes bool, _ error) {
	findings, err := m.run(ctx, 0, m.expand(summaryQuery))
	if err != nil {
		return merged, false, err
	}
	conflicting, firstKind := int64(0), len(conflictKinds)
	for _, row := range findings {
		var finding string
		var isConsistent bool
		var count, bothAdded, coming, leaving int64
		if err := scan(row, &finding, &isConsistent, &count, &bothAdded, &coming, &leaving); err != nil {
			return merged, false, err
		}
		if !isConsistent {
			return merged, false, catalog.Invalidf("the changes that both sides share cannot be told from their own")
		}
		merged.Added, merged.Removed = merged.Added+coming, merged.Removed+leaving
		if finding == "keep" {
			merged.Alike = bothAdded
		}
		if kind := slices.Index(conflictFindings, finding); kind >= 0 {
			conflicting, firstKind = conflicting+count, min(firstKind, kind)
		}
		clashes = clashes || finding != "apply" && finding != "keep"
	}
	if m.Options.Prefer != "" {
		merged.Settled = conflicting
	} else if conflicting > 0 {
		merged.Conflict = &rows.Conflict{Kind: conflictKinds[firstKind]}
		merged.Conflict.Count = conflicting
	}
	return merged, clashes || merged.Alike > 0, nil
}

// decide comes to what rows.Reader.Merge does without an Output.
func (m *merge) decide(ctx context.Context) (rows.Merged, error) {
	if err := m.findChanges(ctx); err != nil {
		return rows.Merged{}, err
	}
	if err := m.judge(ctx); err != nil {
		return rows.Merged{}, err
	}
	loose, err := m.judgeLooseRows(ctx)
	if err != nil || loose.NeedsWhole || loose.Conflict != nil {
		return loose, err
	}
	merged, clashes, err := m.summarize(ctx)
	switch {
	case err != nil:
		return rows.Merged{}, err
	case merged.Conflict != nil:
		return rows.Merged{Conflict: merged.Conflict}, m.showConflicts(ctx, merged.Conflict)
	case m.Options.FilesAgree && !clashes:
		return rows.Merged{IsAsFiles: true}, nil
	}
	merged.HasEmptied = loose.HasEmptied
	return merged, nil
}
