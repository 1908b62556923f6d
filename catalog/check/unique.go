package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// checkedTable is a check, and the key of a table's name.
type checkedTable struct {
	check *policy.Check
	table string
}

// uniqueOutcome is what a unique check came to on one head of the branch.
type uniqueOutcome struct {
	head  *catalog.Reader
	found finding
	err   error
}

// checkUnique depends on the branch's own rows, so every append there may give it more to read. An attempt that holds
// the branch may not read, and would never land on a busy one. There the last outcome stands, if the table has only
// taken appends that the check does not judge: those could as well have come after the merge.
func (r *runner) checkUnique(ctx context.Context, t *changedTable, c *policy.Check) (finding, error) {
	key := checkedTable{c, t.name.Key()}
	found, err := r.findDuplicates(ctx, t, c)
	if !isTemporary(ctx, err) {
		r.uniques[key] = uniqueOutcome{r.start, found, err}
		return found, err
	}
	last, isKnown := r.uniques[key]
	if !errors.Is(err, errAgain) || !isKnown || c.IsDirect {
		return found, err
	}
	// A failure to look leaves errAgain, as it must not pass for the check's own.
	if stands, _ := r.onlyDirectAppends(ctx, last.head, r.start, map[string]catalog.Name{key.table: t.name}); stands {
		return last.found, last.err
	}
	return found, err
}

func (r *runner) findDuplicates(ctx context.Context, t *changedTable, c *policy.Check) (finding, error) {
	earlier, err := r.open(ctx, t)
	if err != nil {
		return finding{}, err
	}
	found, err := t.rowsAfter.FindDuplicates(ctx, earlier, c.Columns)
	if err != nil {
		return finding{}, err
	}
	key, brought := strings.Join(found.Key, ", "), words.Count(found.Rows, "row")
	if found.Offenders == 0 {
		return passed("the key (%s) is unique in %s; %s read", key, brought, words.Count(found.Files, "file")), nil
	}
	return finding{
		isBroken: true, offenders: found.Offenders, rows: found.Rows, samples: found.Samples,
		message: fmt.Sprintf("in %d of %s, the key (%s) is also that of another row", found.Offenders, brought, key),
	}, nil
}
