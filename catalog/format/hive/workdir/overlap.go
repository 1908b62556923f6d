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
			return catalog.Invalidf(
				"the directory %s overlaps %s, which is Tarn's own: give the table another name, or its "+
					"database another location", path, folder)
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
	file, err := m.firstFile(ctx, path, foreign)
	if file == nil {
		return err
	}
	return catalog.Invalidf("the directory %s holds an Iceberg table, which history or another branch may need: "+
		"choose another name", path)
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
func (m *Manager) checkUnused(ctx context.Context, at *catalog.Reader, dir *postgres.Directory, location string) error {
	if dir.Place != PlaceOf(at.Version) {
		return catalog.Invalidf("%s is in the directory of a table on another revision, "+
			"which a write here would change: leave the location out, or copy the files elsewhere. "+
			"To read that table, name its revision, as in DATABASE@REVISION", location)
	}
	table, err := hivetable.Isolated(ctx, at.Whole(), dir.TableID)
	if table == nil {
		return err
	}
	path, err := m.pathFor(ctx, table, dir)
	if err != nil || path != dir.Path {
		return err
	}
	return catalog.Invalidf("%s is in the directory of another table, where merges and reverts "+
		"add and remove files: create a view of that table, or copy the files elsewhere", location)
}

// CheckOutside refuses a location for files that are no table's, if a directory or a store is or may come there.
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
			return catalog.Invalidf("%s is in %s, where Tarn keeps the files of Hive tables: choose another place",
				location, folder)
		}
	}
	return m.Files.Check(location)
}

// FreeLocation is FreeName for a new table that has no working directory, but files at a location. Clearing a
// directory there later would take them along.
func (m *Manager) FreeLocation(ctx context.Context, caller catalog.Caller, at *catalog.Reader, location string) error {
	dirs, err := m.DB.Directories(ctx, PlaceOf(at.Version))
	for _, dir := range dirs {
		if files.Contains(dir.Path, location) {
			if err := m.freeForNewTable(ctx, caller, at, dir.Path); err != nil {
				return err
			}
		}
	}
	return err
}

// CheckLocation refuses a location that the server may not use, or that engines must not be given.
func (m *Manager) CheckLocation(location string) error {
	if files.Contains(m.stores(), location) {
		return catalog.Errorf(catalog.Forbidden,
			"%s is where Tarn keeps recorded files, and no table may be there", location)
	}
	return m.Files.Check(location)
}

// AnyInUse reports whether any isolated table has a working directory.
func (m *Manager) AnyInUse(ctx context.Context) (bool, error) { return m.DB.HasDirectoriesInUse(ctx) }

// FirstInUse returns the first of some folders that is, or lies in, the working directory of an isolated table on any
// revision. It returns "" if none does.
func (m *Manager) FirstInUse(ctx context.Context, folders []string) (string, error) {
	const depth = 3 // the place, the database and the table
	var own []string
	for _, folder := range folders {
		below, _ := files.Relative(m.places(), folder)
		if parts := strings.Split(below, "/"); len(parts) >= depth {
			own = append(own, m.places()+"/"+strings.Join(parts[:depth], "/"))
		}
	}
	// Only main's directories can be elsewhere.
	paths, err := m.DB.DirectoriesInUse(ctx, own, versioning.DefaultBranch, m.places()+"/")
	if err != nil {
		return "", err
	}
	for _, folder := range folders {
		if slices.ContainsFunc(paths, func(path string) bool { return files.Contains(path, folder) }) {
			return folder, nil
		}
	}
	return "", nil
}
