package workdir

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// On an object store Trino stages nothing, and writes each file to its final path. But it names the file
// after its query, and ends the query in each partition in a way that shows: with a metastore call or, if
// it overwrites, by deleting all other files. Until then the query's files are held back from recordings.

// queryID matches Trino's id of a query in a file's name. The id starts with the query's time in UTC.
var queryID = regexp.MustCompile(`(?:^|_)((\d{8}_\d{6})_\d{5}_[0-9a-z]{5})(?:[_.]|$)`)

// errCommitting is the refusal of a table in which a query has ended in some partitions only.
var errCommitting = conflict("a Trino query has committed only some of its partitions: " +
	"try again or, if Trino has died, record the table as it is with `tarn commit --force`")

// errNoEnd is the refusal of a table in which a query may have ended. Leaving its files out could lose them.
var errNoEnd = conflict("a Trino query has written to an empty partition, and if it " +
	"overwrites, nothing will show its end: once it has ended, try again or run `tarn commit --force`")

// errWhichEnded is the refusal of a table in which a query has ended, so that leaving it out would lose its rows.
var errWhichEnded = conflict("several Trino queries have written to one partition, and " +
	"nothing shows which of them has ended: try again once all have or, if one has died, run `tarn commit --force`")

// errSplit is the refusal of a table in which a query was taken to have ended, and has gone on writing.
func errSplit(query string) error {
	return conflict("an earlier commit holds only part of the Trino query %s, and nothing "+
		"shows that it has ended: once it has, try again or run `tarn commit --force`", query)
}

// Report is what a metastore call tells of the job that has written a partition, or a table without any.
type Report struct {
	// Query is the id of the query that made it, if the call names one.
	Query string
	// IsNew means that the call adds the partition.
	IsNew bool
	// Bytes is by how much the call raises its size, or 0 if it does not say.
	Bytes int64
	// Redefines means that the call changes more than statistics, which the end of an append never does.
	Redefines bool
}

// queryOf returns the query that wrote a file, or "" if it is none that could still be running.
func queryOf(name string) string {
	match := queryID.FindStringSubmatch(path.Base(name))
	if match == nil {
		return ""
	}
	began, err := time.Parse("20060102_150405", match[2])
	if err != nil || time.Since(began) > abandonedAfter {
		return ""
	}
	return match[1]
}

// written is a partition, or a table without any, in which queries have unrecorded files.
type written struct {
	// running has the bytes of each query that is not known to have ended here.
	running map[string]int64
	// unnamed counts those among them that have ended all the same.
	unnamed int
	// kept and removed count the recorded files that are still there, and those that are not.
	kept, removed int
	// others counts the new files of no running query, which an overwrite would have deleted too.
	others int
	// overwriter is the query that has replaced all recorded files, if any.
	overwriter string
}

// queries is the state of the Trino queries in a scan.
type queries struct {
	table *hivetable.Table
	units map[string]*written
	// recorded has the queries of which some files are recorded already.
	recorded map[string]bool
	// split has those among them that have written more files to the same partition since.
	split []string
	// counts are the stored counts of ended queries that need replacing.
	counts []postgres.EndedQueries
}

// findQueries works out which queries are still running, given the reports of the present call by folder.
func (m *Manager) findQueries(
	ctx context.Context, table *hivetable.Table, found *Scan, reports map[string]Report,
) (*queries, error) {
	q := groupByQuery(table, found)
	if len(q.units) == 0 {
		return q, nil
	}
	q.split = found.splitQueries(table)
	counts, err := m.DB.EndedQueries(ctx, found.dir.ID)
	if err != nil {
		return nil, err
	}
	stored := map[string]int{}
	for _, count := range counts {
		unit := q.units[count.Folder]
		if unit != nil && slices.ContainsFunc(count.Queries, unit.isRunning) {
			unit.unnamed, stored[count.Folder] = count.Ended, count.Ended
		}
	}
	q.endOverwrites()
	for folder, report := range reports {
		if unit := q.units[table.UnitOf(folder)]; unit != nil {
			unit.take(report, len(table.PartitionKeys) > 0)
		}
	}
	if err := q.endElsewhere(ctx); err != nil {
		return nil, err
	}
	for folder, unit := range q.units {
		if unit.unnamed >= len(unit.running) {
			unit.running, unit.unnamed = nil, 0
		}
		if unit.unnamed != stored[folder] {
			running := slices.Sorted(maps.Keys(unit.running))
			q.counts = append(q.counts, postgres.EndedQueries{Folder: folder, Queries: running, Ended: unit.unnamed})
		}
	}
	return q, nil
}

