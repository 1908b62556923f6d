package sqlmerge

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// Without a key, Trino counts the changed rows of each file, and catalog/rows judges those counts.

// shareOf spreads a row's total over its files, each of which takes up to its weight.
func shareOf(total, weight string) string {
	room := "greatest(" + weight + ", 0)"
	roomBefore := "sum(" + room + ") OVER (PARTITION BY row_hash ORDER BY file_path) - " + room
	return fmt.Sprintf("least(%s, greatest(%s - (%s), 0))", room, total, roomBefore)
}

// looseRows starts a query with the table loose, which is changed with the counts of a rows.Tally.
func looseRows() string {
	const isEqual = "finding = 'equalRows' AND source_added = target_added"
	const arriving = "IF(verdict = 'once', greatest(source_added - target_added, 0), source_added)"
	const sourceAdded = "IF(" + isEqual + ", 0, " + arriving + ")"
	return fmt.Sprintf(`
WITH loose AS (
	SELECT *, IF(target_removed > 0, source_loses, 0) AS both_lose FROM (
		SELECT *, %s AS source_gains, %s AS target_gains, %s AS source_loses, %s AS target_loses
		FROM {changed} JOIN {verdicts} USING (key_hash)))`,
		shareOf(sourceAdded, "source_weight"), shareOf("IF("+isEqual+", 0, target_added)", "target_weight"),
		shareOf("source_removed", "-source_weight"), shareOf("target_removed", "-target_weight"))
}

const (
	talliesQuery = `
SELECT file_path, sum(source_gains), sum(target_gains), sum(source_loses), sum(target_loses), sum(both_lose), 0
FROM loose GROUP BY file_path`
	baseRowsQuery = `
UNION ALL SELECT "$path", 0, 0, 0, 0, 0, count(*) FROM {base} GROUP BY 1`
)

// judgeLooseRows returns what rows.JudgeTallies does, and a conflict with its rows.
func (m *merge) judgeLooseRows(ctx context.Context) (rows.Merged, error) {
	if m.hasKey() || m.Options.Prefer == client.Both {
		return rows.Merged{}, nil
	}
	tallies, err := m.tally(ctx)
	if err != nil {
		return rows.Merged{}, err
	}
	merged, inDoubt := rows.JudgeTallies(m.Comparison, m.Options, tallies)
	if merged.Conflict == nil {
		return merged, nil
	}
	return merged, m.showDoubts(ctx, merged.Conflict, inDoubt)
}

func (m *merge) tally(ctx context.Context) ([]rows.Tally, error) {
	query := looseRows() + talliesQuery
	if slices.ContainsFunc(m.Comparison.Partitions, func(p rows.Partition) bool { return p.IsWhole }) {
		query += baseRowsQuery
	}
	counts, err := m.run(ctx, 0.05, m.expand(query, "{base}", m.table(versionName(baseVersion))))
	if err != nil {
		return nil, err
	}
	tallies := make([]rows.Tally, len(m.Files))
	for _, row := range counts {
		var path string
		var t rows.Tally
		err := scan(row, &path, &t.Added[rows.Source], &t.Added[rows.Target],
			&t.Removed[rows.Source], &t.Removed[rows.Target], &t.Shared, &t.BaseRows)
		if err != nil {
			return nil, err
		}
		file, err := m.fileAt(path)
		if err != nil {
			return nil, err
		}
		// A file has up to two rows, and only the second counts the base's.
		if t.BaseRows > 0 {
			tallies[file].BaseRows = t.BaseRows
		} else {
			t.BaseRows = tallies[file].BaseRows
			tallies[file] = t
		}
	}
	return tallies, nil
}

// doubtsQuery numbers the rows to show as one list, and those of each other part of the sample by themselves.
const doubtsQuery = `,
parts AS (
	SELECT * FROM loose CROSS JOIN UNNEST(
		ARRAY[{shown}, source_gains, target_gains, source_loses, target_loses]) WITH ORDINALITY AS p (amount, part)
	WHERE amount > 0),
numbered AS (
	SELECT *, row_number() OVER (PARTITION BY greatest(part, {last shown}) ORDER BY {order}, part) AS place
	FROM parts
	CROSS JOIN UNNEST(sequence(1, least(amount, IF(part > {last shown}, 2, greatest({limit}, 1))))) AS c (nth))
SELECT part, place, NULL, NULL, {values} FROM numbered
WHERE place <= greatest({limit}, {sampled}) AND place <= IF(part > {last shown}, {sampled}, {limit})`

// showDoubts gives a conflict its first rows, and a key that might settle it.
func (m *merge) showDoubts(ctx context.Context, conflict *rows.Conflict, inDoubt [3][]int) error {
	var shown []string
	for version, count := range []string{"both_lose", "source_gains", "target_gains"} {
		hashes := []string{"''"}
		for _, file := range inDoubt[version][:min(len(inDoubt[version]), m.Options.ShownRows)] {
			hashes = append(hashes, fmt.Sprintf("'%X'", sha256.Sum256([]byte(m.Files[file].Path))))
		}
		shown = append(shown,
			fmt.Sprintf("IF(to_hex(sha256(to_utf8(file_path))) IN (%s), %s, 0)", strings.Join(hashes, ", "), count))
	}
	return m.show(ctx, conflict, m.expand(looseRows()+doubtsQuery, "{shown}", strings.Join(shown, ", "),
		"{last shown}", fmt.Sprint(lastShownPart), "{limit}", fmt.Sprint(m.Options.ShownRows),
		"{sampled}", fmt.Sprint(rows.SampledRows)))
}
