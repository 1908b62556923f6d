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
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// describePartitions makes a message such as "Add partition day=1 to sales.orders".
func (e *editor) describePartitions(verb, preposition string, keys []string) string {
	if len(keys) != 1 {
		return fmt.Sprintf("%s %d partitions %s %s", verb, len(keys), preposition, e.Entry.Name)
	}
	return fmt.Sprintf("%s partition %s %s %s",
		verb, e.Scheme().Name(partition.Values(keys[0])), preposition, e.Entry.Name)
}

// Add adds partitions, with the files that they have, and returns those that were new.
func (s Partitions) Add(
	ctx context.Context, caller catalog.Caller, at Address, sent []metastore.Partition, ifNotExists bool,
) ([]metastore.Partition, error) {
	t, table, err := s.openForEdit(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	return s.add(ctx, t, table, sent, ifNotExists)
}

// Append adds the partition with a name or, for "", with some values. All else about it is the table's.
func (s Partitions) Append(
	ctx context.Context, caller catalog.Caller, at Address, name string, values []string,
) (metastore.Partition, error) {
	t, table, err := s.openForEdit(ctx, caller, at)
	if err == nil && name != "" {
		values, err = table.Scheme().ParseName(name)
	}
	if err != nil {
		return metastore.Partition{}, err
	}
	added, err := s.add(ctx, t, table, []metastore.Partition{{Values: values}}, false)
	if err != nil {
		return metastore.Partition{}, err
	}
	return added[0], nil
}

func (s Partitions) add(
	ctx context.Context, t *resolved, table *hivetable.Table, sent []metastore.Partition, ifNotExists bool,
) (added []metastore.Partition, err error) {
	all, root, folders, err := s.prepare(ctx, t.caller, table, sent)
	for i := 0; i < len(all) && err == nil; i++ {
		err = s.makeLocalFolder(ctx, all[i].stored.Location)
	}
	if err != nil {
		return nil, err
	}
	if err := s.checkNoDroppedFiles(ctx, table, all); err != nil {
		return nil, err
	}
	if err := s.noteUncounted(ctx, table, all); err != nil {
		return nil, err
	}
	change := workdir.Change{Folders: folders, Reports: additionReports(table, all)}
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
				return e.errPartitionExists(name)
			case existing == nil:
				e.edits.PutPartition(p.key, p.stored, p.storage)
				keys = append(keys, p.key)
				added = append(added, t.addressed(e.Assemble(p.key, &p.stored, p.storage, root)))
			}
		}
		if len(keys) > 0 {
			e.w.Describe(e.describePartitions("Add", "to", keys), nil)
		}
		return nil
	})
	return added, err
}

func (e *editor) errPartitionExists(name string) error {
	return catalog.Errorf(catalog.AlreadyExists, "Partition already exists: %s of %s", name, e.Entry.Name)
}

