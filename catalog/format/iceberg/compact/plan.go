// Package compact rewrites a table's small files, deletes and manifests, and keeps that from failing its writers.
// docs/upkeep.md has the rules. It may import Iceberg's packages but the root, catalog/format and what is below.
package compact

import (
	"cmp"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

const (
	// A group of files is sorted and written as one, and is given up as one if a writer touches any of them.
	groupBytes = 2 << 30
	groupFiles = 20_000
	// maxDeletePairs bounds how often delete files apply to the data files of one job, each of which takes memory.
	maxDeletePairs = 500_000
)

// freedom is what a compaction may do with a file.
type freedom int

const (
	mayRewrite freedom = iota
	// mayFold leaves a data file in place, but may gather its deletes into one file.
	mayFold
	mustStay
)

// planner chooses the files to compact in one snapshot.
type planner struct {
	table       *metadata.Table
	targetBytes int64
	// minFiles is zero if the compaction was asked for.
	minFiles  int
	freedomOf map[*manifest.Entry]freedom

	data, positions *manifest.Index
}

// plan is the data files to work on.
type plan struct {
	groups [][]*manifest.Entry
	folded []*manifest.Entry
	// hasIdleDeletes means that enough delete files apply to nothing to be worth a commit.
	hasIdleDeletes bool
	hasMore        bool
	isForTrino     bool
}

func (p *plan) isEmpty() bool { return len(p.groups)+len(p.folded) == 0 && !p.hasIdleDeletes }

func (p *plan) rewritten() []*manifest.Entry { return slices.Concat(p.groups...) }

func isPositionDelete(e *manifest.Entry) bool { return e.Content == manifest.PositionDeletes }
func isEqualityDelete(e *manifest.Entry) bool { return e.Content == manifest.EqualityDeletes }

func filter(entries []*manifest.Entry, keep func(*manifest.Entry) bool) []*manifest.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *manifest.Entry) bool { return !keep(e) })
}

// choose takes a snapshot's live files. The plan rewrites maxBytes at most, but always one group.
func (p *planner) choose(entries []*manifest.Entry, maxBytes int64) *plan {
	p.data = manifest.IndexOf(p.table, (*manifest.Entry).IsData, entries)
	p.positions = manifest.IndexOf(p.table, isPositionDelete, entries)
	deletes := filter(entries, func(e *manifest.Entry) bool { return e.IsDelete() && p.freedomOf[e] != mustStay })
	fixed := filter(p.data.All, func(e *manifest.Entry) bool { return p.freedomOf[e] == mustStay })
	removable := applyingToNone(p.table, deletes, fixed)
	idle := applyingToNone(p.table, deletes, p.data.All)

	chosen := &plan{hasIdleDeletes: len(idle) >= max(p.minFiles, 1)}
	isRemovable := manifest.SetOf(removable)
	equality := manifest.IndexOf(p.table, isEqualityDelete, removable)
	var size int64
	for _, files := range manifest.ByPartition(p.data.All) {
		files = filter(files, func(e *manifest.Entry) bool { return p.freedomOf[e] != mustStay })
		rewritten, folded := p.chooseIn(files, isRemovable, equality)
		for _, group := range groupsOf(rewritten, min(maxBytes, max(groupBytes, 2*p.targetBytes))) {
			size += manifest.Sum(group).Bytes
			if size > maxBytes && len(chosen.groups) > 0 {
				// Deletes go only with the last file that they apply to, so folding now would be for nothing.
				return &plan{groups: chosen.groups, hasMore: true}
			}
			chosen.groups = append(chosen.groups, group)
		}
		chosen.folded = append(chosen.folded, folded...)
	}
	return chosen
}

