package check

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/words"
)

const rowsKept = "the change leaves its rows alone"

func (r *runner) checkRowCount(ctx context.Context, t *changedTable, c *policy.Check) (finding, error) {
	earlier, err := r.open(ctx, t)
	if err != nil || t.rowsAfter.HasSameRows(earlier, nil) {
		return passed(rowsKept), err
	}
	count, err := t.rowsAfter.Count(ctx)
	switch has := "it has " + words.Count(count, "row"); {
	case err != nil:
		return finding{}, err
	case c.MinRows != nil && float64(count) < c.MinRows.Number:
		return broken("%s, and the minimum is %s", has, c.MinRows.Text), nil
	case c.MaxRows != nil && float64(count) > c.MaxRows.Number:
		return broken("%s, and the maximum is %s", has, c.MaxRows.Text), nil
	case t.before == nil || c.MinChange == nil && c.MaxChange == nil:
		return passed("%s", has), nil
	}
	if err := r.openOnce(ctx, &t.rowsBefore, t.before); err != nil {
		return finding{}, err
	}
	had, err := t.rowsBefore.Count(ctx)
	change, goes := float64(count-had), fmt.Sprintf("it goes from %d to %s", had, words.Count(count, "row"))
	switch {
	case c.MinChange != nil && change < c.MinChange.Of(had):
		return broken("%s, and the least change is %s", goes, c.MinChange.Text), err
	case c.MaxChange != nil && change > c.MaxChange.Of(had) && (had > 0 || !c.MaxChange.IsPercent):
		return broken("%s, and the greatest change is %s", goes, c.MaxChange.Text), err
	}
	return passed("%s", goes), err
}

func (r *runner) checkFreshness(ctx context.Context, t *changedTable, c *policy.Check) (finding, error) {
	earlier, err := r.open(ctx, t)
	if err != nil || t.rowsAfter.HasSameRows(earlier, columnIDs(t.rowsAfter, c.Columns...)) {
		return passed(rowsKept), err
	}
	rule, err := compile(t.rowsAfter, c)
	if err != nil {
		return finding{}, err
	}
	column, test := c.Columns[0], rule[0]
	if !strings.HasPrefix(test.Primitive, "timestamp") && test.Primitive != "date" {
		return finding{}, fmt.Errorf("the column %s is a %s, not a date or a timestamp", column, test.Primitive)
	}
	isFresh := func(value int64) bool { return !lastInstant(value, test.Primitive).Before(r.run.Time.Add(-c.MaxAge)) }
	switch newest, err := t.rowsAfter.Greatest(ctx, earlier, test, isFresh); {
	case err != nil:
		return finding{}, err
	case newest == nil:
		return broken("no row has a %s", column), nil
	case isFresh(*newest):
		return passed("it has a row whose %s is %s", column, test.Describe(*newest)), nil
	default:
		return broken("its newest %s is %s, over %s ago", column, test.Describe(*newest), c.MaxAge), nil
	}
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