// Alter replaces the definitions of partitions, and records their files.
func (s Partitions) Alter(ctx context.Context, caller catalog.Caller, at Address, sent []metastore.Partition) error {
	t, table, err := s.openForEdit(ctx, caller, at)
	if err != nil {
		return err
	}
	all, _, folders, err := s.prepare(ctx, caller, table, sent)
	if err != nil {
		return err
	}
	var keys []string
	for _, p := range all {
		keys = append(keys, p.key)
		if before := table.FolderOf(p.key, p.old); before != "" {
			folders = append(folders, before)
		}
	}
	reports, err := alterationReports(ctx, table, all)
	if err != nil {
		return err
	}
	change := workdir.Change{Folders: folders, Reports: reports}
	return s.edit(ctx, t, table, change, func(ctx context.Context, e *editor) error {
		for _, p := range all {
			old, err := e.existing(ctx, p.key)
			if err != nil {
				return err
			}
			p.stored.CreateTime = old.CreateTime
			if !p.located {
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
		name := e.Scheme().Name(partition.Values(key))
		err = catalog.Errorf(catalog.NoSuchPart, "Partition does not exist: %s of %s", name, e.Entry.Name)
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
func (s Partitions) Rename(
	ctx context.Context, caller catalog.Caller, at Address, values []string, sent metastore.Partition,
) error {
	t, table, err := s.openForEdit(ctx, caller, at)
	if err != nil {
		return err
	}
	key, err := table.Scheme().Key(values)
	if err != nil {
		return err
	}
	sent.Storage.Location = ""
	all, _, folders, err := s.prepare(ctx, caller, table, []metastore.Partition{sent})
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
		if taken, err := e.Partition(ctx, next.key); taken != nil || err != nil {
			return cmp.Or(err, e.errPartitionExists(name))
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
		return cmp.Or(err, catalog.Invalidf("the folder %s of %s already holds files", to, e.Entry.Name))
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

// Drop drops the partitions of an exact selection, and returns them. See TableChanges.Drop for deleteData.
func (s Partitions) Drop(
	ctx context.Context, caller catalog.Caller, at Address, p PartitionQuery, ifExists, deleteData bool,
) (dropped []metastore.Partition, err error) {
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
		err := eachPartition(ctx, e.Table, p, root, func(each *foundPartition) error {
			e.edits.RemovePartition(each.key)
			gone, dropped = append(gone, each.key), append(dropped, t.addressed(each.Partition))
			if folder := e.ownFolder(each.key, each.stored); folder != "" && change.Deletes {
				return e.removeFiles(ctx, folder)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if !ifExists && len(gone) < max(len(keys), len(p.Names)) {
			return errNoPartition(at, p)
		}
		e.w.Describe(e.describePartitions("Drop", "of", gone), nil)
		return nil
	})
	return dropped, err
}

// sentPartition is a partition that a client sent, as it is to be stored.
type sentPartition struct {
	key     string
	stored  hivetable.Partition
	storage metastore.Storage
	// located is false if the client left the location to the metastore.
	located bool
	// old is what the table had under the key when the call began, or nil.
	old *hivetable.Partition
}

// prepare checks partitions for a table, and works out where they are. It also returns the table's
// directory, and the folders in it that they have.
func (s Partitions) prepare(
	ctx context.Context, caller catalog.Caller, table *hivetable.Table, sent []metastore.Partition,
) (all []sentPartition, root string, folders []string, err error) {
	if len(table.PartitionKeys) == 0 {
		return nil, "", nil, catalog.Invalidf("%s is not partitioned", table.Entry.Name)
	}
	if !table.IsView() {
		root, err = s.pathOf(ctx, table)
		if err != nil {
			return nil, "", nil, err
		}
	}
	scheme := table.Scheme()
	var outside []string
	for _, p := range sent {
		next := sentPartition{storage: p.Storage, located: p.Storage.Location != ""}
		next.stored = hivetable.Partition{CreateTime: now(), LastAccessTime: p.LastAccessTime}
		next.stored.Parameters = stamped(p.Parameters)
		next.key, err = scheme.Key(p.Values)
		if err != nil {
			return nil, "", nil, err
		}
		if p.Storage.Columns == nil && p.Storage.InputFormat == "" {
			next.storage = table.Storage
		}
		next.storage.SortColumns = normalOrder(next.storage.SortColumns)
		next.storage.Columns, err = normalColumns(next.storage.Columns)
		if err == nil && !table.IsView() {
			err = s.locate(table, root, scheme.Name(p.Values), p.Storage.Location, &next.stored)
		}
		if err == nil {
			next.old, err = table.Partition(ctx, next.key)
		}
		if err != nil {
			return nil, "", nil, err
		}
		all = append(all, next)
		if folder := table.FolderOf(next.key, &next.stored); folder != "" {
			folders = append(folders, folder)
		}
		if location := next.stored.Location; location != "" && !files.Contains(root, location) {
			// Anyone may leave a partition where it is, outside its table's directory.
			stays := next.old != nil && hivetable.SameLocation(next.old.Location, location)
			if !stays {
				if err := checkChoice(caller, location); err != nil {
					return nil, "", nil, err
				}
			}
			outside = append(outside, location)
		}
	}
	return all, root, folders, s.dirs.CheckShared(ctx, table.Reader, outside...)
}

func (s Partitions) locate(table *hivetable.Table, root, name, location string, stored *hivetable.Partition) error {
	location = cmp.Or(location, strings.TrimRight(root, "/")+"/"+name)
	folder, within := files.Relative(root, location)
	switch {
	case !table.IsIsolated() || !within && !s.dirs.IsOwn(location):
		stored.Location = location
	case !within || folder == "":
		return catalog.Invalidf("the partition %s cannot be at %s: it must be in a folder of %s, or outside the "+
			"directories of branches", name, location, root)
	case folder != name:
		stored.Folder = folder
	}
	return s.dirs.CheckLocation(location)
}

// foldersOf returns the folders that existing partitions have in the working directory.
func foldersOf(ctx context.Context, table *hivetable.Table, keys []string) (folders []string, err error) {
	for _, key := range keys {
		stored, err := table.Partition(ctx, key)
		if err != nil {
			return nil, err
		}
		if folder := table.FolderOf(key, stored); folder != "" {
			folders = append(folders, folder)
		}
	}
	return folders, nil
}
