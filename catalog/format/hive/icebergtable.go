package hive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// An Iceberg entry stores nothing for Hive. All that clients see of it comes from its metadata file.

// The parameters by which clients know an Iceberg table or view.
const (
	typeParameter     = "table_type"
	MetadataParameter = metastore.MetadataParameter
	previousParameter = "previous_metadata_location"
)

// snapshotTotals has the key in a snapshot's summary for each of Hive's statistics.
var snapshotTotals = map[string]string{
	"numFiles": "total-data-files", "numRows": "total-records", "totalSize": "total-files-size",
}

// IcebergKind returns the kind of Iceberg entry that a metastore's table stands for, or "".
func IcebergKind(table *metastore.Table) catalog.Kind {
	kinds := map[string]catalog.Kind{"ICEBERG": catalog.Table, "ICEBERG-VIEW": catalog.View}
	return kinds[strings.ToUpper(table.Parameters[typeParameter])]
}

// icebergStub returns what is known of an Iceberg entry without its file.
func icebergStub(kind catalog.Kind) metastore.Table {
	if kind == catalog.View {
		parameters := map[string]string{typeParameter: "ICEBERG-VIEW"}
		return metastore.Table{Type: metastore.VirtualView, Parameters: parameters}
	}
	parameters := map[string]string{typeParameter: "ICEBERG", externalParameter: "TRUE"}
	return metastore.Table{Type: metastore.ExternalTable, Parameters: parameters}
}

func (s Tables) presentIceberg(ctx context.Context, stored *hivetable.Table) (metastore.Table, error) {
	table := icebergStub(stored.Entry.Kind)
	table.Storage = metastore.Storage{
		InputFormat:  "org.apache.hadoop.mapred.FileInputFormat",
		OutputFormat: "org.apache.hadoop.mapred.FileOutputFormat",
		SerDe:        metastore.SerDe{Library: "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"},
	}
	file, err := s.iceberg.WritableFile(ctx, stored.Reader, stored.Entry)
	if catalog.KindOf(err) == catalog.NoSuchFile { // it can still be listed and dropped
		table.Parameters[MetadataParameter] = stored.Entry.MetadataLocation
		return table, nil
	}
	if err != nil {
		return table, err
	}
	own := table.Parameters
	own[MetadataParameter] = file.Location
	var schema *metadata.Schema
	var properties map[string]string
	if view := file.View; view != nil {
		schema, properties, own["uuid"] = view.CurrentSchema(), view.Properties, view.UUID
		table.Storage.Location = view.Location
		for _, representation := range view.CurrentVersion().Representations {
			table.OriginalText = cmp.Or(table.OriginalText, representation.SQL)
		}
		table.ExpandedText = table.OriginalText
	} else {
		schema, properties, own["uuid"] = file.Table.CurrentSchema(), file.Table.Properties, file.Table.UUID
		// Trino deletes this location after a drop, by when the one in the metadata could have a commit's files.
		table.Storage.Location = iceberg.UnwrittenLocation(file.Table)
		describeSnapshot(file.Table, own)
	}
	// Hive's own clients delete a dropped table's files if it says so.
	table.Parameters = without(properties, purgeParameter, previousParameter)
	maps.Copy(table.Parameters, own)
	table.Owner = cmp.Or(properties["hive.metastore.table.owner"], properties[ownerProperty])
	table.Storage.Columns = schema.HiveColumns(nil)
	return table, nil
}

func describeSnapshot(table *metadata.Table, parameters map[string]string) {
	if n := len(table.MetadataLog); n > 0 {
		parameters[previousParameter] = table.MetadataLog[n-1].MetadataFile
	}
	parameters["snapshot-count"] = strconv.Itoa(len(table.Snapshots))
	if snapshot := table.CurrentSnapshot(); snapshot != nil {
		parameters["current-snapshot-id"] = strconv.FormatInt(snapshot.ID, 10)
		for name, total := range snapshotTotals {
			if value := snapshot.Summary[total]; value != "" {
				parameters[name] = value
			}
		}
	}
}

func metadataLocation(table *metastore.Table) (string, error) {
	if location := table.Parameters[MetadataParameter]; location != "" {
		return location, nil
	}
	return "", catalog.Invalidf("an Iceberg table needs the parameter %s: make it with an Iceberg catalog",
		MetadataParameter)
}

// createIceberg stores the pointer to a metadata file that the engine has written.
func (s TableChanges) createIceberg(ctx context.Context, t *resolved, table *metastore.Table) error {
	location, err := metadataLocation(table)
	var root string
	if err == nil {
		root, err = s.ownFolderOf(ctx, t, location)
	}
	if err == nil {
		err = s.checkFolderFree(ctx, t, root)
	}
	if err == nil {
		err = s.dirs.FreeLocation(ctx, t.caller, t.reader, location)
	}
	if err != nil {
		return err
	}
	return s.write(ctx, t, func(ctx context.Context, w *catalog.Writer) error {
		if err := ensureDatabase(ctx, w, t.name); err != nil {
			return err
		}
		return s.iceberg.AddPointer(ctx, w, IcebergKind(table), t.name, location, root)
	})
}

