package merge

import (
	"context"
	"maps"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivemerge"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

// version is an entry at a commit. The entry is nil where it is absent.
type version struct {
	reader *catalog.Reader
	entry  *catalog.Entry
}

func versionAt(ctx context.Context, reader *catalog.Reader, of *catalog.Entry) (version, error) {
	entry, err := reader.Same(ctx, of)
	return version{reader, entry}, err
}

func (a *attempt) base(it *item) version   { return version{a.origin.bases[0], it.Base} }
func (a *attempt) source(it *item) version { return version{a.origin.source, it.Source} }
func (a *attempt) target(it *item) version { return version{a.start, it.Target} }

// same reports whether two versions of an entry differ in nothing that a user sees.
func (a *attempt) same(ctx context.Context, one, other version) (bool, error) {
	switch x, y := one.entry, other.entry; {
	case x == nil || y == nil:
		return x == y, nil
	case x.Kind != y.Kind || x.Format != y.Format:
		return false, nil
	case !sameName(x.Name, y.Name) || !maps.Equal(x.Properties, y.Properties):
		return false, nil
	case x.Format == catalog.Hive:
		return sameHive(ctx, one, other)
	case x.MetadataLocation == y.MetadataLocation || x.Kind != catalog.Table:
		return x.MetadataLocation == y.MetadataLocation, nil
	default:
		return a.sameTable(ctx, x, y)
	}
}

func sameHive(ctx context.Context, one, other version) (bool, error) {
	if same := sameContent(one.entry, other.entry); same || one.entry.Kind == catalog.Function {
		return same, nil
	}
	x, err := hivetable.Of(one.reader, one.entry)
	if err != nil {
		return false, err
	}
	y, err := hivetable.Of(other.reader, other.entry)
	if err != nil {
		return false, err
	}
	return hivemerge.Same(ctx, x, y)
}
