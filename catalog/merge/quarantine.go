package merge

import (
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
)

// checkQuarantined lets rows that the source quarantined leave the target's table only along with the table that
// has them now, and says so.
func (a *attempt) checkQuarantined(ctx context.Context, it *item) error {
	if !it.merged.IsQuarantined {
		return nil
	}
	name := it.Source.Name
	side := name.Parent().Child(name.Last() + catalog.QuarantineSuffix)
	holder, err := a.origin.source.Find(ctx, side)
	if err != nil && catalog.KindOf(err) != catalog.Invalid {
		return err
	}
	if holder == nil {
		it.conflictf("%s quarantined rows that %s has, and no longer has their table %s",
			a.origin.name, a.branch, side)
		return nil
	}
	it.note = fmt.Sprintf("the rows that %s moved to %s leave it on %s too", a.origin.name, side, a.branch)
	return nil
}
