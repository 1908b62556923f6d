package api

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/iceberg"
)

const (
	maxImportBytes    = 128 << 20
	maxImportEntries  = 250_000
	maxImportPatterns = 1000

	importWarning = "Tarn and the old catalog share the files of imported tables. Stop the old catalog's writers and its clean-up " +
		"(snapshot expiry, orphan file removal, dropping with purge): they delete files that Tarn needs, and Tarn does not see their commits."
)

func (d *door) importCatalog(r *request) (client.ImportResult, error) {
	var body client.ImportRequest
	if err := r.decodeUpTo(maxImportBytes, &body); err != nil {
		return client.ImportResult{}, err
	}
	request, err := importRequest(body)
	if err != nil {
		return client.ImportResult{}, err
	}
	r.setNote(body.Note)
	commit, report, err := d.Iceberg.Import(r.ctx, request)

	result := client.ImportResult{Branch: body.Branch, Warning: importWarning}
	if commit != nil {
		result.Commit = new(present.Commit(commit))
	}
	lists := map[iceberg.ImportOutcome]*[]client.Imported{
		iceberg.ImportAdded: &result.Added, iceberg.ImportUpdated: &result.Updated, iceberg.ImportUnchanged: &result.Unchanged,
		iceberg.ImportSkipped: &result.Skipped, iceberg.ImportGone: &result.Gone,
	}
	for _, list := range lists {
		*list = []client.Imported{}
	}
	for _, line := range report {
		*lists[line.Outcome] = append(*lists[line.Outcome], client.Imported{Entry: present.Entry(line.Kind, line.Name), Reason: line.Reason})
	}
	return result, err
}

func importRequest(body client.ImportRequest) (request iceberg.Import, err error) {
	switch {
	case body.Source == "":
		return request, errMissing("source")
	case len(body.Entries) > maxImportEntries || len(body.Namespaces) > maxImportPatterns:
		return request, catalog.Errorf(catalog.TooLarge, "the import has %d entries and %d patterns, and the limits are %d and %d: import some namespaces at a time",
			len(body.Entries), len(body.Namespaces), maxImportEntries, maxImportPatterns)
	}
	request = iceberg.Import{Source: body.Source, DryRun: body.DryRun, Covers: func(namespace catalog.Name) bool {
		selected, _ := body.Namespaces.Match(namespace)
		return selected
	}}
	for i, entry := range body.Entries {
		kind := catalog.Kind(entry.Kind)
		if kind != catalog.Namespace && kind != catalog.Table && kind != catalog.View || len(entry.Path) == 0 {
			return request, catalog.Errorf(catalog.Invalid, "invalid request: entry %d needs a path, and the kind namespace, table or view", i)
		}
		request.Entries = append(request.Entries, iceberg.Foreign{
			Kind: kind, Name: entry.Path, Properties: entry.Properties,
			Format: entry.Format, MetadataLocation: entry.MetadataLocation, Problem: entry.Problem,
		})
	}
	request.Branch, err = requiredRevision("branch", body.Branch)
	return request, err
}
