package hivemerge

import (
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

// crossedFolders returns the partitions that one side changed while the other changed their files. It is
// for those whose folder has another name than they do, which makes it another unit.
func crossedFolders(one, other map[string]*Unit) (names []string) {
	var written []string
	for id, unit := range other {
		if same := one[id]; same == nil || !slices.Equal(same.Files, unit.Files) {
			for _, file := range unit.Files {
				written = append(written, file.Key)
			}
		}
	}
	slices.Sort(written)
	isWritten := func(p *hivetable.Partition) bool {
		if p == nil || p.Folder == "" {
			return false
		}
		prefix := hivetable.FileSpace + p.Folder + "/"
		i, _ := slices.BinarySearch(written, prefix)
		return i < len(written) && strings.HasPrefix(written[i], prefix)
	}
	for id, unit := range one {
		if !samePartition(unit.From, unit.To) && !other[id].Matters() && (isWritten(unit.From) || isWritten(unit.To)) {
			names = append(names, unit.Name)
		}
	}
	return names
}
