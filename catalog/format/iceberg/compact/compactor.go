package compact

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/sqlmerge"
)

// commitBytes is how much one commit rewrites, and so how much a crash can lose.
const (
	commitBytes      = 8 << 30
	trinoCommitBytes = 256 << 30
)

// Compactor is the format.Compactor of Iceberg's tables. It is safe for concurrent use.
type Compactor struct {
	Catalog    *catalog.Catalog
	Metadata   *metafile.Store
	Statements StatementStore
	// IsSparkWriting reports whether a statement over Thrift has files to commit to a table on a branch.
	IsSparkWriting func(ctx context.Context, on format.Version, table *metadata.Table) (bool, error)
	Now            func() time.Time
	// Trino, unless nil, writes the files of a compaction that is over MaxServerBytes.
	Trino          *sqlmerge.Engine
	MaxServerBytes int64
}

// run is the work towards one commit.
type run struct {
	*Compactor
	format.CompactionInput
	// table is the version that the plan was made for.
	table       *metadata.Table
	targetBytes int64
	workspace   *manifest.Workspace
	inherited   map[manifest.FileID]bool
	// inheritedLists has the manifests of those files.
	inheritedLists map[string]bool
	entries        []*manifest.Entry
	freedomOf      map[*manifest.Entry]freedom
	result         format.Compacted
}

// Compact writes files outside any lock, and then commits those whose inputs no writer has touched meanwhile.
func (c *Compactor) Compact(ctx context.Context, in format.CompactionInput) (format.Compacted, error) {
	file, err := c.Metadata.Of(ctx, in.Table.Entry)
	if err != nil || file.Table.CurrentSnapshot() == nil {
		return format.Compacted{}, err
	}
	file.AllowIn(in.Guard)
	r := &run{
		Compactor: c, CompactionInput: in, table: file.Table, targetBytes: datafile.TargetFileBytes(file.Table),
		workspace: manifest.NewWorkspace(in.Guard.ForCopying()),
	}
	r.workspace.UseCache(true)
	err = r.compact(ctx)
	if errors.Is(err, manifest.ErrUnreadable) {
		err = catalog.Invalidf("%w", err)
	}
	return r.result, err
}

func (r *run) compact(ctx context.Context) error {
	chosen, err := r.plan(ctx)
	if chosen == nil || err != nil {
		return err
	}
	r.result.HasMore = chosen.hasMore
	if r.IsDryRun {
		return r.foresee(ctx, chosen)
	}
	r.result.Waits, err = r.writerInTheWay(ctx)
	if r.result.Waits != "" || err != nil {
		return err
	}
	parts, err := r.write(ctx, chosen)
	if err == nil {
		err = r.land(ctx, parts)
	}
	if catalog.KindOf(err) != catalog.OutcomeUnknown {
		r.removeUnused(ctx, parts, err == nil && r.result.Commit != "")
	}
	return err
}

// plan returns nil if there is nothing to do.
func (r *run) plan(ctx context.Context) (*plan, error) {
	list, err := r.workspace.List(ctx, r.table.CurrentSnapshot())
	if err != nil {
		return nil, err
	}
	files := 0
	for _, m := range list {
		files += int(m.AddedFiles + m.ExistingFiles)
	}
	if files < r.MinFiles && (r.MinFiles > format.FewFiles || len(list.Deletes()) == 0) {
		return nil, nil
	}
	r.entries, err = r.workspace.Entries(ctx, list)
	if err == nil {
		err = r.readInherited(ctx)
	}
	if err == nil {
		r.freedomOf, err = r.findFreedoms(ctx, r.entries)
	}
	if err != nil {
		return nil, err
	}
	p := &planner{table: r.table, targetBytes: r.targetBytes, minFiles: r.MinFiles, freedomOf: r.freedomOf}
	chosen := p.choose(r.entries, math.MaxInt64)
	size := manifest.Sum(chosen.rewritten()).Bytes
	isForTrino := r.Trino != nil && size > r.MaxServerBytes && r.MaxBytes == 0
	maxBytes := cmp.Or(r.MaxBytes, commitBytes)
	if isForTrino {
		maxBytes = trinoCommitBytes
	}
	if size > maxBytes && !r.IsDryRun {
		chosen = p.choose(r.entries, maxBytes)
	}
	chosen.isForTrino = isForTrino
	if chosen.isEmpty() && len(r.smallManifests(ctx, list)) < max(r.MinFiles, 2) {
		return nil, nil
	}
	return chosen, nil
}

func (r *run) readInherited(ctx context.Context) error {
	r.inherited, r.inheritedLists = map[manifest.FileID]bool{}, map[string]bool{}
	for _, version := range r.Inherited {
		file, err := r.Metadata.Of(ctx, version)
		if errors.Is(err, catalog.ErrErased) {
			continue
		}
		if err != nil {
			return err
		}
		file.AllowIn(r.Guard)
		list, err := r.workspace.List(ctx, file.Table.CurrentSnapshot())
		if err != nil {
			return err
		}
		entries, err := r.workspace.Entries(ctx, list)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			r.inherited[entry.FileID], r.inheritedLists[entry.Manifest.Path] = true, true
		}
	}
	return nil
}

// foresee makes the snapshot in memory, with no new data files, to see what would leave.
func (r *run) foresee(ctx context.Context, chosen *plan) error {
	_, err := r.addSnapshot(ctx, r.table, partsOf(chosen))
	r.result.Added = client.CompactedFiles{}
	return err
}

// removeUnused leaves to collection what it cannot remove.
func (r *run) removeUnused(ctx context.Context, parts []*part, hasLanded bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	for _, p := range parts {
		if hasLanded && p.isValid {
			continue
		}
		for _, file := range p.files {
			_ = r.Metadata.Storage().Remove(ctx, file.Path)
		}
	}
}
