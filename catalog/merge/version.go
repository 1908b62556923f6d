package merge

import (
	"context"
	"maps"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

func (a *attempt) base(it *item) format.Version {
	if a.origin.isRestore() {
		return format.Version{}
	}
	return format.Version{Reader: a.origin.bases[0], Entry: it.Base}
}

func (a *attempt) source(it *item) format.Version {
	return format.Version{Reader: a.origin.source, Entry: it.Source}
}

func (a *attempt) target(it *item) format.Version {
	return format.Version{Reader: a.start, Entry: it.Target}
}

// same reports whether two versions of an entry differ in nothing that a user sees.
func (a *attempt) same(ctx context.Context, one, other format.Version) (bool, error) {
	switch x, y := one.Entry, other.Entry; {
	case x == nil || y == nil:
		return x == y, nil
	case x.Kind != y.Kind || !sameName(x.Name, y.Name) || !maps.Equal(x.Properties, y.Properties):
		return false, nil
	case x.Kind == catalog.Namespace:
		return true, nil
	default:
		return a.formats.Of(x).SameContent(ctx, one, other, a.fileAccess.Guard(a.writer.Caller, a.start, x.Name))
	}
}

// CheckFiles refuses to go from head to another commit if a table that differs there has lost files.
func (m *Merger) CheckFiles(ctx context.Context, caller catalog.Caller, head, wanted *catalog.Reader) error {
	changes, err := catalog.Diff(ctx, head, wanted)
	if err != nil {
		return err
	}
	group, ctx := parallel.New(ctx, parallelTables)
	for _, change := range changes {
		entry := change.To
		if entry == nil || entry.Kind == catalog.Namespace {
			continue
		}
		group.Go(func() error {
			from, to := format.Version{Reader: head, Entry: change.From}, format.Version{Reader: wanted, Entry: entry}
			err := m.formats.Of(entry).CheckFilesExist(ctx, from, to, m.fileAccess.Guard(caller, wanted, entry.Name))
			return format.ExplainGone(entry.Name, err)
		})
	}
	return group.Wait()
}
