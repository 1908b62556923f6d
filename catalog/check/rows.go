package check

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// addedRows is what all conditions on a table find in the rows that the change brings.
type addedRows struct {
	format.AddedRows
	// ruleOf leads to the index of a check's rule, and faults to the reason why a check has none.
	ruleOf map[*policy.Check]int
	faults map[*policy.Check]error
}

func (r *runner) checkRows(ctx context.Context, t *changedTable, c *policy.Check) (found finding, err error) {
	if t.added == nil {
		t.added, err = r.examineAdded(ctx, t)
	}
	if err != nil {
		return found, err
	}
	if err := t.added.faults[c]; err != nil {
		return found, err
	}
	read, files := t.added.Examined()
	for _, examined := range read {
		own := examined.Findings[t.added.ruleOf[c]]
		found.offenders += own.Offenders
		room := rows.MaxSamples - len(found.samples)
		found.samples = append(found.samples, own.Samples[:min(len(own.Samples), room)]...)
	}
	if found.offenders == 0 {
		return passed("%s read, of %d that the change brings", words.Count(int64(len(read)), "file"), files), nil
	}
	found.isBroken = true
	found.rows, err = t.added.Count(ctx)
	found.message = fmt.Sprintf("in %d of %s, %s", found.offenders, words.Count(found.rows, "row"), offence(c))
	return found, err
}

func offence(c *policy.Check) string {
	columns, condition := strings.Join(c.Columns, " or "), c.Condition
	switch {
	case c.Kind == policy.NotNull:
		return columns + " is NULL"
	case c.Kind == policy.Pattern:
		return columns + " does not match " + condition.Pattern
	case c.Kind == policy.AllowedValues:
		return columns + " is not an allowed value"
	case condition.Max == "":
		return columns + " is not at least " + condition.Min
	case condition.Min == "":
		return columns + " is not at most " + condition.Max
	}
	return fmt.Sprintf("%s is not between %s and %s", columns, condition.Min, condition.Max)
}

func (r *runner) examineAdded(ctx context.Context, t *changedTable) (*addedRows, error) {
	earlier, err := r.open(ctx, t)
	if err != nil {
		return nil, err
	}
	a := &addedRows{ruleOf: map[*policy.Check]int{}, faults: map[*policy.Check]error{}}
	var rules []rows.Rule
	isAllNew := false
	for _, c := range where(t.checks, t.judgesEachRow) {
		rule, err := compile(t.rowsAfter, c)
		if err != nil {
			a.faults[c] = err
			continue
		}
		for i, test := range rule {
			if earlier != nil && !slices.Contains(columnIDs(earlier, c.Columns[i]), test.FieldID) {
				isAllNew = true // in the old rows too, the name now stands for other values
			}
		}
		a.ruleOf[c], rules = len(rules), append(rules, rule)
	}
	a.AddedRows, err = t.rowsAfter.ExamineAdded(ctx, earlier, rules, r.publication.Keys[t.name.Key()], isAllNew)
	if err != nil {
		return nil, err
	}
	return a, nil
}

// judgesEachRow reports whether a check is a condition on a column that still has to be run.
func (t *changedTable) judgesEachRow(c *policy.Check) bool {
	return c.Kind.JudgesEachRow() && !slices.Contains(t.quarantined, c)
}

func compile(table format.TableRows, c *policy.Check) (rule rows.Rule, err error) {
	for _, column := range c.Columns {
		field, err := rows.FindColumn(table.Fields(), column)
		if err != nil {
			return nil, err
		}
		condition := c.Condition
		condition.FieldID = field.ID
		test, err := rows.Compile(table.Fields(), condition)
		if err != nil {
			return nil, fmt.Errorf("the column %s: %w", column, err)
		}
		rule = append(rule, test)
	}
	return rule, nil
}

// columnIDs leaves out the columns that the table lacks.
func columnIDs(table format.TableRows, columns ...string) (ids []int) {
	for _, column := range columns {
		if field, err := rows.FindColumn(table.Fields(), column); err == nil {
			ids = append(ids, field.ID)
		}
	}
	return ids
}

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
