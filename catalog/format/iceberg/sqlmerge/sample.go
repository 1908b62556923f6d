package sqlmerge

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Trino writes the first rows of a conflict to the table sample. The server reads those files itself, so that values
// are spelled as they are everywhere else.
const sampleTable = "sample"

// The parts 1 to 3 of a sample are the base's, the source's and the target's versions of the rows to show. The next
// four are those of rows.Reader.SuggestKey.
const lastShownPart = 3

const maxShownBytes = 16 << 20

var sampleColumns = []column{
	{name: "part", primitive: "long"},
	{name: "place", primitive: "long"},
	{name: "finding", primitive: "string"},
	{name: "differing", primitive: "long", isList: true},
}

const conflictsQuery = `
WITH conflicts AS (
	SELECT *, row_number() OVER (ORDER BY IF(finding = 'keyNotUnique', 0, 1), {order}) AS place
	FROM {verdicts} JOIN {changed} ON row_hash = coalesce(base_hash, source_hash, target_hash)
	WHERE is_first AND verdict IN {conflicts})
SELECT part, place, finding, differing, {values}
FROM (SELECT place, finding, differing, base_hash, source_hash, target_hash FROM conflicts WHERE place <= {limit})
CROSS JOIN UNNEST(ARRAY[base_hash, source_hash, target_hash]) WITH ORDINALITY AS p (shown_hash, part)
JOIN {changed} ON row_hash = shown_hash WHERE is_first`

func (m *merge) showConflicts(ctx context.Context, conflict *rows.Conflict) error {
	limit := strconv.Itoa(m.Options.ShownRows)
	return m.show(ctx, conflict, m.expand(conflictsQuery, "{conflicts}", conflictsInSQL, "{limit}", limit))
}

// show completes a conflict from the sample that a query gives.
func (m *merge) show(ctx context.Context, conflict *rows.Conflict, query string) error {
	table := m.newTable(sampleTable, m.withValues(sampleColumns))
	table.Specs[0].Fields = []metadata.PartitionField{
		{SourceID: table.CurrentSchema().Fields[0].ID, FieldID: firstPartitionID, Name: "part", Transform: "identity"},
	}
	if err := m.fill(ctx, 0.3, sampleTable, table, query); err != nil {
		return err
	}
	entries, _, err := m.filesOf(ctx, sampleTable)
	if err != nil {
		return err
	}
	reader := rows.NewReader(ctx, m.within(m.branch.Folder()))
	defer reader.Close()
	shown := shownRows{merge: m, reader: reader, kind: conflict.Kind, byPlace: map[int]client.RowConflict{}}
	changed := &rows.Comparison{
		Fields: m.Delta.Fields, Weights: make([][2]int, 4), Schemas: []rows.Schema{{Fields: m.Delta.Fields}},
		Partitions: []rows.Partition{{}},
	}
	for _, entry := range entries {
		part := partOf(table, entry)
		if part > lastShownPart {
			changed.Files = append(changed.Files, rows.VersionedFile{
				Path: entry.Path, Rows: entry.Rows, Bytes: entry.Bytes, In: 1 << (part - lastShownPart - 1),
			})
		} else if err := shown.read(ctx, entry); err != nil {
			return err
		}
	}
	conflict.Rows = []client.RowConflict{}
	for _, place := range slices.Sorted(maps.Keys(shown.byPlace)) {
		conflict.Rows = append(conflict.Rows, shown.byPlace[place])
	}
	if len(changed.Files) > 0 {
		conflict.SuggestedKey, err = reader.SuggestKey(ctx, changed)
	}
	return err
}

// partOf returns zero if the file's partition names none.
func partOf(table *metadata.Table, entry *manifest.Entry) (part int) {
	if _, texts := entry.Partition.Values(table); len(texts) == 1 && texts[0] != nil {
		part, _ = strconv.Atoi(*texts[0])
	}
	return part
}

// shownRows puts the versions of each conflicting row together.
type shownRows struct {
	*merge
	reader  *rows.Reader
	kind    rows.ConflictKind
	byPlace map[int]client.RowConflict
	bytes   int
}

func (s *shownRows) read(ctx context.Context, entry *manifest.Entry) error {
	fields := slices.Concat(s.fieldsOf(sampleColumns), s.Delta.Fields)
	file := rows.File{Path: entry.Path, Rows: entry.Rows, Fields: fields}
	head, err := s.reader.Head(ctx, file, int(entry.Rows), maxShownBytes-s.bytes)
	if err != nil {
		return err
	}
	if head.IsTooLarge {
		return catalog.Errorf(catalog.TooLarge, "the rows are over the limit of %d bytes: ask for fewer", maxShownBytes)
	}
	s.bytes += head.Bytes
	for _, cells := range head.Rows {
		var part, place int
		var finding string
		var differing []int
		if err := scan(cells[:len(sampleColumns)], &part, &place, &finding, &differing); err != nil {
			return err
		}
		row := s.byPlace[place]
		row.Reason, row.Columns = string(s.kind), namesOf(s.Delta.Fields, differing)
		if kind := slices.Index(conflictFindings, finding); kind >= 0 {
			row.Reason = string(conflictKinds[kind])
		}
		values := client.Row{}
		for i, field := range s.Delta.Fields {
			values[field.Name] = cells[len(sampleColumns)+i]
		}
		switch part {
		case 1:
			row.Base = values
		case 2:
			row.Source = values
		default:
			row.Target = values
		}
		s.byPlace[place] = row
	}
	return nil
}

// namesOf takes numbers from 1.
func namesOf(fields []*datatype.Field, numbers []int) []string {
	names := []string{}
	for i, field := range fields {
		if slices.Contains(numbers, i+1) {
			names = append(names, field.Name)
		}
	}
	return names
}
