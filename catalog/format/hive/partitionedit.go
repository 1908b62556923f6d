package hive

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// describePartitions makes a message such as "Add partition day=1 to sales.orders".
func (e *editor) describePartitions(verb, preposition string, keys []string) string {
	if len(keys) != 1 {
		return fmt.Sprintf("%s %d partitions %s %s", verb, len(keys), preposition, e.Entry.Name)
	}
	return fmt.Sprintf("%s partition %s %s %s", verb, e.Scheme().Name(partition.Values(keys[0])), preposition, e.Entry.Name)
}

// Add adds partitions, with the files that they have, and returns those that were new.
func (s Partitions) Add(ctx context.Context, caller catalog.Caller, at Address, sent []metastore.Partition, ifNotExists bool) (added []metastore.Partition, err error) {
	t, table, err := s.openForEdit(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	all, root, folders, err := s.place(ctx, caller, table, sent)
	for i := 0; i < len(all) && err == nil; i++ {
		err = s.makeLocalFolder(ctx, all[i].stored.Location)
	}
	if err != nil {
		return nil, err
	}
	if err := s.checkNoDroppedFiles(ctx, table, all); err != nil {
		return nil, err
	}
	reports, err := partitionReports(ctx, table, all, true)
	if err != nil {
		return nil, err
	}
	change := workdir.Change{Folders: folders, Reports: reports}
	err = s.edit(ctx, t, table, change, func(ctx context.Context, e *editor) error {
		var keys []string
		added = nil
		for _, p := range all {
			existing, err := e.Partition(ctx, p.key)
			switch name := e.Scheme().Name(partition.Values(p.key)); {
			case err != nil:
				return err
			case e.edits[hivetable.PartitionSpace+p.key] != "":
				return catalog.Errorf(catalog.Forbidden, "Duplicate partitions in the list: %s", name)
			case existing != nil && !ifNotExists:
				return catalog.Errorf(catalog.AlreadyExists, "Partition already exists: %s of %s", name, e.Entry.Name)
			case existing == nil:
				e.edits.PutPartition(p.key, p.stored, p.storage)
				keys, added = append(keys, p.key), append(added, t.spell(e.Assemble(p.key, &p.stored, p.storage, root)))
			}
		}
		if len(keys) > 0 {
			e.w.Describe(e.describePartitions("Add", "to", keys), nil)
		}
		return nil
	})
	return added, err
}

// Alter replaces the definitions of partitions, and records their files.
func (s Partitions) Alter(ctx context.Context, caller catalog.Caller, at Address, sent []metastore.Partition) error {
	t, table, err := s.openForEdit(ctx, caller, at)
	if err != nil {
		return err
	}
	all, _, folders, err := s.place(ctx, caller, table, sent)
	if err != nil {
		return err
	}
	keys := make([]string, len(all))
	for i, p := range all {
		keys[i] = p.key
	}
	before, err := foldersOf(ctx, table, keys)
	if err != nil {
		return err
	}
	reports, err := partitionReports(ctx, table, all, false)
	if err != nil {
		return err
	}
	change := workdir.Change{Folders: slices.Concat(folders, before), Reports: reports}
	return s.edit(ctx, t, table, change, func(ctx context.Context, e *editor) error {
		for _, p := range all {
			old, err := e.existing(ctx, p.key)
			if err != nil {
				return err
			}
			if p.stored.CreateTime = old.CreateTime; !p.located {
				p.stored.Location, p.stored.Folder = old.Location, old.Folder
			}
			e.edits.PutPartition(p.key, p.stored, p.storage)
			if err := e.pruneStatistics(ctx, p.key, p.storage.Columns); err != nil {
				return err
			}
		}
		e.w.Describe(e.describePartitions("Change", "of", keys), nil)
		return nil
	})
}

func (e *editor) existing(ctx context.Context, key string) (*hivetable.Partition, error) {
	stored, err := e.Partition(ctx, key)
	if stored == nil && err == nil {
		err = catalog.Errorf(catalog.NoSuchPart, "Partition does not exist: %s of %s", e.Scheme().Name(partition.Values(key)), e.Entry.Name)
	}
	return stored, err
}

// ownFolder returns a partition's folder if it is named after it, and else "". Another folder may serve
// other partitions too, so its files stay where they are.
func (e *editor) ownFolder(key string, stored *hivetable.Partition) string {
	folder := e.FolderOf(key, stored)
	if named, _ := e.KeyOfFolder(folder); named != key {
		return ""
	}
	return folder
}

// Rename gives a partition the values of another. Its folder in a working directory follows.
func (s Partitions) Rename(ctx context.Context, caller catalog.Caller, at Address, values []string, sent metastore.Partition) error {
	t, table, err := s.openForEdit(ctx, caller, at)
	if err != nil {
		return err
	}
	key, err := table.Scheme().Key(values)
	if err != nil {
		return err
	}
	sent.Storage.Location = ""
	all, _, folders, err := s.place(ctx, caller, table, []metastore.Partition{sent})
	if err != nil {
		return err
	}
	before, err := foldersOf(ctx, table, []string{key})
	if err != nil {
		return err
	}
	change := workdir.Change{Folders: slices.Concat(folders, before), Removes: true, RenamesPartition: true}
	return s.edit(ctx, t, table, change, func(ctx context.Context, e *editor) error {
		next, name := all[0], e.Scheme().Name(sent.Values)
		old, err := e.existing(ctx, key)
		if err != nil {
			return err
		}
		if taken, err := e.Partition(ctx, next.key); err != nil {
			return err
		} else if taken != nil {
			return catalog.Errorf(catalog.AlreadyExists, "Partition already exists: %s of %s", name, e.Entry.Name)
		}
		next.stored.CreateTime = old.CreateTime
		if from := e.ownFolder(key, old); from == "" {
			next.stored.Location, next.stored.Folder = old.Location, strings.TrimSuffix(e.FolderOf(key, old), "/")
		} else if err := e.moveFiles(ctx, from, name+"/"); err != nil {
			return err
		}
		e.edits.RemovePartition(key)
		e.edits.PutPartition(next.key, next.stored, next.storage)
		e.w.Describe(e.describePartitions("Rename", "of", []string{key})+" to "+name, nil)
		return nil
	})
}

func (e *editor) moveFiles(ctx context.Context, from, to string) error {
	for _, err := range e.Files(ctx, to) {
		return cmp.Or(err, catalog.Errorf(catalog.Invalid, "the folder %s of %s already holds files", to, e.Entry.Name))
	}
	for file, err := range e.Files(ctx, from) {
		if err != nil {
			return err
		}
		file.Name = to + strings.TrimPrefix(file.Name, from)
		e.edits.PutFile(file)
	}
	return e.removeFiles(ctx, from)
}

// Drop drops the partitions of an exact selection, and returns them. See DropTable for deleteData.
func (s Partitions) Drop(ctx context.Context, caller catalog.Caller, at Address, p PartitionQuery, ifExists, deleteData bool) (dropped []metastore.Partition, err error) {
	t, table, err := s.openForEdit(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	keys, err := keysOf(table, p)
	if err != nil {
		return nil, err
	}
	folders, err := foldersOf(ctx, table, keys)
	if err != nil {
		return nil, err
	}
	if deleteData {
		if err := s.keepPartitions(ctx, table, keys); err != nil {
			return nil, err
		}
	}
	root, _, err := s.dirs.Locate(ctx, table)
	if err != nil {
		return nil, err
	}
	change := workdir.Change{Folders: folders, Removes: true, Deletes: deleteData && removesFiles(&table.Table)}
	err = s.edit(ctx, t, table, change, func(ctx context.Context, e *editor) error {
		var gone []string
		dropped = nil
		for part, err := range selected(ctx, e.Table, p) {
			if err != nil {
				return err
			}
			stored, restored, err := restore(ctx, e.Table, part, root)
			if folder := e.ownFolder(part.Key, stored); err == nil && folder != "" && change.Deletes {
				err = e.removeFiles(ctx, folder)
			}
			if err != nil {
				return err
			}
			e.edits.RemovePartition(part.Key)
			gone, dropped = append(gone, part.Key), append(dropped, t.spell(restored))
		}
		if !ifExists && len(gone) < max(len(keys), len(p.Names)) {
			return errNoPartition(at, p)
		}
		e.w.Describe(e.describePartitions("Drop", "of", gone), nil)
		return nil
	})
	return dropped, err
}
