package api

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/importing"
)

const (
	maxImportPatterns = 1000

	importWarning = "Tarn and the old catalog share the files of imported tables. Stop the old catalog's writers and " +
		"its clean-up (snapshot expiry, orphan file removal, dropping with purge, dropping or renaming managed " +
		"tables): they delete files that Tarn needs, and Tarn does not see their commits."
)

func (d *door) importCatalog(r *request, body client.ImportRequest) (client.ImportResult, error) {
	request, err := d.importRequest(body)
	if err != nil {
		return client.ImportResult{}, err
	}
	commit, result, err := d.Imports.Run(r.ctx, r.caller, request)
	result.Branch, result.Warning = body.Branch, importWarning
	if commit != nil {
		result.Commit = new(presentCommit(commit))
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
		return request, catalog.Errorf(catalog.TooLarge,
			"the import has %d partitions, and the limit is %d: import some namespaces at a time",
			partitions, client.MaxImportPartitions)
	case len(body.Entries) > client.MaxImportEntries || len(body.Namespaces) > maxImportPatterns:
		return request, catalog.Errorf(catalog.TooLarge, "the import has %d entries and %d patterns, "+
			"and the limits are %d and %d: import some namespaces at a time",
			len(body.Entries), len(body.Namespaces), client.MaxImportEntries, maxImportPatterns)
	}
	request = importing.Request{Source: body.Source, DryRun: body.DryRun, Namespaces: body.Namespaces}
	for i, entry := range body.Entries {
		foreign, err := d.Imports.Decode(entry)
		if err != nil {
			return request, catalog.Invalidf("invalid request: entry %d: %w", i, err)
		}
		request.Entries = append(request.Entries, foreign)
	}
	request.Branch, err = requiredRevision("branch", body.Branch)
	return request, err
}
