package hivemerge

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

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

// SharedTables counts a table with even one partition outside its working directory.
func (*Merger) SharedTables(
	ctx context.Context, reader *catalog.Reader, name catalog.Name,
) (shared []catalog.Name, err error) {
	add := func(table *hivetable.Table, err error) error {
		if err != nil || table.IsView() {
			return err
		}
		for _, err := range table.SharedLocations(ctx) {
			shared = append(shared, table.Entry.Name)
			return err
		}
		return nil
	}
	if len(name) > 1 { // Hive has no nested namespaces
		entry, err := reader.Find(ctx, name)
		if entry != nil && entry.Format == catalog.Hive {
			err = add(hivetable.Of(reader, entry))
		}
		return shared, err
	}
	for table, err := range hivetable.All(ctx, reader, name) {
		if err := add(table, err); err != nil {
			return nil, err
		}
	}
	return shared, nil
}
