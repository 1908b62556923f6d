package check

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/words"
)

const rowsKept = "the change leaves its rows alone"

func (in *inspection) checkRowCount(ctx context.Context, s *subject, c *policy.Check) (finding, error) {
	if keeps, err := in.keepsRows(ctx, s); keeps || err != nil {
		return passed(rowsKept), err
	}
	rows, err := in.countRows(ctx, s.versions[1])
	switch has := "it has " + words.Count(rows, "row"); {
	case err != nil:
		return finding{}, err
	case c.MinRows != nil && float64(rows) < c.MinRows.Number:
		return broken("%s, and the minimum is %s", has, c.MinRows.Text), nil
	case c.MaxRows != nil && float64(rows) > c.MaxRows.Number:
		return broken("%s, and the maximum is %s", has, c.MaxRows.Text), nil
	case s.before == nil || c.MinChange == nil && c.MaxChange == nil:
		return passed("%s", has), nil
	}
	before, err := in.before(ctx, s)
	if err != nil {
		return finding{}, err
	}
	had, err := in.countRows(ctx, before)
	change, goes := float64(rows-had), fmt.Sprintf("it goes from %d to %s", had, words.Count(rows, "row"))
	switch {
	case c.MinChange != nil && change < c.MinChange.Of(had):
		return broken("%s, and the least change is %s", goes, c.MinChange.Text), err
	case c.MaxChange != nil && change > c.MaxChange.Of(had) && (had > 0 || !c.MaxChange.IsPercent):
		return broken("%s, and the greatest change is %s", goes, c.MaxChange.Text), err
	}
	return passed("%s", goes), err
}

// countRows opens no manifest of a table without deletes.
func (in *inspection) countRows(ctx context.Context, v *version) (rows int64, err error) {
	if len(v.deletes.All) > 0 || slices.ContainsFunc(v.list, func(m *manifest.Manifest) bool { return m.AddedRows < 0 || m.ExistingRows < 0 }) {
		files, err := v.dataFiles(ctx)
		if err != nil {
			return 0, err
		}
		return in.countLive(ctx, v, files)
	}
	for _, m := range v.list.Without(v.list.Deletes()) {
		rows += m.AddedRows + m.ExistingRows
	}
	return rows, nil
}

func (in *inspection) checkFreshness(ctx context.Context, s *subject, c *policy.Check) (finding, error) {
	if keeps, err := in.keepsRows(ctx, s, c.Columns...); keeps || err != nil {
		return passed(rowsKept), err
	}
	v, column := s.versions[1], c.Columns[0]
	tests, err := compile(v, c)
	if err != nil {
		return finding{}, err
	}
	t := tests[0]
	if !strings.HasPrefix(t.Primitive, "timestamp") && t.Primitive != "date" {
		return finding{}, fmt.Errorf("the column %s is a %s, not a date or a timestamp", column, t.Primitive)
	}
	cutoff, newest := in.run.Time.Add(-c.MaxAge), (*int64)(nil)
	isFresh := func() bool { return newest != nil && !lastInstant(*newest, t.Primitive).Before(cutoff) }
	// Writers list their newest manifest first.
	for _, m := range v.list.Without(v.list.Deletes()) {
		greatest, err := in.greatestIn(ctx, s, m, t)
		if err != nil {
			return finding{}, err
		} else if newest = greater(newest, greatest); isFresh() {
			return passed("it has a row whose %s is %s", column, t.Describe(*newest)), nil
		}
	}
	if newest == nil {
		return broken("no row has a %s", column), nil
	}
	return broken("its newest %s is %s, over %s ago", column, t.Describe(*newest), c.MaxAge), nil
}

// lastInstant takes a value without a zone for UTC.
func lastInstant(number int64, primitive string) time.Time {
	switch {
	case primitive == "date":
		return time.Unix(0, 0).UTC().AddDate(0, 0, int(number)+1)
	case strings.HasSuffix(primitive, "_ns"):
		return time.Unix(0, number)
	}
	return time.UnixMicro(number)
}

func greater(a, b *int64) *int64 {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}

// greatestIn reads only the files that have no bound, or have deletes and the greatest bound so far.
func (in *inspection) greatestIn(ctx context.Context, s *subject, m *manifest.Manifest, t *rows.Test) (greatest *int64, err error) {
	v := s.versions[1]
	files, err := v.workspace.Entries(ctx, manifest.List{m})
	if err != nil {
		return nil, err
	}
	statistics, err := in.statistics(ctx, s, files, []int{t.FieldID})
	if err != nil {
		return nil, err
	}
	bound := func(file *manifest.Entry) *int64 { return t.UpperBound(statistics[file][t.FieldID]) }
	for _, file := range files {
		if len(v.deletes.Applying(file)) == 0 {
			greatest = greater(greatest, bound(file))
		}
	}
	doubtful := slices.DeleteFunc(slices.Clone(files), func(file *manifest.Entry) bool {
		upper := bound(file)
		return statistics[file][t.FieldID].Nulls == file.Rows || upper != nil && greatest != nil && *upper <= *greatest
	})
	all, err := in.examine(ctx, v, doubtful, []rows.Rule{{t}})
	if err != nil {
		return nil, err
	}
	for _, examined := range all {
		greatest = greater(greatest, examined.Findings[0].Greatest)
	}
	return greatest, nil
}
