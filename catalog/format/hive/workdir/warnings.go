package workdir

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// maxListed bounds the names in one warning.
const maxListed = 20

// warningsOf describes the damage that a scan may show, and that no engine gave Tarn a chance to prevent.
func (m *Manager) warningsOf(
	ctx context.Context, dir *postgres.Directory, table *hivetable.Table, found *Scan,
) (warnings []string, err error) {
	if m.hasLog(table) {
		return nil, nil
	}
	if split := found.splitQueries(table); len(split) > 0 {
		warnings = append(warnings, fmt.Sprintf("An earlier commit holds only part of what Trino wrote to %s in "+
			"the query %s. So does any tag, branch, merge or export that was made from it: make those again "+
			"once the rest is recorded.", table.Entry.Name, listOf(split)))
	}
	gone, err := m.gonePartitions(ctx, dir, table, found)
	if len(gone) > 0 {
		warnings = append(warnings, fmt.Sprintf("Partitions of %s count as emptied because their folders are "+
			"gone: %s. Unless an overwrite with no rows did that, copy their rows back from the commit %s, "+
			"or revert the commit that records this.", table.Entry.Name, listOf(gone), table.Reader.Commit.ID.Short()))
	}
	return warnings, err
}

// splitQueries returns the Trino queries, of any age, that have both new and recorded files in one partition.
func (s *Scan) splitQueries(table *hivetable.Table) []string {
	writers := map[string]map[string]bool{}
	for name, own := range s.Changes {
		match := queryID.FindStringSubmatch(path.Base(name))
		if match == nil || !own.IsNew {
			continue
		}
		folder := table.UnitOf(name)
		if writers[folder] == nil {
			writers[folder] = map[string]bool{}
		}
		writers[folder][match[1]] = true
	}
	split := map[string]bool{}
	for name := range s.Known {
		for query := range writers[table.UnitOf(name)] {
			if strings.Contains(path.Base(name), query) {
				split[query] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(split))
}

func listOf(names []string) string {
	if len(names) <= maxListed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
}