func groupByQuery(table *hivetable.Table, found *Scan) *queries {
	q := &queries{table: table, units: map[string]*written{}, recorded: map[string]bool{}}
	for name, own := range found.Changes {
		query := queryOf(name)
		if query == "" || !own.IsNew {
			continue
		}
		folder := table.UnitOf(name)
		if q.units[folder] == nil {
			q.units[folder] = &written{running: map[string]int64{}}
		}
		q.units[folder].running[query] += own.File.Size
	}
	if len(q.units) == 0 {
		return q
	}
	for name, own := range found.Changes {
		unit := q.units[table.UnitOf(name)]
		if unit != nil && own.IsNew && queryOf(name) == "" {
			unit.others++
		}
	}
	for name := range found.Known {
		unit := q.units[table.UnitOf(name)]
		if found.Has(name) {
			q.recorded[queryOf(name)] = true
		}
		switch {
		case unit == nil:
		case found.Has(name):
			unit.kept++
		default:
			unit.removed++
		}
	}
	return q
}

func (w *written) isRunning(query string) bool {
	_, running := w.running[query]
	return running
}

// isReplacing reports whether a running query may be deleting the files that its own replace.
func (w *written) isReplacing() bool {
	return len(w.running) > 0 && w.removed > 0 && w.overwriter == ""
}

// endOverwrites ends the oldest query in each partition whose recorded files are all gone. A table without
// partitions is never overwritten in place: there, the files went by a DELETE.
func (q *queries) endOverwrites() {
	for _, unit := range q.units {
		if len(q.table.PartitionKeys) > 0 && unit.removed > 0 && unit.kept+unit.others == 0 {
			unit.overwriter = slices.Min(slices.Collect(maps.Keys(unit.running)))
			delete(unit.running, unit.overwriter)
		}
	}
}

// take ends the query that a report is about. After an append, only the size can tell which that is.
func (w *written) take(report Report, isPartition bool) {
	var sameSize []string
	for query, bytes := range w.running {
		if bytes == report.Bytes {
			sameSize = append(sameSize, query)
		}
	}
	switch {
	case report.Query != "" && report.Query == w.overwriter:
	case report.Redefines && report.Bytes == 0 && !w.isRunning(report.Query):
	case w.isReplacing(): // nothing may be recorded here before all have ended
		w.unnamed++
	case w.isRunning(report.Query):
		delete(w.running, report.Query)
	case report.IsNew:
		clear(w.running)
	case isPartition && w.kept+w.removed == 0: // another may be an overwrite that has ended without a sign
		w.unnamed++
	case len(sameSize) == 1:
		delete(w.running, sameSize[0])
	default:
		w.unnamed++
	}
}

// endElsewhere uses that a query which has ended in one partition has written all of its files.
func (q *queries) endElsewhere(ctx context.Context) error {
	done := maps.Clone(q.recorded)
	for _, unit := range q.units {
		done[unit.overwriter] = true
	}
	for folder, unit := range q.units {
		for query := range unit.running {
			switch {
			case !done[query]:
			case unit.unnamed > 0:
				unit.unnamed--
				delete(unit.running, query)
			default: // the overwrite of an empty partition leaves no sign
				wasEmpty, err := q.wasEmptyPartition(ctx, folder)
				if err != nil {
					return err
				}
				if wasEmpty {
					delete(unit.running, query)
				}
			}
		}
	}
	return nil
}

// wasEmptyPartition reports whether a folder is that of a partition without recorded files.
func (q *queries) wasEmptyPartition(ctx context.Context, folder string) (bool, error) {
	key, isNamed := q.table.KeyOfFolder(folder)
	if unit := q.units[folder]; unit.kept+unit.removed > 0 || !isNamed {
		return false, nil
	}
	partition, err := q.table.Partition(ctx, key)
	return partition != nil, err
}

// running returns the queries that have not ended in every partition.
func (q *queries) running() map[string]bool {
	running := map[string]bool{}
	for _, unit := range q.units {
		for query := range unit.running {
			running[query] = true
		}
	}
	return running
}

// checkSeparable refuses a table that is not whole without the files of the running queries, or may not be.
func (q *queries) checkSeparable(ctx context.Context) error {
	for query := range q.running() {
		if slices.Contains(q.split, query) {
			return errSplit(query)
		}
		if q.recorded[query] {
			return errCommitting
		}
	}
	for _, folder := range q.busy() {
		if q.units[folder].unnamed > 0 {
			return errWhichEnded
		}
		wasEmpty, err := q.wasEmptyPartition(ctx, folder)
		if err != nil {
			return err
		}
		if wasEmpty {
			return errNoEnd
		}
	}
	return nil
}

// busy returns the folders in which a query is running.
func (q *queries) busy() (folders []string) {
	for folder, unit := range q.units {
		if len(unit.running) > 0 {
			folders = append(folders, folder)
		}
	}
	return folders
}

// holdBack takes the files of running queries out of a scan, and returns them. A partition that one of them
// is overwriting, or has overwritten, is left as it was recorded.
func (q *queries) holdBack(found *Scan) (held []hivetable.File) {
	running := q.running()
	for name, own := range found.Changes {
		unit := q.units[q.table.UnitOf(name)]
		if unit == nil {
			continue
		}
		switch query := queryOf(name); {
		case own.IsNew && (unit.isRunning(query) || running[query] && query == unit.overwriter):
			held = append(held, own.File)
			delete(found.Changes, name)
		case unit.isReplacing(), running[unit.overwriter]:
			delete(found.Changes, name)
		}
	}
	return held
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
