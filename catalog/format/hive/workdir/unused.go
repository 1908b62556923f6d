package workdir

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

// PlaceOf returns the Place of a version's directories.
func PlaceOf(version versioning.Version) string { return placeOf(version).key }

// PlaceOfCommit is PlaceOf for a tag or a commit.
func PlaceOfCommit(id versioning.CommitID) string { return "at-" + id.String()[:20] }

// IsTableFolder reports whether a location is one that Tarn gives to a table's name.
func (m *Manager) IsTableFolder(location string) bool {
	below, _ := files.Relative(m.places(), location)
	parts := strings.Split(below, "/")
	return len(parts) == 3 && strings.HasSuffix(parts[1], ".db")
}

// RemoveIfUnused removes the directory of a table that a branch no longer has, unless an engine has changed it.
func (m *Manager) RemoveIfUnused(ctx context.Context, caller catalog.Caller, branch *catalog.Reader, id string) error {
	return m.hold(ctx, caller, placeOf(branch.Version), id, func(ctx context.Context, c *Checkout) error {
		if entry, err := c.Head.ByID(ctx, id); entry != nil || err != nil || c.Dir == nil || c.Dir.KeepsPath || c.Dir.CheckedOut == nil {
			return err
		}
		found, err := c.Scan(ctx, c.Dir, Everything)
		if err != nil || len(found.Busy) > 0 {
			return err
		} else if status := found.status(); status.Added+status.Rewritten > 0 {
			return nil
		}
		return c.clear(ctx, found)
	})
}
