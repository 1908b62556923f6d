package hive

import (
	"cmp"
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// placed is a partition that a client sent, as it is to be stored.
type placed struct {
	key     string
	stored  hivetable.Partition
	storage metastore.Storage
	// located is false if the client left the location to the metastore.
	located bool
}

// place checks partitions for a table, and works out where they are. It also returns the table's
// directory, and the folders in it that they have.
func (s Partitions) place(ctx context.Context, caller catalog.Caller, table *hivetable.Table, sent []metastore.Partition) (all []placed, root string, folders []string, err error) {
	if len(table.PartitionKeys) == 0 {
		return nil, "", nil, catalog.Errorf(catalog.Invalid, "%s is not partitioned", table.Entry.Name)
	}
	if !table.IsView() {
		if root, err = s.pathOf(ctx, table); err != nil {
			return nil, "", nil, err
		}
	}
	scheme := table.Scheme()
	var outside []string
	for _, p := range sent {
		next := placed{storage: p.Storage, located: p.Storage.Location != ""}
		next.stored = hivetable.Partition{CreateTime: now(), LastAccessTime: p.LastAccessTime, Parameters: stamped(p.Parameters)}
		if next.key, err = scheme.Key(p.Values); err != nil {
			return nil, "", nil, err
		}
		if p.Storage.Columns == nil && p.Storage.InputFormat == "" {
			next.storage = table.Storage
		}
		next.storage.SortColumns = normalOrder(next.storage.SortColumns)
		if next.storage.Columns, err = normalColumns(next.storage.Columns); err == nil && !table.IsView() {
			err = s.locate(table, root, scheme.Name(p.Values), p.Storage.Location, &next.stored)
		}
		if err != nil {
			return nil, "", nil, err
		}
		if all = append(all, next); table.FolderOf(next.key, &next.stored) != "" {
			folders = append(folders, table.FolderOf(next.key, &next.stored))
		}
		if !files.Contains(root, next.stored.Location) && next.stored.Location != "" {
			if err := checkOutside(ctx, caller, table, next); err != nil {
				return nil, "", nil, err
			}
			outside = append(outside, next.stored.Location)
		}
	}
	return all, root, folders, s.dirs.CheckShared(ctx, table.Reader, outside...)
}

// checkOutside lets anyone leave a partition where it is, outside its table's directory.
func checkOutside(ctx context.Context, caller catalog.Caller, table *hivetable.Table, next placed) error {
	if caller.IsAdmin() {
		return nil
	}
	old, err := table.Partition(ctx, next.key)
	if err != nil || old != nil && hivetable.SameLocation(old.Location, next.stored.Location) {
		return err
	}
	return checkChoice(ctx, caller, next.stored.Location)
}

func (s Partitions) locate(table *hivetable.Table, root, name, location string, stored *hivetable.Partition) error {
	location = cmp.Or(location, strings.TrimRight(root, "/")+"/"+name)
	folder, within := files.Relative(root, location)
	switch {
	case !table.IsIsolated() || !within && !s.dirs.IsOwn(location):
		stored.Location = location
		return s.dirs.CheckLocation(location)
	case !within || folder == "":
		return catalog.Errorf(catalog.Invalid, "the partition %s cannot be at %s: it must be in a folder of %s, or outside the directories of branches", name, location, root)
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
