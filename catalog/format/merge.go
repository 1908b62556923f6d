package format

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
)

// Merger decides what is inside one table, view or function. Names, and all rules between entries, are the caller's.
type Merger interface {
	// SameContent reports whether two versions differ in nothing that a user sees. The other may be of any format.
	SameContent(ctx context.Context, one, other Version, guard *fileaccess.Guard) (bool, error)
	// Merge brings the source's changes into a target of the same kind. It writes nothing.
	Merge(ctx context.Context, in MergeInput) (Merged, error)
	// TakeSource makes the target, which may be absent, what the source is. It fails if the source's files are gone.
	TakeSource(ctx context.Context, in MergeInput) (Merged, error)
	// CheckFilesExist looks for the files of a version that is to replace the head's. IsGone knows its error.
	CheckFilesExist(ctx context.Context, head, wanted Version, guard *fileaccess.Guard) error
	// DiscardsPicked reports whether source, which took kept in place of lost, thereby undid changes that target got
	// by a cherry-pick. No commit's parents show those. Any but target may be nil.
	DiscardsPicked(ctx context.Context, target, source, kept, lost *catalog.Entry) (bool, error)
	// OnlyCompacts reports whether a table is known to follow an earlier version by compactions alone.
	OnlyCompacts(ctx context.Context, later, earlier *catalog.Entry) (bool, error)
	// QueryOf returns a view's current query.
	QueryOf(ctx context.Context, view *catalog.Entry) (ViewQuery, error)
}

// MergeMode says how the three versions of a merge are related.
type MergeMode int

const (
	// Merge has a base that both sides descend from.
	Merge MergeMode = iota
	// CherryPick has the entry before one commit as its base, and after it as its source.
	CherryPick
	// Undo has the entry after some commits as its base, and before them as its source. A restore has no base.
	Undo
)

// MergeInput is one entry to merge. The source always has it.
type MergeInput struct {
	Base, Source, Target Version
	// MakesBase means that Source and Target are merge bases, and the result is to stand in for both. Rows that
	// conflict are then kept in all their versions. IsBaseMade means that Base is such a result.
	MakesBase, IsBaseMade bool
	// SourceName and TargetName are what reasons call the two sides.
	SourceName, TargetName string
	// IsSourceBranch means that SourceName is a branch, so that a hint may ask for a change there.
	IsSourceBranch bool
	Mode           MergeMode
	// HasPickedFromTarget reports whether the source has cherry-picked from the target since the base. It is slow.
	HasPickedFromTarget func(context.Context) (bool, error)
	// VisitPicks calls visit with the catalog before and after each cherry-pick and restore that either side has had
	// since the base. It reports false if one of them can no longer be read. It is slow.
	VisitPicks func(ctx context.Context, visit func(before, after *catalog.Reader) error) (bool, error)
	// Strict makes it a conflict if both sides changed a table.
	Strict bool
	RowOptions
	// IsDryRun means that the result will not be written.
	IsDryRun bool
	// Progress, unless nil, is told how much of the row work is done, in bytes of data files. The total may grow.
	Progress func(done, total int64)
	// MayLackFiles means that the source is not a branch's head, so that nobody would have missed its files.
	MayLackFiles bool
	// Guard looks for the owners of files on the target, and SourceGuard on the source.
	Guard, SourceGuard *fileaccess.Guard
	// Earlier is the last Work on the entry, if the merge runs again because its branch has moved.
	Earlier MergeWork
}

// RowOptions are what the user says of one table's rows.
type RowOptions struct {
	// Name is the table's, as a hint spells it for a shell.
	Name string
	// Key, unless empty, overrules the table's own.
	Key []string
	// Prefer settles conflicting rows, and is empty if they are to be refused.
	Prefer client.Side
	// ConflictRows is how many of those a refusal shows.
	ConflictRows int
}

// Merged is what becomes of one entry.
type Merged struct {
	// Entry has the result's content, and is nil if the target's stays.
	Entry *catalog.Entry
	// Edits change the target's parts. They are for a result that does not have the source's parts whole.
	Edits map[string]string
	// Work holds the result's new files, and what is worth keeping for another run. It may be nil.
	Work MergeWork
	// MergedRows is nil unless the table was merged by rows, and that has counted all that come and go.
	MergedRows *client.MergedRows
	// Conflict is the reason why the entry cannot be merged.
	Conflict string
	// Hint, unless empty, is the first way out of the conflict, in whole sentences. Rows has the rows that conflict.
	Hint string
	Rows *client.RowConflicts
	// IsUnreadable means that the conflict comes of a file that could not be read.
	IsUnreadable bool
	// IsQuarantined means that the source has quarantined rows which the target has.
	IsQuarantined bool
	// Note is something that the user should know.
	Note string
}

// MergeWork holds the new files of a result until every entry of the merge has passed.
type MergeWork interface {
	// Write stores those that it has not stored yet.
	Write(ctx context.Context) error
	// Close releases temporary files. It is called once, when the merge ends or a later work has replaced this one.
	// What that work took over from this one must stay usable.
	Close()
}

// AsksForStrict reports whether a table's properties make every merge of it strict.
func AsksForStrict(properties map[string]string) bool {
	return strings.EqualFold(properties["tarn.merge.strict"], "true")
}

// ViewQuery is what decides a view's rows.
type ViewQuery struct {
	// Texts has the SQL in each dialect.
	Texts []string
	// Catalog and Namespace complete the names in it. Without a Catalog, the engine uses the reader's.
	Catalog   string
	Namespace []string
}

// SameQuery reports whether the queries of two versions of a view are spelled alike.
func (l List) SameQuery(ctx context.Context, a, b *catalog.Entry) (bool, error) {
	if a.MetadataLocation == b.MetadataLocation && bytes.Equal(a.Definition, b.Definition) {
		return true, nil
	}
	x, err := l.Of(a).QueryOf(ctx, a)
	if catalog.KindOf(err) == catalog.NoSuchFile {
		return false, nil // registering the view again is how it is repaired
	}
	if err != nil {
		return false, err
	}
	y, err := l.Of(b).QueryOf(ctx, b)
	return x.Catalog == y.Catalog && slices.Equal(x.Namespace, y.Namespace) && slices.Equal(x.Texts, y.Texts), err
}
