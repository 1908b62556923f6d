package hivemerge

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/versioning"
)

// fileSet has files by the names of their stored copies. Those stay the same on every branch, also when a merge
// gives a file another name.
type fileSet map[string]hivetable.File

func (s fileSet) has(stored string) bool {
	_, found := s[stored]
	return found
}

func (s fileSet) without(other fileSet) fileSet {
	rest := maps.Clone(s)
	maps.DeleteFunc(rest, func(stored string, _ hivetable.File) bool { return other.has(stored) })
	return rest
}

func (s fileSet) sharedWith(other fileSet) fileSet { return s.without(s.without(other)) }

func (s fileSet) byName() []hivetable.File {
	return slices.SortedFunc(maps.Values(s), func(a, b hivetable.File) int { return cmp.Compare(a.Name, b.Name) })
}

// fileChange is what one side has done to some files.
type fileChange struct {
	added, removed fileSet
	// renamed has files under their new names.
	renamed fileSet
	// isAmbiguous means that one stored copy has several names.
	isAmbiguous bool
}

func fileChangeOf(parts []versioning.Change) (change fileChange, err error) {
	before, after := fileSet{}, fileSet{}
	put := func(into fileSet, key, value string) error {
		file, err := hivetable.DecodeFile(key, value)
		if file.Stored != "" {
			change.isAmbiguous = change.isAmbiguous || into.has(file.Stored)
			into[file.Stored] = file
		}
		return err
	}
	for _, part := range parts {
		if err := cmp.Or(put(before, part.Key, part.From), put(after, part.Key, part.To)); err != nil {
			return change, err
		}
	}
	change.added, change.removed = after.without(before), before.without(after)
	change.renamed = after.sharedWith(before)
	return change, nil
}

func (c fileChange) changesRows() bool { return len(c.added)+len(c.removed) > 0 }

// apartFrom leaves out what the other side has done too.
func (c fileChange) apartFrom(other fileChange) fileChange {
	c.added, c.removed = c.added.without(other.added), c.removed.without(other.removed)
	return c
}
