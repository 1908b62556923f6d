package symlink

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

const (
	// parallelRewrites bounds the memory of one table's export.
	parallelRewrites = 2
	causesShown      = 5
	maxManifestBytes = 1 << 30
	hasDeletes       = "row-level deletes apply, and a link would bring those rows back"
)

// affected is a data file to which a plain link would be wrong.
type affected struct {
	draft *draft
	index int
	// misread is why, deletes aside.
	misread string
}

func (a affected) file() format.DataFile { return a.draft.Files[a.index] }

// materialize gives the drafts a rewrite for each file that needs one, or refuses if it may not.
func (t *tableWriter) materialize(ctx context.Context, drafts []*draft) error {
	if t.Reading == "" {
		return nil
	}
	all, err := t.inspect(ctx, drafts)
	if err != nil {
		return err
	}
	if len(all) > 0 && !t.Materialize {
		return t.refusal(all)
	}
	work, ctx := parallel.New(ctx, parallelRewrites)
	for _, a := range all {
		rewrite := &Rewrite{Input: t.inputOf(a.file())}
		a.draft.rewrites[a.index] = rewrite
		work.Go(func() error { return t.rewrite(ctx, a, rewrite) })
	}
	return work.Wait()
}

// inspect returns the affected files, but for those that the drafts can take an earlier rewrite of.
// Only its footer shows which columns a file has: the metadata of a table that another tool wrote proves nothing.
func (t *tableWriter) inspect(ctx context.Context, drafts []*draft) (all []affected, err error) {
	var mu sync.Mutex
	add := func(a affected) {
		if a.misread != "" || a.file().Rows.HasDeletes() {
			mu.Lock()
			defer mu.Unlock()
			all = append(all, a)
		}
	}
	work, ctx := parallel.New(ctx, parallelFiles)
	for _, d := range drafts {
		d.rewrites = map[int]*Rewrite{}
		rewritten := map[string]*Rewrite{}
		if d.before != nil && t.Materialize {
			for i, rewrite := range d.before.Rewrites {
				rewritten[rewrite.Input] = &d.before.Rewrites[i]
			}
		}
		var linked map[string]bool
		linked, err = t.linkedBefore(ctx, d)
		if err != nil {
			break
		}
		for i, f := range d.Files {
			a := affected{draft: d, index: i, misread: format.WhyUnlinkable(f.Location)}
			switch {
			case len(rewritten) > 0 && rewritten[t.inputOf(f)] != nil:
				d.rewrites[i] = rewritten[t.inputOf(f)]
			case a.misread != "" || linked[f.Location] && (f.PartitionDigest == "" || linked[f.PartitionDigest]):
				add(a)
			default:
				work.Go(func() (err error) {
					a.misread, err = f.Rows.Misread(ctx)
					t.Inspected.Add(1)
					add(a)
					return err
				})
			}
		}
	}
	err = cmp.Or(work.Wait(), err)
	return all, err
}

// linkedBefore returns the locations, and the partition digests, of the files that were found to read right.
func (t *tableWriter) linkedBefore(ctx context.Context, d *draft) (map[string]bool, error) {
	if d.before == nil || !t.readsAsEarlier {
		return nil, nil
	}
	text, err := t.Storage.Read(ctx, t.locate(d.before.path()), maxManifestBytes)
	if err != nil || format.Digest(text) != d.before.Content {
		d.before = nil
		return nil, err
	}
	linked := map[string]bool{}
	for _, known := range slices.Concat(strings.Split(string(text), "\n"), d.before.Matched) {
		linked[known] = true
	}
	return linked, nil
}

func (t *tableWriter) rewrite(ctx context.Context, a affected, rewrite *Rewrite) error {
	isAll, err := a.file().Rows.Rewrite(ctx, func(parquet []byte) error {
		path := t.folder + "/data/" + strings.ToLower(rand.Text()) + ".parquet"
		rewrite.Files = append(rewrite.Files, path)
		return t.Storage.Write(ctx, t.locate(path), parquet)
	})
	t.Rewritten.Add(1)
	if err != nil || a.misread != "" || !isAll {
		return err
	}
	for _, path := range rewrite.Files {
		if err := t.Storage.Remove(ctx, t.locate(path)); err != nil {
			return err
		}
	}
	rewrite.Files, rewrite.Needless = nil, true
	return nil
}

func (t *tableWriter) refusal(all []affected) error {
	byCause := map[string][]string{}
	for _, a := range all {
		if a.misread != "" {
			byCause[a.misread] = append(byCause[a.misread], a.file().Location)
		}
		if a.file().Rows.HasDeletes() {
			byCause[hasDeletes] = append(byCause[hasDeletes], a.file().Location)
		}
	}
	var causes []string
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		where := slices.Min(byCause[cause])
		if more := len(byCause[cause]) - 1; more > 0 {
			where += fmt.Sprintf(" and %d more", more)
		}
		causes = append(causes, fmt.Sprintf("%s (%s)", cause, where))
	}
	if more := len(causes) - causesShown; more > 0 {
		causes = append(causes[:causesShown], fmt.Sprintf("and %d more causes", more))
	}
	return catalog.Invalidf("plain links would give wrong rows: %s. %s", strings.Join(causes, "; "), t.Remedy)
}
