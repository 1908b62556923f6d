package format

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
)

// CompactionProperty is off on a table or namespace that is compacted only when someone asks.
const CompactionProperty = "tarn.compaction"

// FewFiles is the fewest small files and deletes in a partition that are compacted without being asked.
const FewFiles = 10

// Compactor is what upkeep needs of a format whose tables Tarn compacts.
type Compactor interface {
	// Compact does as much of a compaction as fits into one commit.
	Compact(ctx context.Context, in CompactionInput) (Compacted, error)
	// Obstacle says why a table cannot be compacted now, or returns "". Unless isAsked, it has more reasons.
	Obstacle(ctx context.Context, table Version, isAsked bool) (string, error)
}

// CompactionInput is one table on a branch.
type CompactionInput struct {
	Table Version
	// Inherited are the table's versions that the branch shares with older ones. Their files stay.
	Inherited []*catalog.Entry
	Guard     *fileaccess.Guard
	// MinFiles is how many small files and deletes make a partition worth compacting. It is zero for a compaction that
	// someone has asked for, which leaves none.
	MinFiles int
	// MaxBytes, unless zero, bounds the data files that are written again.
	MaxBytes int64
	IsDryRun bool
	// IsForced passes over statements that are running. FollowsStatement means that one has just committed, and that
	// its engine is waiting for the reply.
	IsForced, FollowsStatement bool
	// Commit runs fn as a commit to the branch, and returns its id, or "" if there is none.
	Commit func(ctx context.Context, fn func(context.Context, *catalog.Writer) error) (string, error)
}

// Compacted is the outcome of one Compact.
type Compacted struct {
	Commit         string
	Removed, Added client.CompactedFiles
	Notes          []string
	// HasMore means that work is left which did not fit. IsOvertaken means that writers have voided some of it.
	HasMore, IsOvertaken bool
	// Waits, unless empty, says for which writer the compaction has to wait.
	Waits string
}
