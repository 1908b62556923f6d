package api

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/importing"
)

const (
	maxImportPatterns = 1000

	importWarning = "Tarn and the old catalog share the files of imported tables. Stop the old catalog's writers and its clean-up " +
		"(snapshot expiry, orphan file removal, dropping with purge, dropping or renaming managed tables): they delete files that Tarn needs, and Tarn does not see their commits."
)

func (d *door) importCatalog(r *request, body client.ImportRequest) (client.ImportResult, error) {
	request, err := d.importRequest(body)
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
			Entry: present.Entry(line.Kind, line.Name), Reason: line.Reason, Partitions: line.Partitions,
		})
	}
	return result, err
}

func (d *door) importRequest(body client.ImportRequest) (request importing.Request, err error) {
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
		foreign, err := d.Imports.Decode(entry)
		if err != nil {
			return request, catalog.Errorf(catalog.Invalid, "invalid request: entry %d: %w", i, err)
		}
		request.Entries = append(request.Entries, foreign)
	}
	request.Branch, err = requiredRevision("branch", body.Branch)
	return request, err
}
