package workdir

import (
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// Tarn takes every file in a working directory for its table's, and removes it with the table. So no
// directory may lie in, or around, the files of anything else.

// checkApart refuses a path, under a location that a user gave a database, that overlaps other directories.
func (c *Checkout) checkApart(ctx context.Context, path string) error {
	if below, own := files.Relative(c.places()+"/"+c.Place.key, path); own && strings.Count(below, "/") == 1 {
		return nil
	}
	for _, folder := range []string{c.places(), c.stores()} {
		if files.Contains(folder, path) || files.Contains(path, folder) {
			return catalog.Errorf(catalog.Invalid,
				"the directory %s overlaps %s, which is Tarn's own: give the table another name, or its database another location", path, folder)
		}
	}
	dirs, err := c.DB.Directories(ctx, c.Place.key)
	for _, dir := range dirs {
		if files.Contains(dir.Path, path) || files.Contains(path, dir.Path) {
			return pathTaken(dir.Path)
		}
	}
	return err
}

// checkNoIceberg refuses a path that has an Iceberg table anywhere below it.
func (m *Manager) checkNoIceberg(ctx context.Context, path string) error {
	for file, err := range m.Files.List(ctx, path) {
		if err != nil {
			return err
		}
		if m.classify(file.Name).kind == foreign {
			return catalog.Errorf(catalog.Invalid, "the directory %s holds an Iceberg table, which history or another branch may need: choose another name", path)
		}
	}
	return nil
}

// CheckShared refuses locations for a branch's shared files that lie in a working directory. A write
// there would change another table, and Tarn would remove the files with that one.
func (m *Manager) CheckShared(ctx context.Context, branch *catalog.Reader, locations ...string) error {
	byPlace := map[string][]string{}
	for _, location := range locations {
		key := versioning.DefaultBranch // only its directories can be elsewhere
		if below, own := files.Relative(m.places(), location); own {
			key, _, _ = strings.Cut(below, "/")
		}
		byPlace[key] = append(byPlace[key], location)
	}
	for key, locations := range byPlace {
		dirs, err := m.DB.Directories(ctx, key)
		if err != nil {
			return err
		}
		anyOwn := slices.ContainsFunc(locations, m.IsOwn)
		for _, dir := range dirs {
			if !anyOwn && m.IsOwn(dir.Path) {
				continue // spares comparing each of many partitions with each of many tables
			}
			i := slices.IndexFunc(locations, func(location string) bool { return files.Contains(dir.Path, location) })
			if i < 0 {
				continue
			}
			if err := m.checkUnused(ctx, branch, &dir, locations[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkUnused refuses a location in a directory, unless that is the branch's and its table has left it.
func (m *Manager) checkUnused(
	ctx context.Context, branch *catalog.Reader, dir *postgres.Directory, location string,
) error {
	if dir.Place != placeOf(branch.Version).key {
		return catalog.Errorf(catalog.Invalid, "%s is in the directory of a table on another revision, "+
			"which a write here would change: leave the location out, or copy the files elsewhere. "+
			"To read that table, name its revision, as in DATABASE@REVISION", location)
	}
	table, err := hivetable.Isolated(ctx, branch.Whole(), dir.TableID)
	if table == nil {
		return err
	}
	path, err := m.pathFor(ctx, table, dir)
	if err != nil || path != dir.Path {
		return err
	}
	return catalog.Errorf(catalog.Invalid, "%s is in the directory of another table, where merges and reverts "+
		"add and remove files: create a view of that table, or copy the files elsewhere", location)
}

// CheckOutside refuses a location for files that are no table's, if a working directory or a store is or may come there.
func (m *Manager) CheckOutside(ctx context.Context, location string) error {
	dirs, err := m.DB.Directories(ctx, versioning.DefaultBranch) // only its directories can be elsewhere
	if err != nil {
		return err
	}
	folders := []string{m.places(), m.stores()}
	for _, dir := range dirs {
		folders = append(folders, dir.Path)
	}
	for _, folder := range folders {
		if files.Contains(folder, location) {
			return catalog.Errorf(catalog.Invalid, "%s is in %s, where Tarn keeps the files of Hive tables: choose another place", location, folder)
		}
	}
	return m.Files.Check(location)
}

// MakeWay is Vacate for a new table that has no working directory, but files at a location. Clearing a
// directory there later would take them along.
func (m *Manager) MakeWay(ctx context.Context, caller catalog.Caller, branch *catalog.Reader, location string) error {
	p := placeOf(branch.Version)
	dirs, err := m.DB.Directories(ctx, p.key)
	for _, dir := range dirs {
		if !files.Contains(dir.Path, location) {
			continue
		}
		if changed, err := m.vacate(ctx, caller, p, dir.Path); err != nil {
			return err
		} else if changed {
			return errMovedOut(dir.Path)
		}
	}
	return err
}

func errMovedOut(path string) error {
	return catalog.Errorf(catalog.Conflict, "another table had the directory %s until now, and its unrecorded files were moved out: run the statement again", path)
}
