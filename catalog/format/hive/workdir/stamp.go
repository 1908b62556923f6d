package workdir

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Before Tarn records or changes the files of a branch's directory, it replaces the directory's stamp: an
// empty file in the warehouse, whose random name the database keeps. A database that does not find its
// stamp has been taken back in time, or shares the directory with another, so what it knows is outdated.

// pendingStamp precedes the name of a directory's first stamp until that is known to be written.
const pendingStamp = "?"

func (m *Manager) stampFolder(path string) string {
	hash := sha256.Sum256([]byte(path))
	return fmt.Sprintf("%s/_tarn/directories/%x/", m.Files.Warehouse(), hash[:16])
}

// stamps returns those of a path, by name. Only a crash leaves more than one.
func (m *Manager) stamps(ctx context.Context, path string) (map[string]files.Info, error) {
	stamps := map[string]files.Info{}
	for file, err := range m.Files.List(ctx, m.stampFolder(path)) {
		if err != nil {
			return nil, err
		}
		stamps[file.Name] = file
	}
	return stamps, nil
}

// newestStamp describes the stamp that a path has now. It has no name if there is none.
func (m *Manager) newestStamp(ctx context.Context, path string) (newest files.Info, err error) {
	stamps, err := m.stamps(ctx, path)
	for _, stamp := range stamps {
		if stamp.Modified.After(newest.Modified) {
			newest = stamp
		}
	}
	return newest, err
}

// hasOwnStamp reports whether the directory was last changed by this database.
func (m *Manager) hasOwnStamp(ctx context.Context, dir *postgres.Directory) (bool, error) {
	stamps, err := m.stamps(ctx, dir.Path)
	name, isPending := strings.CutPrefix(dir.Stamp, pendingStamp)
	if len(stamps) == 0 {
		return name == "" || isPending, err
	}
	_, found := stamps[name]
	return found, err
}

// checkStamp marks the directory as Restored if its stamp is not this database's.
func (c *Checkout) checkStamp(ctx context.Context) error {
	if !c.Place.IsBranch || c.Dir.Restored {
		return nil
	}
	isOwn, err := c.hasOwnStamp(ctx, c.Dir)
	if isOwn || err != nil {
		return err
	}
	c.Dir.Restored = true
	return c.DB.MarkRestored(ctx, c.lock, c.Dir.ID)
}

// renewStamp writes the new stamp first and removes the old ones last, so that a crash leaves the database's.
func (c *Checkout) renewStamp(ctx context.Context) error {
	if !c.Place.IsBranch || c.stamped == c.Dir.ID {
		return nil
	}
	old, err := c.stamps(ctx, c.Dir.Path)
	if err != nil {
		return err
	}
	folder, name := c.stampFolder(c.Dir.Path), rand.Text()
	if len(old) == 0 {
		if err := c.DB.StampDirectory(ctx, c.lock, c.Dir.ID, pendingStamp+name); err != nil {
			return err
		}
	}
	if err := c.Files.Write(ctx, folder+name, nil); err != nil {
		return err
	}
	if err := c.DB.StampDirectory(ctx, c.lock, c.Dir.ID, name); err != nil {
		return err
	}
	c.Dir.Stamp, c.stamped = name, c.Dir.ID
	for name := range old {
		if err := c.Files.Remove(ctx, folder+name); err != nil {
			return err
		}
	}
	return nil
}

// RemoveStamp removes the stamp of a directory that the database is about to forget.
func (m *Manager) RemoveStamp(ctx context.Context, dir postgres.Directory) error {
	if dir.Stamp == "" {
		return nil
	}
	folder := m.stampFolder(dir.Path)
	if err := m.Files.Remove(ctx, folder+strings.TrimPrefix(dir.Stamp, pendingStamp)); err != nil {
		return err
	}
	return m.Files.RemoveEmptyFolders(ctx, folder)
}

// checkRestored trusts a directory again after the database was restored from a backup, unless its files
// differ. The difference may be Tarn's own later work, such as a drop or half a merge.
func (c *Checkout) checkRestored(ctx context.Context) error {
	if !c.force {
		found, err := c.scanUnrecorded(ctx, c.Dir, c.Table)
		if err != nil {
			return err
		}
		if len(found.Changes) > 0 {
			return errRestored(c.Dir, c.Table)
		}
	}
	return c.trust(ctx)
}

// trust takes the stamp that is there, so that a copy of the database which only reads disturbs no other.
func (c *Checkout) trust(ctx context.Context) error {
	stamp, err := c.newestStamp(ctx, c.Dir.Path)
	if err != nil {
		return err
	}
	if err := c.DB.ClearRestored(ctx, c.lock, c.Dir.ID, stamp.Name); err != nil {
		return err
	}
	c.Dir.Restored, c.Dir.Stamp = false, stamp.Name
	return nil
}

// checkNotRestored is for one who does not hold the directory, and so may see its stamp being renewed.
func (m *Manager) checkNotRestored(ctx context.Context, dir *postgres.Directory, table *hivetable.Table) error {
	if dir.Restored {
		return errRestored(dir, table)
	}
	if isOwn, err := m.hasOwnStamp(ctx, dir); isOwn || err != nil {
		return err
	}
	now, err := m.directoryOf(ctx, placeOf(table.Reader.Version), dir.TableID)
	if err != nil || now == nil || now.Stamp != dir.Stamp {
		return err
	}
	return errRestored(dir, table)
}

func errRestored(dir *postgres.Directory, table *hivetable.Table) error {
	return conflict("the files in %s are not those that this catalog knew: it was restored from a backup, "+
		"or another database uses its warehouse. %s", dir.Path, choices(table))
}
