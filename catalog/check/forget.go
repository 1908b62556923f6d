package check

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
)

// ForgetSamples removes what stored runs tell of the rows of some tables, and returns how many runs that changes.
func (s *Service) ForgetSamples(ctx context.Context, tables []catalog.Name, dryRun bool) (runs int, err error) {
	const erased = "its details were erased"
	isMeant := func(name catalog.Name) bool {
		return slices.ContainsFunc(tables, func(table catalog.Name) bool { return table.Key() == name.Key() })
	}
	for run, err := range s.Runs(ctx, catalog.Server, "", "") {
		if err != nil {
			return runs, err
		}
		isChanged := false
		for i, result := range run.Results {
			if result.Message != erased && (isMeant(result.Table) || slices.ContainsFunc(result.Reads, isMeant)) {
				run.Results[i].Samples, run.Results[i].Message, isChanged = nil, erased, true
			}
		}
		if isChanged {
			runs++
		}
		if isChanged && !dryRun {
			body, _ := json.Marshal(run) // it was just read from JSON
			if err := s.config.DB.UpdateCheckRun(ctx, run.ID, body); err != nil {
				return runs, err
			}
		}
	}
	return runs, nil
}