// chooseIn takes the data files of one partition.
func (p *planner) chooseIn(
	files []*manifest.Entry, isRemovable map[*manifest.Entry]bool, equality *manifest.Index,
) (rewritten, folded []*manifest.Entry) {
	if len(files) == 0 {
		return nil, nil
	}
	oldest := slices.MinFunc(files, bySequence)
	surplus, newestEquality := map[*manifest.Entry]bool{}, oldest.Sequence
	for _, deletes := range equality.Applying(oldest) {
		surplus[deletes], newestEquality = true, max(newestEquality, deletes.Sequence)
	}
	var small, spoilt, cluttered []*manifest.Entry
	for _, file := range files {
		own := filter(p.positions.Applying(file), func(e *manifest.Entry) bool { return isRemovable[e] })
		isTidy := len(own) == 0 || len(own) == 1 && own[0].Referenced != ""
		if !isTidy {
			for _, deletes := range own {
				surplus[deletes] = true
			}
		}
		isCluttered := !isTidy || file.Sequence < newestEquality
		if isCluttered {
			cluttered = append(cluttered, file)
		}
		switch {
		case p.freedomOf[file] != mayRewrite:
		case p.isSpoilt(file, own, isCluttered):
			spoilt = append(spoilt, file)
		case datafile.IsSmall(file, p.targetBytes):
			small = append(small, file)
		}
	}
	if p.minFiles > 0 {
		small = p.withoutDominant(small)
		if len(small)+len(surplus) < p.minFiles {
			small, cluttered = nil, nil
		}
	}
	if len(small) == 1 && len(spoilt) == 0 {
		small = nil
	}
	rewritten = slices.Concat(small, spoilt)
	isRewritten := manifest.SetOf(rewritten)
	return rewritten, filter(cluttered, func(e *manifest.Entry) bool { return !isRewritten[e] })
}

// isSpoilt reports whether a file is worth writing again even alone. The shares are those of Spark's procedure.
func (p *planner) isSpoilt(file *manifest.Entry, positionDeletes []*manifest.Entry, isCluttered bool) bool {
	if p.minFiles == 0 {
		isOversized := 10*file.Bytes > 18*p.targetBytes && file.Bytes > tinyBytes
		return isCluttered || len(positionDeletes) > 0 || isOversized
	}
	own := filter(positionDeletes, func(e *manifest.Entry) bool { return e.Referenced != "" })
	return file.Bytes > tinyBytes && 10*manifest.Sum(own).PositionDeletes >= 3*file.Rows
}

// tinyBytes is a size that costs next to nothing to write again, and may be mostly a file's footer.
const tinyBytes = 1 << 20

// withoutDominant leaves out the files that are larger than all smaller ones together. So a row is written again
// only when its file doubles in size, and not by every compaction, whose inputs history keeps for weeks.
func (p *planner) withoutDominant(small []*manifest.Entry) []*manifest.Entry {
	slices.SortFunc(small, func(a, b *manifest.Entry) int { return cmp.Compare(a.Bytes, b.Bytes) })
	rest := manifest.Sum(small).Bytes
	for len(small) > 0 {
		largest := small[len(small)-1].Bytes
		rest -= largest
		if largest <= max(rest, tinyBytes) {
			break
		}
		small = small[:len(small)-1]
	}
	return small
}

func bySequence(a, b *manifest.Entry) int { return cmp.Compare(a.Sequence, b.Sequence) }

// groupsOf keeps rows in the order in which they came, as far as that is known.
func groupsOf(files []*manifest.Entry, maxBytes int64) (groups [][]*manifest.Entry) {
	slices.SortStableFunc(files, bySequence)
	for len(files) > 0 {
		end, size := 0, int64(0)
		for end < len(files) && (end < 2 || end < groupFiles && size+files[end].Bytes <= maxBytes) {
			size += files[end].Bytes
			end++
		}
		if end == len(files)-1 { // alone it might be copied as it is
			end++
		}
		groups, files = append(groups, files[:end]), files[end:]
	}
	return groups
}

// applyingToNone returns the delete files that apply to none of some data files.
func applyingToNone(table *metadata.Table, deletes, data []*manifest.Entry) []*manifest.Entry {
	var oldest []*manifest.Entry
	for _, files := range manifest.ByPartition(data) {
		oldest = append(oldest, slices.MinFunc(files, bySequence))
	}
	all := manifest.IndexOf(table, (*manifest.Entry).IsData, data)
	byAge := manifest.IndexOf(table, (*manifest.Entry).IsData, oldest)
	return filter(deletes, func(d *manifest.Entry) bool {
		reach := all
		if isEqualityDelete(d) { // if it applies to any file of a partition, then to the oldest
			reach = byAge
		}
		applies := func(file *manifest.Entry) bool { return manifest.Applies(d.Content, d.Sequence, file.Sequence) }
		return !slices.ContainsFunc(reach.ReachedBy(d), applies)
	})
}