// alterIceberg moves the pointer, or renames. Nothing else of the request can be stored.
func (s TableChanges) alterIceberg(
	ctx context.Context, t, to *resolved, table *hivetable.Table, request Alteration,
) error {
	if IcebergKind(&request.Table) != table.Entry.Kind {
		return catalog.Invalidf("%s is an Iceberg %s, and cannot become anything else",
			table.Entry.Name, table.Entry.Kind)
	}
	location, err := metadataLocation(&request.Table)
	if err != nil {
		return err
	}
	expected := request.Table.Parameters[previousParameter]
	if request.ExpectedKey == MetadataParameter {
		expected = request.ExpectedValue
	}
	renames := !t.hasNameOf(to)
	if !renames && s.iceberg.PointsAt(table.Entry, location) {
		return s.checkNothingElse(ctx, table, &request.Table)
	}
	var ended iceberg.Statement
	err = s.write(ctx, t, func(ctx context.Context, w *catalog.Writer) error {
		entry, err := w.Current(ctx, table.Entry)
		switch {
		case err != nil:
			return err
		case !renames:
			err = s.iceberg.MovePointer(ctx, w, entry, expected, location, &ended)
		case s.iceberg.PointsAt(entry, location):
			return rename(ctx, w, entry, to)
		default:
			err = iceberg.ErrStale
		}
		if errors.Is(err, iceberg.ErrStale) {
			return errModified(MetadataParameter, entry.MetadataLocation, expected)
		}
		return err
	})
	if err == nil {
		s.iceberg.EndStatement(ctx, &ended)
	}
	// After any other refusal, Iceberg's library reports an unknown outcome and keeps its files.
	if errors.Is(err, catalog.ErrBuildsOnErased) {
		return fmt.Errorf("%w: %w", errModified(MetadataParameter, table.Entry.MetadataLocation, expected), err)
	}
	return err
}

// checkNothingElse refuses an alteration that would be lost. Trino sends a comment this way, and then
// commits it properly; a client that sends a commit again has Iceberg's own bookkeeping in it.
func (s TableChanges) checkNothingElse(ctx context.Context, stored *hivetable.Table, sent *metastore.Table) error {
	table, err := s.presentIceberg(ctx, stored)
	if err != nil {
		return err
	}
	ignored := []string{
		commentProperty, typeParameter, MetadataParameter, previousParameter, purgeParameter,
		"storage_handler", "metadata_hash",
	}
	for name, value := range sent.Parameters {
		bookkeeping := strings.HasPrefix(name, "current-") || strings.HasPrefix(name, "default-") ||
			slices.Contains(ignored, name)
		if !bookkeeping && !hivetable.IsIncidental(name) && table.Parameters[name] != value {
			return catalog.Invalidf(
				"the properties of the Iceberg %s %s are in its metadata file: set %.100q through an "+
					"Iceberg catalog", stored.Entry.Kind, stored.Entry.Name, name)
		}
	}
	return nil
}

// ErrModified marks the failure of an alteration's precondition.
var ErrModified = errors.New("The table has been modified") //nolint:staticcheck // clients know a conflict by this text

func errModified(key, value, expected string) error {
	return catalog.Errorf(catalog.Conflict, "%w. The parameter value for key '%s' is '%s'. The expected value was '%s'",
		ErrModified, key, value, expected)
}

// dropIceberg expects the engine to delete the files of the version that it drops.
func (s TableChanges) dropIceberg(ctx context.Context, t *resolved, entry *catalog.Entry) error {
	prepared := ""
	return s.write(ctx, t, func(ctx context.Context, w *catalog.Writer) error {
		entry, err := w.Current(ctx, entry)
		if err != nil {
			return err
		}
		if err := w.Drop(ctx, entry); err != nil || entry.MetadataLocation == prepared {
			return err
		}
		prepared = entry.MetadataLocation
		return s.iceberg.PrepareEngineDrop(ctx, t.reader.Ref.Name, entry)
	})
}

// allowingRepeats runs a call that stores a table. If that points at Iceberg metadata, and repeats a call that landed,
// it is never refused: its client would delete files that history names.
func (s TableChanges) allowingRepeats(
	ctx context.Context, caller catalog.Caller, at Address, table *metastore.Table, call func(catalog.Caller) error,
) error {
	if table.Parameters[MetadataParameter] == "" || !strings.EqualFold(table.Name, at.Name) { // a rename writes no file
		return call(caller)
	}
	request, _ := json.Marshal([]any{at.Revision.String(), at.Database, at.Name, table}) // plain data cannot fail
	sum := sha256.Sum256(request)
	caller.BringsFiles = true
	caller.RequestDigest = fmt.Sprintf("%x", sum[:16])
	return s.catalog.UnlessLanded(ctx, caller.RequestDigest, call(caller))
}
