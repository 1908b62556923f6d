package iceberg

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
)

// A merge replays snapshots, which is cheaper than comparing rows, so those since a merge base do not expire. But a
// branch may never be merged. Once over maxStaleSnapshots have waited for staleAge, those go.
const (
	staleAge          = 30 * 24 * time.Hour
	maxStaleSnapshots = 100
)

// mergeNeed is the snapshots that stay for a merge with another branch.
type mergeNeed struct {
	base map[int64]*metadata.Snapshot
	// since is zero for all that the base lacks.
	since       time.Time
	isWithOlder bool
}

func (n mergeNeed) covers(s *metadata.Snapshot) bool {
	return n.base[s.ID] == nil && s.TimestampMS >= n.since.UnixMilli()
}

// mergeNeeds has one for each merge base with an older branch, or with a younger one that has changed the table.
func (u upkeep) mergeNeeds(
	ctx context.Context, id string, own *metadata.Table, now time.Time, siblings []format.Sibling,
) (needs []mergeNeed, _ error) {
	for _, sibling := range siblings {
		theirs, err := sibling.Head.ByID(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, commit := range sibling.Bases {
			base, other, err := u.sidesOfMerge(ctx, commit, theirs, sibling.IsOlder)
			if err != nil {
				return nil, err
			}
			if base == nil {
				continue
			}
			need := mergeNeed{base: base.SnapshotsByID(), isWithOlder: sibling.IsOlder}
			stale := now.Add(-staleAge)
			isTooMuch := need.countBefore(stale, own) > maxStaleSnapshots
			if isTooMuch && other != nil && tablemerge.CanMergeByRowsAlone(base, own, other) {
				need.since = stale
			}
			needs = append(needs, need)
		}
	}
	return needs, nil
}

func (n mergeNeed) countBefore(limit time.Time, table *metadata.Table) (count int) {
	for _, s := range table.Snapshots {
		if n.covers(s) && s.TimestampMS < limit.UnixMilli() {
			count++
		}
	}
	return count
}

// sidesOfMerge returns no base if the merge needs no snapshot, and no other side if that cannot be read.
func (u upkeep) sidesOfMerge(
	ctx context.Context, baseCommit *catalog.Reader, theirs *catalog.Entry, isOlder bool,
) (base, other *metadata.Table, _ error) {
	if theirs == nil {
		return nil, nil, nil
	}
	then, err := baseCommit.ByID(ctx, theirs.ID)
	if then == nil || !isOlder && then.MetadataLocation == theirs.MetadataLocation {
		return nil, nil, err
	}
	base, err = u.tableOf(ctx, then)
	if base == nil {
		return nil, nil, err
	}
	other, err = u.tableOf(ctx, theirs)
	if err != nil || !isOlder && other != nil && tablemerge.SameState(base, other) {
		return nil, nil, err
	}
	return base, other, nil
}
