package workdir

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
)

// FlagProtected gives a Problem to the changes that a branch's protection keeps the caller from recording.
// Some engines write without a call that could be refused.
func (m *Manager) FlagProtected(ctx context.Context, caller catalog.Caller, branch *catalog.Reader, statuses []format.DirectoryStatus) error {
	if len(statuses) == 0 {
		return nil
	}
	permit, err := m.Catalog.PermitFor(ctx, caller, branch.Ref.Name)
	if catalog.KindOf(err) == catalog.Forbidden {
		permit, err = m.Catalog.PermitFor(ctx, catalog.Server, branch.Ref.Name) // a reader is told too
	}
	if err != nil {
		return err
	}
	for i := range statuses {
		status := &statuses[i]
		refusal := permit.CheckWrite(catalog.Table, status.Table)
		if status.HasChanges() && status.Problem == nil && errors.Is(refusal, catalog.ErrProtected) {
			status.Problem = fmt.Errorf("%s %w, but an engine has written these files, and readers see them. "+
				"`tarn sync --discard` undoes that", branch.Ref.Name, catalog.ErrProtected)
			m.warnIfProtected(branch, status)
		}
	}
	return nil
}

func (m *Manager) warnIfProtected(branch *catalog.Reader, status *format.DirectoryStatus) {
	if errors.Is(status.Problem, catalog.ErrProtected) {
		m.Logger.Warn("an engine has written a table on a protected branch; `tarn sync --discard` undoes that",
			"branch", branch.Ref.Name, "table", status.Table.String(), "path", status.Path)
	}
}
