package tablecheck

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// A file that a change rewrites also holds rows that the table had before. Telling those from the new ones takes all
// columns of the files on both sides, so it is done only once an offender has turned up.

// netChange is the rows that a change really adds or changes.
type netChange struct {
	rows.Brought
	// files are those that Brought has positions in, and key has the ids of the columns that paired the rows.
	files []*rowdelta.File
	key   []int
	// failure is why the rows could not be compared.
	failure error
}

// selection returns the rows of a file to look at.
type selection func(*manifest.Entry) rows.Positions

func everyRow(*manifest.Entry) rows.Positions { return nil }

func (n *netChange) selecting(positions []rows.Positions) selection {
	type listing struct {
		path      string
		partition manifest.Partition
	}
	byListing := map[listing]rows.Positions{}
	for i, file := range n.files {
		byListing[listing{file.Path, file.Partition}] = positions[i]
	}
	return func(file *manifest.Entry) rows.Positions {
		if own, isChanged := byListing[listing{file.Path, file.Partition}]; isChanged {
			return own
		}
		return rows.NoPositions()
	}
}

// leaveOutCarried takes the offenders that were only carried along out of what was examined. If the rows cannot be
// compared, all still count.
func (a *added) leaveOutCarried(ctx context.Context, before *version, key []string) error {
	net, err := a.netChangeSince(ctx, before, key)
	if a.mayPass(ctx, err) {
		return err
	}
	if err != nil {
		net = &netChange{failure: err}
	}
	a.net, a.keepsOldFiles = net, net == nil
	if net == nil || net.failure != nil {
		return nil //nolint:nilerr // all rows are judged then
	}
	a.judged = net.selecting(net.Rows)
	a.examined, err = a.examineOffenders(ctx, a.judged)
	return err
}

// examineOffenders returns what is in some rows of each file that was read. It reads only those that have offenders.
func (a *added) examineOffenders(ctx context.Context, chosen selection) ([]rows.Examined, error) {
	var indexes []int
	var files []*manifest.Entry
	for i, file := range a.read {
		if hasOffenders(a.examined[i]) {
			indexes, files = append(indexes, i), append(files, file)
		}
	}
	again, err := a.examineSome(ctx, files, a.rules, chosen)
	all := slices.Clone(a.examined)
	for i, index := range indexes {
		all[index] = again[i]
	}
	return all, err
}

func hasOffenders(examined rows.Examined) bool {
	return slices.ContainsFunc(examined.Findings, func(f rows.Finding) bool { return f.Offenders > 0 })
}

// mayPass reports whether an error says nothing of the table, so that another attempt may not get it.
func (r *reader) mayPass(ctx context.Context, err error) bool {
	return err != nil &&
		(ctx.Err() != nil || errors.Is(err, r.scanner.Refusal) || catalog.KindOf(err) == catalog.Unavailable)
}

// netChangeSince returns nil if the change touches none of the earlier files, so that every row is new.
func (v *version) netChangeSince(ctx context.Context, before *version, askedKey []string) (*netChange, error) {
	key, _, _ := rowdelta.KeyOf(v.table, askedKey) // a key that names no column is none
	delta, err := rowdelta.Between(ctx, v.workspace, rowdelta.Change(before.table, v.table), v.Fields(), key)
	isEarlier := func(file *rowdelta.File) bool { return !file.IsNew(rows.Source) }
	if err != nil || !slices.ContainsFunc(delta.Files, isEarlier) {
		return nil, err
	}
	if size := rowdelta.Bytes(delta.Files); size > tablemerge.DefaultMaxRowBytes {
		return nil, catalog.Errorf(catalog.TooLarge, "the files that differ have %s", words.Size(size))
	}
	files := inOrder(delta.Files)
	comparison, err := delta.Comparison(files)
	if err != nil {
		return nil, err
	}
	plan := func(ctx context.Context, c *rows.Comparison) (any, func() (*netChange, error)) {
		return digestOf(c), func() (*netChange, error) {
			reader := rows.NewReader(ctx, v.guard.ForReading())
			defer reader.Close()
			brought, err := reader.FindBrought(ctx, c)
			if v.mayPass(ctx, err) {
				return nil, err
			}
			// A failure is kept too, or an attempt that holds the branch could never get past it.
			return &netChange{Brought: brought, files: files, key: key, failure: err}, nil
		}
	}
	found, err := rows.ScanAll(ctx, v.scanner, []*rows.Comparison{comparison}, plan)
	return found[0], err
}

// inOrder gives the same files the same order in every attempt.
func inOrder(files []*rowdelta.File) []*rowdelta.File {
	return slices.SortedStableFunc(slices.Values(files), func(a, b *rowdelta.File) int {
		return cmp.Compare(a.Path, b.Path)
	})
}

// digestOf stands for the rows that are compared. It leaves out what differs from one attempt to the next.
func digestOf(comparison *rows.Comparison) [sha256.Size]byte {
	c := *comparison
	c.Seed, c.Files, c.Schemas = 0, slices.Clone(c.Files), slices.Clone(c.Schemas)
	for i := range c.Files {
		c.Files[i].Sequence, c.Files[i].FirstRowID = 0, 0
	}
	for i := range c.Schemas {
		c.Schemas[i].ForeignIDs = nil // they are in no order, and follow from the fields
	}
	text, _ := json.Marshal(c) // it has nothing that JSON lacks
	return sha256.Sum256(text)
}
