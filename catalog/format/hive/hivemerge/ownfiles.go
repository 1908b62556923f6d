package hivemerge

import "github.com/tarn-catalog/tarn/catalog/format"

// MergeDefinition is Merge for a format that merges a table's files itself. It is told whether each side changed rows.
func MergeDefinition(in format.MergeInput, sourceWrote, targetWrote bool) (format.Merged, error) {
	m, err := newTableMerge(in, nil)
	if err != nil {
		return format.Merged{}, err
	}
	definition, conflict := m.mergeDefinitions(sourceWrote, targetWrote)
	if conflict != "" {
		return format.Merged{Conflict: conflict}, nil
	}
	result := *m.target.Entry
	result.Definition = definition.Encode()
	return format.Merged{Entry: &result}, nil
}
