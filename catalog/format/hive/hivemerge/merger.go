// Package hivemerge compares versions of a Hive table, and merges them partition by partition. It may import the
// Hive model, catalog/format and what is below.
package hivemerge

import (
	"bytes"
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Merger is the format.Merger of Hive's tables, views and functions.
type Merger struct {
	storage *files.Store
	// viewStorage is the format of the tables behind materialized views.
	viewStorage format.Merger
}

// New returns the merger for the tables whose files are in storage.
func New(storage *files.Store, viewStorage format.Merger) *Merger {
	return &Merger{storage: storage, viewStorage: viewStorage}
}

// open returns nil for a version that is absent.
func open(version format.Version) (*hivetable.Table, error) {
	if version.Entry == nil {
		return nil, nil
	}
	return hivetable.Of(version.Reader, version.Entry)
}

func identical(x, y *catalog.Entry) bool {
	return x != nil && y != nil && x.Parts == y.Parts && bytes.Equal(x.Definition, y.Definition)
}

// SameContent passes over statistics and bookkeeping.
func (*Merger) SameContent(ctx context.Context, one, other format.Version, _ *fileaccess.Guard) (bool, error) {
	if other.Entry.Format != catalog.Hive {
		return false, nil
	}
	if same := identical(one.Entry, other.Entry); same || one.Entry.Kind == catalog.Function {
		return same, nil
	}
	x, err := open(one)
	if err != nil {
		return false, err
	}
	y, err := open(other)
	if err != nil || !SameDefinition(x.Definition, y.Definition) {
		return false, err
	}
	units, err := Changes(ctx, x, y)
	return !anyMatters(units), err
}

// Merge reads no part unless both sides changed the entry.
func (m *Merger) Merge(ctx context.Context, in format.MergeInput) (format.Merged, error) {
	merged, err := combine(ctx, in)
	if err == nil && merged.Entry != nil && in.MayLackFiles {
		err = m.checkSource(ctx, in, merged.Edits, 0)
	}
	return merged, err
}

func combine(ctx context.Context, in format.MergeInput) (format.Merged, error) {
	base, source, target := in.Base.Entry, in.Source.Entry, in.Target.Entry
	if in.Mode == format.Undo && source.Kind == catalog.Table {
		m, err := newTableMerge(in)
		if err != nil {
			return format.Merged{}, err
		}
		if conflict := checkUndo(m.base, m.source, m.target); conflict != "" {
			return format.Merged{Conflict: conflict}, nil
		}
	}
	switch {
	case identical(source, base) || identical(source, target):
		return format.Merged{}, nil
	case identical(target, base):
		result := *target
		result.Definition, result.Parts = source.Definition, source.Parts
		return format.Merged{Entry: &result}, nil
	case source.Kind == catalog.Function:
		conflict := fmt.Sprintf("both %s and %s changed the function", in.SourceName, in.TargetName)
		return format.Merged{Conflict: conflict}, nil
	}
	m, err := newTableMerge(in)
	if err != nil {
		return format.Merged{}, err
	}
	return m.run(ctx)
}

// TakeSource has only to look for the files.
func (m *Merger) TakeSource(ctx context.Context, in format.MergeInput) (format.Merged, error) {
	return format.Merged{Entry: in.Source.Entry}, m.checkSource(ctx, in, nil, format.SharedFilesChecked)
}

// DiscardsPicked is false, since what a cherry-pick brought counts as the target's own change.
func (*Merger) DiscardsPicked(_ context.Context, _, _, _, _ *catalog.Entry) (bool, error) {
	return false, nil
}

// QueryOf returns the view's one text.
func (*Merger) QueryOf(_ context.Context, entry *catalog.Entry) (format.ViewQuery, error) {
	view, err := hivetable.Of(nil, entry)
	if err != nil {
		return format.ViewQuery{}, err
	}
	_, text := hivetable.SQL(&view.Table)
	engineCatalog, database := hivetable.Defaults(&view.Table)
	return format.ViewQuery{Texts: []string{text}, Catalog: engineCatalog, Namespace: []string{database}}, nil
}
