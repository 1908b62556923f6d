// Package hivemerge compares versions of a Hive table, and merges them by partitions and their files. It may import
// the Hive model, catalog/format and what is below.
package hivemerge

import (
	"bytes"
	"context"
	"fmt"
	"strings"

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
	if other.Entry.Format != hivetable.FormatName {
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
	merged, err := m.combine(ctx, in)
	if err == nil && merged.Entry != nil && in.MayLackFiles {
		err = m.checkSource(ctx, in, merged.Edits, 0)
	}
	return merged, err
}

func (m *Merger) combine(ctx context.Context, in format.MergeInput) (format.Merged, error) {
	base, source, target := in.Base.Entry, in.Source.Entry, in.Target.Entry
	if in.Mode == format.Undo && source.Kind == catalog.Table {
		undo, err := newTableMerge(in, m.storage)
		if err != nil {
			return format.Merged{}, err
		}
		if conflict := checkUndo(undo.base, undo.source, undo.target); conflict != "" {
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
	merge, err := newTableMerge(in, m.storage)
	if err != nil {
		return format.Merged{}, err
	}
	return merge.run(ctx)
}

// TakeSource has only to look for the files.
func (m *Merger) TakeSource(ctx context.Context, in format.MergeInput) (format.Merged, error) {
	return format.Merged{Entry: in.Source.Entry}, m.checkSource(ctx, in, nil, format.SharedFilesChecked)
}

// DiscardsPicked is false, since what a cherry-pick brought counts as the target's own change.
func (*Merger) DiscardsPicked(_ context.Context, _, _, _, _ *catalog.Entry) (bool, error) {
	return false, nil
}

// OnlyCompacts is false, since nothing tells a compaction from an overwrite.
func (*Merger) OnlyCompacts(_ context.Context, _, _ *catalog.Entry) (bool, error) { return false, nil }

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

// CheckFilesExist looks for a table's recorded files, and for those behind a materialized view.
func (m *Merger) CheckFilesExist(ctx context.Context, head, wanted format.Version, guard *fileaccess.Guard) error {
	return m.checkVersion(ctx, head, wanted, guard, format.SharedFilesChecked)
}

// checkSource looks for the files that edits bring or, without edits, that the source has.
func (m *Merger) checkSource(ctx context.Context, in format.MergeInput, edits hivetable.Edits, shared int) error {
	source := in.Source.Entry
	if edits != nil && source.Kind == catalog.Table {
		return format.ExplainGone(source.Name, m.checkParts(ctx, in.Source, edits))
	}
	return format.ExplainGone(source.Name, m.checkVersion(ctx, in.Target, in.Source, in.SourceGuard, shared))
}

// checkVersion looks for the files that wanted has and head has not, and for a number of those that both may have.
func (m *Merger) checkVersion(
	ctx context.Context, head, wanted format.Version, guard *fileaccess.Guard, shared int,
) error {
	if wanted.Entry.Kind != catalog.Table {
		storage, err := hivetable.StorageOf(wanted.Entry)
		if storage == nil {
			return err
		}
		wanted.Entry = storage
		return m.viewStorage.CheckFilesExist(ctx, format.Version{}, wanted, guard)
	}
	parts := map[string]string{}
	for part, err := range wanted.Reader.Parts(ctx, wanted.Entry.ID, hivetable.FileSpace, "") {
		if err != nil {
			return err
		}
		if len(parts) == shared {
			break
		}
		parts[part.Key] = part.Value
	}
	for part, err := range catalog.DiffParts(ctx, head.Reader, wanted.Reader, wanted.Entry.ID, hivetable.FileSpace) {
		if err != nil {
			return err
		}
		parts[part.Key] = part.To
	}
	return m.checkParts(ctx, wanted, parts)
}

func (m *Merger) checkParts(ctx context.Context, wanted format.Version, parts map[string]string) error {
	table, err := open(wanted)
	if err != nil {
		return err
	}
	var locations []string
	for key, value := range parts {
		if !strings.HasPrefix(key, hivetable.FileSpace) {
			continue
		}
		file, err := hivetable.DecodeFile(key, value)
		if err != nil {
			return err
		}
		if file.Stored != "" {
			locations = append(locations, table.Store+"/"+file.Stored)
		}
	}
	return format.RequireFiles(ctx, m.storage, locations)
}
