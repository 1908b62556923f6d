package hivemerge

import (
	"context"
	"crypto/sha256"
	"io"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/rowconflict"
)

// sampleBytes of each end of a file stand for it. A Parquet or ORC file ends in the statistics of all its rows.
const sampleBytes = 32 << 10

// wantsAllRows reports whether the user has said that both sides' new rows add up.
func (m *tableMerge) wantsAllRows() bool {
	keeps := func(table *hivetable.Table) bool {
		return strings.EqualFold(table.Parameters[rowconflict.EqualRowsProperty], "keep")
	}
	return m.Prefer == client.Both || keeps(m.source) || keeps(m.target)
}

// looksLoadedTwice reports whether all that one side added has its like among the other's new files. Some alike prove
// nothing, since engines write files without rows.
func (f *fileMerge) looksLoadedTwice(ctx context.Context) (bool, error) {
	if f.wantsAllRows() {
		return false, nil
	}
	theirs, ours := f.bySize(f.onlyTheirs.added), f.bySize(f.onlyOurs.added)
	if isRepeated, err := f.isRepeated(ctx, theirs, ours); isRepeated || err != nil {
		return isRepeated, err
	}
	return f.isRepeated(ctx, ours, theirs)
}

// bySize groups the stored copies of the files that can hold rows.
func (f *fileMerge) bySize(set fileSet) map[int64][]string {
	groups := map[int64][]string{}
	for _, file := range set.byName() {
		if file.Size > 0 && !isHidden(strings.TrimPrefix(file.Name, f.folder)) {
			groups[file.Size] = append(groups[file.Size], file.Stored)
		}
	}
	return groups
}

// isRepeated reads no file unless the sizes match, and stops at the first that has no like.
func (f *fileMerge) isRepeated(ctx context.Context, load, among map[int64][]string) (bool, error) {
	for size, group := range load {
		if len(among[size]) < len(group) {
			return false, nil
		}
	}
	for size, group := range load {
		others := map[string]bool{}
		for _, stored := range among[size] {
			sample, err := f.sampleOf(ctx, stored, size)
			if err != nil {
				return false, err
			}
			others[sample] = true
		}
		for _, stored := range group {
			if sample, err := f.sampleOf(ctx, stored, size); !others[sample] || err != nil {
				return false, err
			}
		}
	}
	return len(load) > 0, nil
}

// sampleOf returns a hash of both ends of a stored file.
func (f *fileMerge) sampleOf(ctx context.Context, stored string, size int64) (string, error) {
	file, err := f.storage.OpenFile(ctx, f.target.Store+"/"+stored)
	if err != nil {
		return "", err
	}
	defer file.Close()
	head := min(size, sampleBytes)
	tail := min(size-head, sampleBytes)
	ends := io.MultiReader(io.NewSectionReader(file, 0, head), io.NewSectionReader(file, size-tail, tail))
	hash := sha256.New()
	_, err = io.Copy(hash, ends)
	return string(hash.Sum(nil)), err
}
