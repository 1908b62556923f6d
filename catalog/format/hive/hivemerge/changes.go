package hivemerge

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/versioning"
)

// Unit is what changed in one partition, or in a folder that is no partition's. A table without
// partitions is one unit, which has no name.
type Unit struct {
	Name string
	// From and To are the partition's versions, if they differ.
	From, To *hivetable.Partition
	// Files are changes in the FileSpace.
	Files []versioning.Change

	// key is the partition's, or "".
	key string
}

// Changes returns the units that differ between two versions of a table, of which one may be nil.
// The map's keys are the same for any versions.
func Changes(ctx context.Context, from, to *hivetable.Table) (map[string]*Unit, error) {
	table, absent := cmp.Or(to, from), &hivetable.Table{}
	before, after := cmp.Or(from, absent).Reader, cmp.Or(to, absent).Reader
	units := map[string]*Unit{}
	unit := func(key, folder string) *Unit {
		id := hivetable.PartitionSpace + key
		if key == "" && folder != "" {
			id = hivetable.FileSpace + folder
		}
		if units[id] == nil {
			units[id] = &Unit{key: key, Name: strings.TrimSuffix(folder, "/")}
			if key != "" {
				units[id].Name = table.Scheme().Name(partition.Values(key))
			}
		}
		return units[id]
	}
	for part, err := range catalog.DiffParts(ctx, before, after, table.Entry.ID, "") {
		if err != nil {
			return nil, err
		}
		switch space, key := part.Key[:1], part.Key[1:]; space {
		case hivetable.FileSpace:
			folder := table.UnitOf(key)
			key, _ = table.KeyOfFolder(folder)
			u := unit(key, folder)
			u.Files = append(u.Files, part)
		case hivetable.StatisticsSpace:
			unit(key, "")
		case hivetable.PartitionSpace:
			u := unit(key, "")
			u.From, err = hivetable.DecodePartition(part.From)
			if err == nil {
				u.To, err = hivetable.DecodePartition(part.To)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return units, nil
}

// Matters reports whether more changed than statistics and bookkeeping. u may be nil.
func (u *Unit) Matters() bool { return u != nil && (len(u.Files) > 0 || !samePartition(u.From, u.To)) }

func samePartition(a, b *hivetable.Partition) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Storage == b.Storage && a.Location == b.Location && a.Folder == b.Folder &&
		hivetable.SameParameters(a.Parameters, b.Parameters)
}

func anyMatters(units map[string]*Unit) bool {
	for _, unit := range units {
		if unit.Matters() {
			return true
		}
	}
	return false
}

// SameDefinition reports whether two definitions differ in statistics and bookkeeping at most.
func SameDefinition(a, b hivetable.Definition) bool {
	same := hivetable.SameParameters(a.Parameters, b.Parameters)
	a.Parameters, b.Parameters, a.LastAccessTime = nil, nil, b.LastAccessTime
	return same && reflect.DeepEqual(a, b)
}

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
