package tablemerge

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

func statisticsFor(files []*metadata.StatisticsFile, snapshotID int64) *metadata.StatisticsFile {
	for _, file := range files {
		if file.SnapshotID == snapshotID {
			return file
		}
	}
	return nil
}

func sameFile(a, b *metadata.StatisticsFile) bool {
	return a == b || a != nil && b != nil && a.SnapshotID == b.SnapshotID && a.Path == b.Path
}

func sameStatistics(a, b *metadata.Table) bool {
	return slices.EqualFunc(a.Statistics, b.Statistics, sameFile) &&
		slices.EqualFunc(a.PartitionStatistics, b.PartitionStatistics, sameFile)
}

// copyStatistics gives a snapshot those of another with the same files, unless it has its own.
func copyStatistics(from *metadata.Table, original int64, to *metadata.Table, twin int64) {
	withCopy := func(own, theirs []*metadata.StatisticsFile) []*metadata.StatisticsFile {
		if file := statisticsFor(theirs, original); file != nil && statisticsFor(own, twin) == nil {
			return append(own, file.For(twin))
		}
		return own
	}
	to.Statistics = withCopy(to.Statistics, from.Statistics)
	to.PartitionStatistics = withCopy(to.PartitionStatistics, from.PartitionStatistics)
}

// mergeStatistics brings the source's statistics to each snapshot that has the files that they describe.
func (m *tableMerge) mergeStatistics(ctx context.Context) error {
	leftBehind := bringStatistics(m.Base, m.Source, m.result)
	hasSameFiles, err := m.copyCurrentStatistics(ctx)
	if slices.ContainsFunc(leftBehind, m.source.holds) && !hasSameFiles && m.Mode != format.Undo {
		m.addNote("the statistics from " + m.SourceName + " do not describe the merged rows: compute them again")
	}
	return err
}

// sourceWithTargetsStatistics is the result of a merge in which the target at most computed statistics.
func (m *tableMerge) sourceWithTargetsStatistics() *metadata.Table {
	merged := m.editable(m.Source)
	bringStatistics(m.Base, m.Target, merged)
	if sameStatistics(merged, m.Source) {
		return m.Source
	}
	return merged
}

// bringStatistics gives one side the statistics that the other has computed since their base, which may be nil.
// It returns the snapshots that have such statistics, and that the side lacks.
func bringStatistics(base, from, to *metadata.Table) (leftBehind []int64) {
	present := snapshotsOf(to)
	bring := func(base, theirs, own []*metadata.StatisticsFile) []*metadata.StatisticsFile {
		for _, file := range theirs {
			inherited, current := statisticsFor(base, file.SnapshotID), statisticsFor(own, file.SnapshotID)
			switch {
			case sameFile(file, inherited):
			case present[file.SnapshotID] == nil:
				leftBehind = append(leftBehind, file.SnapshotID)
			case current == nil:
				own = append(own, file)
			case sameFile(current, inherited):
				own[slices.Index(own, current)] = file
			}
		}
		return own
	}
	base = cmp.Or(base, &metadata.Table{})
	to.Statistics = bring(base.Statistics, from.Statistics, to.Statistics)
	to.PartitionStatistics = bring(base.PartitionStatistics, from.PartitionStatistics, to.PartitionStatistics)
	return leftBehind
}

// copyCurrentStatistics reports whether the source's current snapshot has statistics that hold for the result's.
func (m *tableMerge) copyCurrentStatistics(ctx context.Context) (bool, error) {
	original, twin := m.Source.CurrentSnapshot(), m.result.CurrentSnapshot()
	all := slices.Concat(m.Source.Statistics, m.Source.PartitionStatistics)
	if original == nil || twin == nil || twin.ID == m.target.head() || statisticsFor(all, original.ID) == nil {
		return false, nil
	}
	delta, err := m.workspace.Compare(ctx, original, twin)
	if err != nil || !delta.IsEmpty() {
		return false, err
	}
	copyStatistics(m.Source, original.ID, m.result, twin.ID)
	return true, nil
}
