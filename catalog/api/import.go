package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/importing"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	maxImportPatterns = 1000

	importWarning = "Tarn and the old catalog share the files of imported tables. Stop the old catalog's writers and its clean-up " +
		"(snapshot expiry, orphan file removal, dropping with purge, dropping or renaming managed tables): they delete files that Tarn needs, and Tarn does not see their commits."
)

func (d *door) importCatalog(r *request, body client.ImportRequest) (client.ImportResult, error) {
	request, err := importRequest(body)
	if err != nil {
		return client.ImportResult{}, err
	}
	commit, report, err := d.Imports.Run(r.ctx, r.caller, request)

	result := client.ImportResult{Branch: body.Branch, Warning: importWarning}
	if commit != nil {
		result.Commit = new(present.Commit(commit))
	}
	lists := map[importing.Outcome]*[]client.Imported{
		importing.Added: &result.Added, importing.Updated: &result.Updated, importing.Unchanged: &result.Unchanged,
		importing.Skipped: &result.Skipped, importing.Gone: &result.Gone,
	}
	for _, list := range lists {
		*list = []client.Imported{}
	}
	for _, line := range report {
		*lists[line.Outcome] = append(*lists[line.Outcome], client.Imported{
			Entry: present.Entry(line.Kind, line.Name), Reason: line.Reason, Partitions: (*client.ImportedPartitions)(line.Partitions),
		})
	}
	return result, err
}

func importRequest(body client.ImportRequest) (request importing.Request, err error) {
	partitions := 0
	for _, entry := range body.Entries {
		partitions += len(entry.Partitions)
	}
	switch {
	case body.Source == "":
		return request, errMissing("source")
	case partitions > client.MaxImportPartitions:
		return request, catalog.Errorf(catalog.TooLarge, "the import has %d partitions, and the limit is %d: import some namespaces at a time",
			partitions, client.MaxImportPartitions)
	case len(body.Entries) > client.MaxImportEntries || len(body.Namespaces) > maxImportPatterns:
		return request, catalog.Errorf(catalog.TooLarge, "the import has %d entries and %d patterns, and the limits are %d and %d: import some namespaces at a time",
			len(body.Entries), len(body.Namespaces), client.MaxImportEntries, maxImportPatterns)
	}
	request = importing.Request{Source: body.Source, DryRun: body.DryRun, Covers: func(namespace catalog.Name) bool {
		selected, _ := body.Namespaces.Match(namespace)
		return selected
	}}
	for i, entry := range body.Entries {
		foreign, err := foreignEntry(entry)
		if err != nil {
			return request, catalog.Errorf(catalog.Invalid, "invalid request: entry %d: %w", i, err)
		}
		request.Entries = append(request.Entries, foreign)
	}
	request.Branch, err = requiredRevision("branch", body.Branch)
	return request, err
}

func foreignEntry(entry client.ImportEntry) (foreign importing.Foreign, err error) {
	foreign = importing.Foreign{
		Kind: catalog.Kind(entry.Kind), Name: entry.Path, Properties: entry.Properties,
		Format: entry.Format, MetadataLocation: entry.MetadataLocation, Problem: entry.Problem,
	}
	switch {
	case !slices.Contains([]catalog.Kind{catalog.Namespace, catalog.Table, catalog.View, catalog.Function}, foreign.Kind) || len(entry.Path) == 0:
		return foreign, errors.New("it needs a path, and the kind namespace, table, view or function")
	case entry.Format != catalog.Hive || entry.Problem != "" || foreign.Kind == catalog.Namespace:
		return foreign, nil
	case foreign.Kind == catalog.Function:
		foreign.Function, err = decodeObject[metastore.Function]("definition", entry.Definition)
		return foreign, err
	}
	if foreign.Table, err = decodeObject[metastore.Table]("definition", entry.Definition); err != nil {
		return foreign, err
	}
	storages := make([]*metastore.Storage, len(entry.Storages))
	for i, data := range entry.Storages {
		if storages[i], err = decodeObject[metastore.Storage]("storages", data); err != nil {
			return foreign, err
		}
	}
	foreign.Partitions = make([]importing.Partition, len(entry.Partitions))
	for i, p := range entry.Partitions {
		if p.Storage < 0 || p.Storage >= len(storages) {
			return foreign, fmt.Errorf("partition %d has the storage %d, and there are %d", i, p.Storage, len(storages))
		}
		foreign.Partitions[i] = importing.Partition{
			Values: p.Values, Storage: storages[p.Storage], Location: p.Location,
			CreateTime: p.Created, LastAccessTime: p.Accessed, Parameters: p.Parameters,
		}
	}
	return foreign, nil
}

func decodeObject[T any](field string, data json.RawMessage) (*T, error) {
	if len(data) == 0 {
		return nil, fmt.Errorf("%q is missing", field)
	}
	object, decoder := new(T), json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(object); err != nil {
		return nil, fmt.Errorf("%q: %w", field, err)
	}
	return object, nil
}
